#include "base/problem_log.h"

#include <pthread.h>
#include <string.h>

struct problem_log {
    pthread_mutex_t lock;
    problem_list problems;
};

struct problem_log *problem_log_open(void)
{
    struct problem_log *log = mem_zalloc(1, sizeof *log);
    pthread_mutex_init(&log->lock, NULL);
    return log;
}

void problem_log_close(struct problem_log *log)
{
    pthread_mutex_destroy(&log->lock);
    problem_list_free(&log->problems);
    free(log);
}

void problem_log_take(struct problem_log *log, problem_list *problems)
{
    pthread_mutex_lock(&log->lock);
    VEC_EACH (problem, problems)
        VEC_PUSH(&log->problems, *problem);
    pthread_mutex_unlock(&log->lock);
    VEC_FREE(problems);
}

static int compare_problems(const void *left, const void *right)
{
    const struct problem *a = left, *b = right;
    return a->time_ns != b->time_ns ? compare_u64(a->time_ns, b->time_ns) : strcmp(a->message, b->message);
}

const problem_list *problem_log_sorted(struct problem_log *log)
{
    pthread_mutex_lock(&log->lock);
    VEC_SORT(&log->problems, compare_problems);
    pthread_mutex_unlock(&log->lock);
    return &log->problems;
}
