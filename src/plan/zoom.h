/*
 * What a zoom knows from its survey: where in the trace its windows lie, the frames that were under way in
 * them, and the calls to find again. All is read before the conversion begins, and does not change.
 */
#pragma once

#include "base/sorted.h"
#include "base/vec.h"

/* What a survey notes of one extent of the trace. */
struct extent_note {
    u64 digest;
    /* The first place in it where a piece begins that a zoom can begin with too: its offset plus 1, or 0. */
    u64 cut;
    u64 cut_ns; /* that piece's `earliest` */
};

struct known_thread {
    i32 machine_pid, tid;
};

/* A frame's function, as the survey's `call_paths`, `symbols` and `dsos` have it. */
struct known_function {
    const char *raw_name; /* NULL where nothing was mapped */
    u64 start, end, ip;
    const char *image_name, *build_id; /* the first is NULL for a placeholder */
};

/* A row of the survey's `calls`. */
struct known_frame {
    struct known_thread thread;
    struct known_function function;
    u64 id, parent_id, call_path_id;
    u64 call_ns, return_ns;
    u8 kind;  /* enum frame_kind */
    u8 flags; /* enum frame_flag */
};

/* A call of the survey, by what tells it from others. */
struct sought_call {
    struct known_function function;
    u64 id; /* 0 for an example, of which only the times are known */
    struct known_thread thread;
    u64 call_ns, elapsed_ns, instructions, branches;
    u8 flags;          /* enum frame_flag */
    u64 earlier_twins; /* calls that agree in all that */
};

/* Zero is an empty one. */
struct zoom {
    VEC(struct extent_note) extents; /* of all streams, in order */
    VEC(struct known_frame) frames;  /* by id, each with its ancestors */
    u64 threshold;                   /* no frame that long is missing among those */

    /*
     * The call that is zoomed on, for a span the one that ends it, and then typical ones of the first's
     * function. None for a zoom on a time.
     */
    VEC(struct sought_call) calls;
    size_t zoomed_count;    /* 2 for a span, or else 1 */
    bool has_sampled_calls; /* the typical ones are chosen among examples */

    struct arena arena;
};

/* NULL if it has none with that id. */
static inline const struct known_frame *zoom_frame(const struct zoom *zoom, u64 id)
{
    size_t count = COUNT_UP_TO(zoom->frames.items, zoom->frames.count, id, id);
    return count && zoom->frames.items[count - 1].id == id ? &zoom->frames.items[count - 1] : NULL;
}

/* NULL for an outermost one. Even in a damaged survey, parents lead to an end. */
static inline const struct known_frame *zoom_parent_of(const struct zoom *zoom,
                                                       const struct known_frame *frame)
{
    return frame->parent_id < frame->id ? zoom_frame(zoom, frame->parent_id) : NULL;
}

static inline void zoom_free(struct zoom *zoom)
{
    VEC_FREE(&zoom->extents);
    VEC_FREE(&zoom->frames);
    VEC_FREE(&zoom->calls);
    arena_free(&zoom->arena);
}
