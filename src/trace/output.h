/* What a decoder makes of one piece of a trace: samples in order, grouped into runs. */
#pragma once

#include "trace/graph.h"

/* Samples with one time and one owner, up to the next run's first. A hole is a run without samples. */
struct run {
    u64 time_ns; /* never falls */
    u64 cycles;  /* that passed before its first sample */
    u32 first;
    u32 owner; /* as the host (host.h) numbers them */
    u32 state; /* STATE_* */
    u32 hole;  /* an index into `holes` plus 1, or 0 */
    u32 extra; /* the same for `extras`; such a run has one sample */
};

struct hole {
    enum problem_kind kind;
    const char *cause;   /* a constant; NULL if the image's own problem is the cause */
    struct image *image; /* or NULL */
    u64 ip;
    size_t offset;  /* in the piece */
    bool is_note;   /* samples lack something, but none is lost */
    bool is_sequel; /* it follows from an earlier hole */
};

struct hole hole_for_missing_code(const struct region *region, u64 ip);

/* The columns that only recorded samples and PEBS have. */
struct sample_extra {
    u64 time_ns; /* of a recorded sample, whose run may be timed by another clock */
    u64 period, weight, transaction, data_source;
    u32 first_caller, caller_count; /* its call chain in `callers`, innermost first */
};

/* After each name: its values. */
enum detail_kind {
    DETAIL_PTWRITE,     /* payload, exact */
    DETAIL_CBR,         /* ratio */
    DETAIL_MWAIT,       /* hints, extensions */
    DETAIL_PWRE,        /* C-state, sub C-state, by hardware */
    DETAIL_EXSTOP,      /* exact */
    DETAIL_PWRX,        /* deepest C-state, last C-state, wake reason */
    DETAIL_TRANSACTION, /* enum transaction_step */
    DETAIL_EVT,         /* type, vector, exact, fault address, VM exit qualification, VM exit reason */
    DETAIL_IFLAG,       /* old, new, by a branch */
    DETAIL_REGISTER,    /* perf's number for it, value; a sample may have many */
    DETAIL_BRANCH,      /* position (0 is the newest), from, to, mispredicted, cycles; likewise */
    DETAIL_KIND_COUNT
};

enum { LONGEST_BRANCH_STACK = 1024 };

enum transaction_step { TRANSACTION_BEGIN, TRANSACTION_COMMIT, TRANSACTION_ABORT };

/* A row of a table that goes with a sample. */
struct detail {
    u64 sample; /* its index here; later its id */
    enum detail_kind kind;
    u64 values[6];
};

typedef VEC(struct detail) detail_list;

/* Zero is an empty one. */
struct trace_output {
    VEC(const struct edge *) samples;
    VEC(struct run) runs;
    VEC(struct hole) holes;
    VEC(struct sample_extra) extras;
    VEC(const struct function *) callers;
    detail_list details; /* in order of sample */

    /* What the next piece of the stream needs to complete its first branch. */
    const struct block *open_block; /* or NULL */
    u64 open_cycles;
};

void output_clear(struct trace_output *output);
void output_free(struct trace_output *output);

/* Samples that are added from now on have this time, owner and state. `cycles` go to the first of them. */
void output_begin_run(struct trace_output *output, u64 time_ns, u32 owner, u32 state, u64 cycles);

/* All of these need a run to have begun, and take its time and owner. */
static inline void output_add(struct trace_output *output, const struct edge *edge)
{
    VEC_PUSH(&output->samples, edge);
}

void output_add_with_extra(struct trace_output *output, const struct edge *edge, struct sample_extra extra);
/* For the sample added last. */
void output_add_detail(struct trace_output *output, struct detail detail);
/* Unless it only goes on with the hole before it. */
void output_add_hole(struct trace_output *output, struct hole hole);

/* Takes back samples from `sample_count` on, and their holes but those in the first `run_count` runs. */
void output_rewind(struct trace_output *output, size_t sample_count, size_t run_count);

/* Corrects an estimate that overshot: no run is later than this. */
void output_limit_time(struct trace_output *output, u64 time_ns);

static inline u32 output_run_end(const struct trace_output *output, size_t run)
{
    return run + 1 < output->runs.count ? output->runs.items[run + 1].first : (u32)output->samples.count;
}
