/*
 * A decoded piece, made ready for the stitcher by a worker (pairing.h). The frames that begin and end within
 * it are settled, and all else that concerns a call stack is a short list of steps. So what is left for the
 * one thread that stitches follows the runs and the steps, and not the samples.
 */
#pragma once

#include "base/bitset.h"
#include "calls/plain_rules.h"
#include "decode/decoded_piece.h"

/* A run of the decoder's output (trace/output.h) that has samples or a hole, with what became of them. */
struct paired_run {
    u64 order;                     /* what runs are merged by; see plan/setup.h */
    u64 time_ns;                   /* what its rows show */
    u64 cycles;                    /* of its first row */
    u64 first_id;                  /* of its first row; the stitcher sets this */
    u32 first_row, row_count;      /* in the piece's `rows` */
    u32 owner, state, hole, extra; /* as in `struct run` */
    u32 step_end, detail_end;      /* the steps and details before these are due once it is merged */
    bool is_dropped;               /* not selected: it has no rows, and only ends its thread's frames */
};

/* A sample, by the indexes of its paired run and of itself in the decoder's output. */
struct sample_place {
    u32 run, sample;
};

/* A frame that began and ended within the piece, and that the plain rules alone have settled. */
struct paired_frame {
    u32 function_and_kind; /* see pack_function_and_kind() */
    u32 descendants;
    struct sample_place entered, left;
    u64 children_ns;
    struct tally tally;
};

/* The plain rules make frames of only the first two kinds, so one bit tells which. */
_Static_assert(FRAME_CALL == 0 && FRAME_JUMP == 1, "a paired frame's kind is one bit");

static inline u32 pack_function_and_kind(u32 function_index, enum frame_kind kind)
{
    return function_index << 1 | kind;
}

static inline u32 packed_function_index(u32 function_and_kind)
{
    return function_and_kind >> 1;
}

static inline enum frame_kind packed_kind(u32 function_and_kind)
{
    return function_and_kind & 1;
}

/* Something that the stitcher must do to a thread's stack. */
struct stack_step {
    enum {              /* those before STEP_SAMPLE only hand over frames, for the sake of a later step */
           STEP_PAIRED, /* add whole subtrees of paired frames to the innermost frame */
           STEP_SUMS,   /* in a survey: the same for a tree of sums (frame_sums.h) */
           STEP_OPEN,   /* begin a frame that pairing had begun, and that was still open at a later step */
           STEP_SAMPLE, /* apply the rules to a branch that pairing left, or give a sample its call chain */
           STEP_PAUSE,  /* only catch up with the last sample before another owner, a hole or the end */
           STEP_CHAIN,  /* catch up likewise, and give the stack to an ordinary sample (chain_marks.h) */
    } kind;
    struct sample_place place;
    const struct edge *edge; /* of that sample */
    struct tally tally;      /* of the piece, up to and including that sample; not for the first two kinds */
    union {
        struct {
            u32 first, count; /* in the piece's `frames`, or its sums; see packed_sums_write() */
            u64 elapsed_ns;   /* of the subtrees' roots */
        } paired;
        struct frame_head open;
        u64 recorded;   /* STEP_CHAIN: the index of that sample */
        u64 elapsed_ns; /* STEP_SAMPLE, with --inlines: since the thread's sample before, if the piece has
                           that */
    };
};

struct first_use {
    const struct edge *edge;
    u32 owner;
};

#define NO_SAMPLE UINT32_MAX
#define NO_ROW UINT32_MAX

/* Zero is an empty one. It keeps its memory from one use to the next. */
struct paired_piece {
    struct decoded_piece decoded;
    VEC(struct paired_run) runs;
    VEC(struct stack_step) steps;
    VEC(struct paired_frame) frames; /* in order of entry; those of STEP_OPEN are left unused */
    u32 function_bits;               /* all their `function_and_kind`, ORed */
    u32 first_branch;                /* the first sample that is a branch and was counted, or NO_SAMPLE */
    /* In order of first use: every edge that no earlier piece had, and maybe others. */
    VEC(struct first_use) new_edges;

    /*
     * For each row, its edge's index, so that writing it need not touch the edge. With `has_all_rows` every
     * sample has its place here, and those of dropped runs are not filled in.
     */
    VEC(u32) rows;
    bool has_all_rows;
    struct bitset samples_with_rows; /* without that */
};

/* Empties all but `decoded`. */
void paired_piece_clear(struct paired_piece *piece, const struct setup *setup);
void paired_piece_free(struct paired_piece *piece);

/* Whether the run is not selected. */
static inline bool run_is_dropped(const struct decoded_piece *decoded, const struct setup *setup,
                                  const struct run *run)
{
    return decoded->piece->is_lead_in || !decoded->owners.items[run->owner].is_selected ||
           (setup->windows.count && !setup_selects_time(setup, run->time_ns, run->time_ns));
}

/* For each sample that is no branch, unless its run is dropped. */
void paired_piece_note_event(struct paired_piece *piece, const struct setup *setup, u32 sample);

/*
 * Last of all: makes `runs` of these runs of the decoder's, and settles the rows. Until then, the places of
 * steps and frames have the decoder's runs.
 */
void paired_piece_list_runs(struct paired_piece *piece, const struct setup *setup, struct bitset *listed);

static inline u32 paired_piece_row_of(const struct paired_piece *piece, u32 sample)
{
    if (piece->has_all_rows)
        return sample;
    const struct bitset *with_rows = &piece->samples_with_rows;
    return bitset_has(with_rows, sample) ? (u32)bitset_rank(with_rows, sample) : NO_ROW;
}

/* 0 if the sample has no row. Its run must have been merged. */
static inline u64 paired_piece_sample_id(const struct paired_piece *piece, struct sample_place place)
{
    const struct paired_run *run = &piece->runs.items[place.run];
    u32 in_run = paired_piece_row_of(piece, place.sample) - run->first_row;
    return in_run < run->row_count ? run->first_id + in_run : 0;
}
