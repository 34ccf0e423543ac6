/*
 * A thread's frames in order of entry, kept in a scratch file until their ids can be told: an ancestor that
 * is found by its return comes before all that went before. Order and the number of descendants give the
 * tree.
 */
#pragma once

#include "base/spill.h"
#include "decode/decoded_piece.h"
#include "ids/ids.h"

enum frame_kind {
    FRAME_CALL,
    FRAME_JUMP,
    FRAME_SYSCALL,
    FRAME_INTERRUPT,
    FRAME_SIGNAL,
    FRAME_VM,
    FRAME_UNTRACED
};
enum frame_flag { FRAME_NO_CALL = 1, FRAME_NO_RETURN = 2 };

/* A row of `calls`, less what follows from its place. */
struct frame {
    u64 descendants;
    u64 call_id, return_id;
    u64 call_ns, elapsed_ns, children_ns, off_cpu_ns, interrupt_ns;
    struct tally tally;
    u32 function; /* its index */
    u8 kind, flags;
};

struct log_entry {
    enum {
        LOG_FRAME,
        LOG_PAIRED,    /* `count` frames of a piece, from `first` on */
        LOG_ANCESTORS, /* stands for `count` later entries from `first` on, in reverse order */
        LOG_ANCESTOR,  /* one of those */
    } type;
    const struct actor *actor;
    union {
        struct frame frame;
        struct {
            u64 piece, first, count;
        };
    };
};

/* Zero is an empty one. */
struct frame_log {
    VEC(u64) blocks; /* where the older entries are in the scratch file */
    VEC(struct log_entry) newest;
};

u64 frame_log_size(const struct frame_log *log);
/* Returns its position. */
u64 frame_log_add(struct frame_log *log, struct spill *spill, const struct log_entry *entry);
void frame_log_replace(struct frame_log *log, struct spill *spill, u64 position,
                       const struct log_entry *entry);
void frame_log_free(struct frame_log *log);

enum { LOG_BLOCK_ENTRIES = 64 };

/* Zero holds nothing. */
struct log_window {
    const struct frame_log *log;
    u64 block;
    struct log_entry entries[LOG_BLOCK_ENTRIES];
};

/* The entry lasts until the window is next used. */
const struct log_entry *frame_log_read(const struct frame_log *log, struct spill *spill, u64 position,
                                       struct log_window *window);
