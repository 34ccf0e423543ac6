/* cmocka, and assertions about recordings and the text made from them. */
#pragma once

#include "support/perf_builder.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

#define assert_holds(text, wanted) \
    (strstr(text, wanted) ? (void)0 : fail_holds(text, wanted, __FILE__, __LINE__))

static inline void fail_holds(const char *text, const char *wanted, const char *file, int line)
{
    print_error("\"%s\" is not in:\n%s\n", wanted, text);
    _fail(file, line);
}

/* The sum of the counts of one kind. */
static inline u64 problems_of(const struct recording *recording, enum problem_kind kind)
{
    const problem_list *problems = recording_problems(recording);
    u64 sum = 0;
    for (size_t i = 0; i < problems->count; i++)
        sum += problems->items[i].kind == kind ? problems->items[i].count : 0;
    return sum;
}

static inline void perf_close(struct perf_builder *perf, struct recording *recording)
{
    recording_close(recording);
    perf_free(perf);
}

/* A software event whose records say who, when and where, and which tracks tasks. */
static inline struct perf_event_attr perf_plain_attr(u64 more_fields)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .sample_period = 1000,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_CPU | more_fields,
        .sample_id_all = 1,
        .mmap = 1,
        .comm = 1,
    };
}
