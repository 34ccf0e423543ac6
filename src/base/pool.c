#include "base/pool.h"

#include "base/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* Fixed, so that neither the room for recursion nor the address space taken depends on `ulimit -s`. */
enum { WORKER_STACK_SIZE = 4 << 20 };

struct worker {
    struct pool *pool;
    pthread_t thread;
    unsigned number;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, has_finished;
    struct task *first, *last; /* the queue; `last` means nothing while `first` is NULL */
    struct task *awaited;      /* the one that the opening thread sleeps on, or NULL */
    bool is_closing;
    unsigned jobs;
    u64 waited_ns;
    struct worker workers[]; /* number 0 is the opening thread */
};

u64 monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (u64)now.tv_sec * NS_PER_SECOND + (u64)now.tv_nsec;
}

/* Runs the first task of the queue. The lock is held on entry and on return, but not meanwhile. */
static void run_first(struct pool *pool, unsigned worker)
{
    struct task *task = pool->first;
    pool->first = task->next;
    pthread_mutex_unlock(&pool->lock);
    task->run(task, worker);
    pthread_mutex_lock(&pool->lock);
    if (pool->awaited == task)
        pthread_cond_signal(&pool->has_finished);
    task->is_done = true; /* last, since its submitter may free it from here on */
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct pool *pool = worker->pool;
    pthread_mutex_lock(&pool->lock);
    while (pool->first || !pool->is_closing) {
        if (pool->first)
            run_first(pool, worker->number);
        else
            pthread_cond_wait(&pool->has_work, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_open(unsigned jobs)
{
    struct pool *pool = mem_zalloc(1, sizeof *pool + jobs * sizeof *pool->workers);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->has_finished, NULL);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, WORKER_STACK_SIZE);
    /* The result does not depend on the number of threads, so make do with those that can be had. */
    for (pool->jobs = 1; pool->jobs < jobs; pool->jobs++) {
        struct worker *worker = &pool->workers[pool->jobs];
        *worker = (struct worker){.pool = pool, .number = pool->jobs};
        if (pthread_create(&worker->thread, &attributes, work, worker) != 0)
            break;
    }
    pthread_attr_destroy(&attributes);
    return pool;
}

void pool_close(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned number = 1; number < pool->jobs; number++)
        pthread_join(pool->workers[number].thread, NULL);
    pthread_cond_destroy(&pool->has_finished);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

unsigned pool_jobs(const struct pool *pool)
{
    return pool->jobs;
}

void pool_submit(struct pool *pool, struct task *task, void (*run)(struct task *task, unsigned worker))
{
    task->run = run;
    task->next = NULL;
    atomic_store_explicit(&task->is_done, false, memory_order_relaxed);
    pthread_mutex_lock(&pool->lock);
    *(pool->first ? &pool->last->next : &pool->first) = task;
    pool->last = task;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
}

void pool_help(struct pool *pool, struct task *task)
{
    u64 began_ns = monotonic_ns();
    pthread_mutex_lock(&pool->lock);
    pool->awaited = task;
    while (!task->is_done && !pool->first)
        pthread_cond_wait(&pool->has_finished, &pool->lock);
    pool->awaited = NULL;
    if (!task->is_done)
        run_first(pool, 0);
    pthread_mutex_unlock(&pool->lock);
    pool->waited_ns += monotonic_ns() - began_ns;
}

void pool_wait(struct pool *pool, struct task *task)
{
    while (!task->is_done)
        pool_help(pool, task);
}

/* A pool_for_each(). Each thread gets one task, which takes the next index until none is left. */
struct loop {
    void (*run)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

struct loop_task {
    struct task task;
    struct loop *loop;
};

static void run_loop(struct task *task, unsigned worker)
{
    (void)worker;
    struct loop *loop = CONTAINER_OF(task, struct loop_task, task)->loop;
    for (size_t index; (index = loop->next++) < loop->count;)
        loop->run(loop->context, index);
}

void pool_for_each(struct pool *pool, size_t count, void (*run)(void *context, size_t index), void *context)
{
    struct loop loop = {.run = run, .context = context, .count = count};
    size_t task_count = min_u64(count, pool->jobs);
    struct loop_task *tasks = mem_zalloc(task_count, sizeof *tasks);
    for (size_t i = 0; i < task_count; i++) {
        tasks[i].loop = &loop;
        pool_submit(pool, &tasks[i].task, run_loop);
    }
    for (size_t i = 0; i < task_count; i++)
        pool_wait(pool, &tasks[i].task);
    free(tasks);
}

u64 pool_waited_ns(const struct pool *pool)
{
    return pool->waited_ns;
}
