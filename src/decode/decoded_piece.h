/*
 * A piece of the recording on its way to the database. A worker decodes it, pairs the calls and returns that
 * lie within it, and leaves the stitcher a short list of steps for all that needs the thread's whole stack.
 */
#pragma once

#include "plan/plan.h"

/* Sums over samples. */
struct tally {
    u64 branches, instructions, cycles;
};

static inline struct tally tally_since(struct tally now, struct tally then)
{
    return (struct tally){now.branches - then.branches, now.instructions - then.instructions,
                          now.cycles - then.cycles};
}

static inline void tally_add(struct tally *sum, struct tally more)
{
    sum->branches += more.branches;
    sum->instructions += more.instructions;
    sum->cycles += more.cycles;
}

/* Whose samples a run holds. */
struct owner {
    struct thread *thread;
    struct comm *comm, *command; /* its own name, and its process's; or NULL */
    u64 last_exec;               /* its moment */
    i32 cpu;
    bool is_selected;

    /* The stitcher's, found on first use. */
    struct stack *stack;
    const struct actor *actor;
    u32 context_id, context_state;
};

/* A run that the stitcher has to see. */
struct span {
    u64 order, time_ns, cycles;
    u64 first_id;             /* of its first row, once merged */
    u32 first_row, row_count; /* in the piece's `rows` */
    u32 owner, state, hole, extra;
    u32 step_end, detail_end; /* those before these are due once it is merged */
    bool is_dropped;          /* not selected: it only cuts its thread's frames off */
};

/* A sample, by its span and its index in the decoder's output. */
struct place {
    u32 span, sample;
};

/* A frame that began and ended within the piece, with nothing unusual in between. */
struct paired_frame {
    u32 function; /* twice its index, plus 1 for a tail call */
    u32 descendants;
    struct place entered, left;
    u64 children_ns;
    struct tally tally;
};

struct stack_step {
    enum {
        STACK_PAIRED, /* whole subtrees: `count` frames from `first` on, whose roots took `elapsed_ns` */
        STACK_OPEN,   /* a frame that was still open when a step had to be taken */
        STACK_SAMPLE, /* one that pairing could not deal with */
        STACK_PAUSE,  /* the last sample before another thread's, a hole or the piece's end */
    } kind;
    bool is_tail_call;
    struct place place;
    struct tally tally; /* of the piece, up to and including the sample */
    union {
        struct {
            u32 first, count;
            u64 elapsed_ns;
        };
        struct {
            u32 function; /* its index */
            u64 return_ip;
        };
    };
};

struct first_use {
    const struct edge *edge;
    u32 owner;
};

#define NO_ROW UINT32_MAX

struct piece {
    struct task task;
    struct flow *flow;
    const struct cut *cut;
    VEC(u8) bytes;
    VEC(struct owner) owners;
    struct trace_output output;

    VEC(struct span) spans;
    VEC(struct paired_frame) frames; /* in order of entry; those of STACK_OPEN steps are left unused */
    u32 function_bits;               /* all their `function` values, ORed */
    u32 first_branch;                /* the first that was counted, or NO_ROW */
    VEC(struct stack_step) steps;
    VEC(struct first_use) new_edges; /* all that had no row_id, and maybe more */
    const struct edge **rows;        /* the samples that are selected */
    VEC(const struct edge *) selected;
    VEC(u32) row_of_sample; /* empty if all are selected */

    /* The stitcher's progress. */
    size_t next_span, next_step, next_detail;
    struct tally stitched;
};

/* What a thread keeps from piece to piece. Zero is a new one. */
struct piece_scratch {
    struct pt_scratch *pt;
    /* By an edge's index: how often it was a sample, and the last piece that listed it as new, plus 1. */
    VEC(u64) edge_counts;
    VEC(u32) last_pieces;
    VEC(struct open_call) calls;
    VEC(u8) packed;
};

void piece_free(struct piece *piece);
void piece_scratch_free(struct piece_scratch *scratch);

/* Fills in `owners` and `output`. */
void piece_decode(struct piece *piece, const struct flow_setup *setup, struct piece_scratch *scratch);
/* Fills in the rest. */
void piece_prepare(struct piece *piece, const struct flow_setup *setup, struct piece_scratch *scratch);

/* The index of an owner, which is added unless it is the last one. */
u32 piece_owner(struct piece *piece, const struct flow_setup *setup, struct thread *thread, i32 cpu,
                u64 moment, u64 *comm_until);

void piece_scratch_fit(struct piece_scratch *scratch, size_t edge_count);

/* Where a byte of the piece lies in the recording. */
u64 piece_file_offset(const struct piece *piece, size_t offset);

/* 0 if the sample has no row. Its span must have been merged. */
static inline u64 piece_sample_id(const struct piece *piece, struct place place)
{
    const struct span *span = &piece->spans.items[place.span];
    u32 row = piece->row_of_sample.count ? piece->row_of_sample.items[place.sample] : place.sample;
    return row - span->first_row < span->row_count ? span->first_id + (row - span->first_row) : 0;
}
