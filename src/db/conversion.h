/* What goes into a conversion (convert.h), and what it reports. All that it is given stays the caller's. */
#pragma once

#include "base/pool.h"
#include "plan/selection.h"
#include "timeline/timeline.h"

struct conversion_progress {
    u64 trace_bytes_done, trace_bytes; /* equal once only the calls and indexes are left to write */
    u64 samples;
    u64 estimated_size; /* of the database and scratch files at their largest; 0 until it can be told */
};

struct conversion {
    const struct recording *recording;
    struct timeline *timeline;
    const struct selection *selection;
    struct pool *pool;
    int output;                    /* an empty file, open for writing */
    const char *output_name;       /* for messages */
    const char *scratch_directory; /* beside the output */

    /* What a survey stores for its zooms. Either may be NULL. */
    const char *input_path;
    const name_list *options;

    bool no_source;
    size_t piece_size; /* see plan_make(); 0 for the usual. It changes no row. */
    /* Called often, on the calling thread. May be NULL. */
    void (*on_progress)(void *context, const struct conversion_progress *progress);
    void *context;
};

/* The rows of `errors` that have one cause. */
struct loss {
    enum problem_kind kind;
    char *message; /* of the first such row */
    char *remedy;
    u64 count; /* their counts, summed */
};

typedef VEC(const struct symbol *) symbol_list;

struct conversion_result {
    u64 samples, branches, calls, context_switches, errors, threads;
    u64 rowless_branches; /* of `branches`, those that the options leave out of `samples` */
    u64 trace_bytes, database_bytes;
    VEC(struct loss) losses; /* most frequent first */
    /* The functions that ran: with frames, if --function asks about any, and inlined. They last as long as
     * the timeline. */
    symbol_list called, inlined;

    u64 unstored_calls;        /* of a survey */
    u64 zoomed_call_id;        /* 0 if there is none, or it was not found */
    u64 zoomed_until_id;       /* likewise, for the call that ends a span */
    bool is_zoomed_call_exact; /* it has the survey's times and counts */
    bool has_true_callers;     /* and the survey's ancestors */
};
