/*
 * The roots of a tree (stack.h) that has resumed a saved stack. The trace shows only those that were returned
 * to. When the tree ends, the saved stack supplies the rest, and each is linked to the row that it continues.
 */
#pragma once

#include "calls/frame_log.h"
#include "calls/saved_stacks.h"

typedef VEC(struct log_entry) root_list;

/* The frames that a switch of stacks ends, innermost first. */
typedef VEC(struct ended_frame {
    u64 descendants;
    u64 resumption; /* as in struct frame */
    struct call_so_far call;
}) ended_list;

static inline struct ended_frame ended_frame_of(const struct frame *frame)
{
    return (struct ended_frame){.descendants = frame->descendants, .call = call_so_far_of(frame)};
}

/* A frame that has run nothing but this root. It still has that one's function. */
static inline struct log_entry root_around(struct log_entry root)
{
    root.frame.interrupt_ns = frame_interrupt_share(&root.frame);
    root.frame.children_ns = root.frame.elapsed_ns;
    root.frame.descendants++;
    root.frame.call_id = 0;
    root.frame.is_flat = false;
    root.frame.flags |= FRAME_NO_CALL;
    return root;
}

/*
 * `roots` are innermost first, and all have ended. `last_id` is the sample that ended the tree, or 0. Returns
 * how many it has added, of which `*outer_count` are around the last of the given ones. If `ended` is not
 * NULL, it gets the last of the given roots, and all around that.
 */
size_t roots_complete(root_list *roots, const struct candidates *candidates, u64 last_id, struct spill *spill,
                      ended_list *ended, size_t *outer_count);
