/*
 * What a decoder makes of one piece: its samples in order, grouped into runs, with holes between them.
 *
 * The time of the runs never falls. Once a run has begun, the last run is always a plain one, with neither a
 * hole nor an extra, which takes the next sample; so adding a sample is just pushing a pointer.
 */
#pragma once

#include "trace/detail.h"
#include "trace/stretch.h"

/*
 * Samples in a row that share a time, an owner and a state of the processor. Pieces are merged run by run,
 * so that cost follows the timing packets and not the branches.
 */
struct run {
    u64 time_ns;
    u64 cycles; /* that passed before its first sample */
    u32 first;  /* its first sample; the next run's is its end */
    u32 owner;  /* as the locator numbers them */
    u32 state;  /* STATE_* */
    u32 hole;   /* an index into `holes` plus 1, or 0; such a run has no sample */
    u32 extra;  /* the same for `extras`; such a run has one sample */
};

/* A place where the output lacks branches, or for a note something less. It becomes a row of `errors`. */
struct hole {
    enum problem_kind kind;
    const char *cause;   /* a constant; NULL if the image's own problem is the cause */
    const char *remedy;  /* a constant; NULL for that of the image's problem, or else of its kind */
    struct image *image; /* whose code is missing or does not fit; or NULL */
    u64 ip;
    size_t offset;  /* in the piece */
    bool is_note;   /* samples lack something, but no branch is lost, so call stacks go on */
    bool is_local;  /* a note about this place, which gets a row each time; others get one in all */
    bool is_sequel; /* it follows from an earlier hole, such as the return of a call that was lost there */
};

struct hole hole_for_missing_code(const struct region *region, u64 ip);

/* The columns that only recorded samples and PEBS have. */
struct sample_extra {
    u64 time_ns; /* of a recorded sample, whose run may be timed by another clock */
    u64 period, weight, transaction, data_source;
    u32 first_caller, caller_count; /* its call chain in `callers`, innermost first */
};

typedef VEC(const struct function *) function_list;

/* Zero is an empty one. */
struct trace_output {
    VEC(const struct edge *) samples;
    VEC(struct run) runs;
    VEC(struct hole) holes;
    VEC(struct sample_extra) extras;
    function_list callers;
    detail_list details; /* in order of sample */

    stretch_cut_list cuts; /* in order of sample; see stretch.h */

    /* The stretch that was under way when the piece ended, which the next piece's first branch completes. */
    const struct block *open_block; /* or NULL */
    u64 open_cycles;
};

/* Keeps its memory for the next piece. */
void output_clear(struct trace_output *output);
void output_free(struct trace_output *output);

/* Samples that are added from now on have this time, owner and state. `cycles` go to the first of them. */
void output_begin_run(struct trace_output *output, u64 time_ns, u32 owner, u32 state, u64 cycles);

/* These four need a run to have begun, and take its time and owner. */
static inline void output_add(struct trace_output *output, const struct edge *edge)
{
    VEC_PUSH(&output->samples, edge);
}

void output_add_with_extra(struct trace_output *output, const struct edge *edge, struct sample_extra extra);
/* For the sample added last. */
void output_add_detail(struct trace_output *output, struct detail detail);
/* Does nothing if the hole only prolongs one that has had no sample after it. */
void output_add_hole(struct trace_output *output, struct hole hole);

/* Takes back samples from `sample_count` on, and their holes but those in the first `run_count` runs. */
void output_rewind(struct trace_output *output, size_t sample_count, size_t run_count);

/* Gives the branches after the cuts their whole stretches, and `open_block` too if it is set. */
void output_mend_cuts(struct trace_output *output, struct graph *graph);

/* Forgets the cuts of a stretch that no branch will end. */
void output_abandon_stretch(struct trace_output *output);

/* Corrects an estimate that overshot: afterwards no run is later than this. */
void output_limit_time(struct trace_output *output, u64 time_ns);

/* The index just past the last sample of a run. */
static inline u32 output_run_end(const struct trace_output *output, size_t run)
{
    return run + 1 < output->runs.count ? output->runs.items[run + 1].first : (u32)output->samples.count;
}
