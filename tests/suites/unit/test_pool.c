/* The pool of threads, and the pipeline on top of it. */
#include "base/memory.h"
#include "base/pipeline.h"

#include <sched.h>
#include <stdatomic.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { COUNT = 500, MOST_JOBS = 5 };

static void count_visit(void *context, size_t index)
{
    ((_Atomic int *)context)[index]++;
}

static void each_index_is_visited_once(void **state)
{
    (void)state;
    for (unsigned jobs = 1; jobs <= MOST_JOBS; jobs += 2) {
        _Atomic int visits[COUNT] = {0};
        struct pool *pool = pool_open(jobs);
        assert_int_equal(pool_jobs(pool), jobs);
        pool_for_each(pool, 0, count_visit, NULL);
        pool_for_each(pool, COUNT, count_visit, visits);
        pool_close(pool);
        for (size_t i = 0; i < COUNT; i++)
            assert_int_equal(visits[i], 1);
    }
}

struct numbered_task {
    struct task task;
    int *counter, place;
};

static void take_place(struct task *task, unsigned worker)
{
    struct numbered_task *numbered = CONTAINER_OF(task, struct numbered_task, task);
    numbered->place = worker ? -1 : (*numbered->counter)++;
}

static void one_job_runs_tasks_in_order_as_it_waits(void **state)
{
    (void)state;
    int counter = 0;
    struct numbered_task tasks[4];
    struct pool *pool = pool_open(1);
    for (int i = 0; i < 4; i++) {
        tasks[i] = (struct numbered_task){.counter = &counter};
        pool_submit(pool, &tasks[i].task, take_place);
    }
    pool_help(pool, &tasks[3].task);
    assert_int_equal(counter, 1);
    pool_wait(pool, &tasks[3].task);
    for (int i = 0; i < 4; i++)
        assert_true(tasks[i].task.is_done && tasks[i].place == i);
    pool_close(pool);
}

struct line {
    u64 produced, seen[2], most_under_way;
    _Atomic bool is_busy[MOST_JOBS], has_clashed;
};

struct item {
    u64 number, passes;
    void *buffer;
};

static bool produce(void *context, void *memory)
{
    struct line *line = context;
    struct item *item = memory;
    *item = (struct item){line->produced, 0, item->buffer ? item->buffer : mem_alloc(1, 1)};
    line->most_under_way = max_u64(line->most_under_way, line->produced - line->seen[1]);
    return line->produced++ < COUNT;
}

static void work(void *context, void *memory, unsigned worker)
{
    struct line *line = context;
    struct item *item = memory;
    if (atomic_exchange(&line->is_busy[worker], true))
        line->has_clashed = true;
    if (item->number % 64 == 0)
        sched_yield(); /* so that later items overtake it */
    item->passes++;
    line->is_busy[worker] = false;
}

static void see_first(void *context, void *memory)
{
    const struct item *item = memory;
    assert_int_equal(item->number, ((struct line *)context)->seen[0]++);
    assert_int_equal(item->passes, 1);
}

static void see_last(void *context, void *memory)
{
    const struct item *item = memory;
    assert_int_equal(item->number, ((struct line *)context)->seen[1]++);
    assert_int_equal(item->passes, 3);
}

static void free_item(void *item)
{
    free(((struct item *)item)->buffer);
}

static void serial_functions_see_items_in_order(void **state)
{
    (void)state;
    for (unsigned jobs = 1; jobs <= MOST_JOBS; jobs += 2) {
        struct line line = {0};
        struct pool *pool = pool_open(jobs);
        pipeline_run(pool, &(struct pipeline){.context = &line,
                                              .item_size = sizeof(struct item),
                                              .produce = produce,
                                              .stages = {{work, see_first}, {work, NULL}, {work, see_last}},
                                              .free_item = free_item});
        pool_close(pool);
        assert_true(line.seen[0] == COUNT && line.seen[1] == COUNT && !line.has_clashed);
        assert_in_range(line.most_under_way, 0, 8 * jobs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_index_is_visited_once),
        cmocka_unit_test(one_job_runs_tasks_in_order_as_it_waits),
        cmocka_unit_test(serial_functions_see_items_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
