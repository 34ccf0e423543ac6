/*
 * One thread's frames in order of entry, kept in a scratch file until the trace has ended. Their ids cannot
 * be told sooner: a caller that is found only when its callee returns needs a lower id than the frames that
 * have been logged already. That order and each frame's number of descendants give the tree.
 *
 * A frame takes its place in the log when it begins, and the entry is filled in when it ends.
 */
#pragma once

#include "base/spill_pages.h"
#include "base/vec.h"
#include "calls/frame.h"

struct log_entry {
    enum {
        LOG_FRAME,
        LOG_PAIRED, /* whole subtrees: `count` of the packed frames of the piece `piece`, from `first` on */
        LOG_SUMS,   /* likewise a tree of its packed sums, but `first` counts bytes */
        /*
         * A tree's roots (stack.h) are known only when it ends, and innermost first. They are logged then,
         * and the entry at the tree's start stands for those `count` entries from `first` on, in reverse.
         */
        LOG_ROOT_LIST,
        LOG_ROOT,
    } type;
    const struct comm_thread *comm_thread;
    union {
        struct frame frame;
        struct {
            u64 piece, first, count;
        };
    };
};

/* Entries go to the scratch file this many at a time. Every thread keeps up to so many in memory. */
enum { LOG_PAGE_ENTRIES = 64 };

enum { LOG_PAGE_SIZE = LOG_PAGE_ENTRIES * sizeof(struct log_entry) };

/* Zero is an empty one. */
struct frame_log {
    VEC(u64) pages; /* where the older entries are in the scratch file */
    VEC(struct log_entry) newest;
};

u64 frame_log_size(const struct frame_log *log);
/* Returns its position. */
u64 frame_log_add(struct frame_log *log, struct spill_pages *pages, const struct log_entry *entry);
void frame_log_replace(struct frame_log *log, struct spill_pages *pages, u64 position,
                       const struct log_entry *entry);
void frame_log_free(struct frame_log *log);

/* The page of roots that was last read. Zero holds none. */
struct log_reader {
    const struct frame_log *log;
    u64 page;
    struct log_entry entries[LOG_PAGE_ENTRIES];
};

/* Goes through a log in order of entry. Zero is at its start. */
struct log_cursor {
    u64 position;
    u64 roots_first, roots_left; /* of the LOG_ROOT_LIST that is being given */
    struct log_reader root_reader;
};

/*
 * The next LOG_FRAME, LOG_ROOT, LOG_PAIRED or LOG_SUMS, which lasts until the next call. At the end it
 * returns NULL, and the cursor is ready for another log. The pages must have been flushed.
 */
const struct log_entry *frame_log_next(const struct frame_log *log, struct spill_pages *pages,
                                       struct log_cursor *cursor);
