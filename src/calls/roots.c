#include "calls/roots.h"

struct completion {
    const struct candidates *candidates;
    root_list roots;
    VEC(struct resumption) resumptions;
    ended_list *ended; /* NULL until the last of the given roots is reached */

    const struct saved_frame *saved; /* the next root's frame in the saved stack; or NULL */
    size_t depth;                    /* of that, from the stack's top */
};

static void add_root(struct completion *completion, struct log_entry root)
{
    const struct waiter *waiter = completion->candidates->waiter;
    const struct saved_frame *saved = completion->saved;
    struct ended_frame ended = ended_frame_of(&root.frame);
    if (saved) {
        root.frame.function = saved->function->index;
        root.frame.kind = (u8)saved->kind;
        completion->saved = saved->caller;
    }
    root.frame.resumption = 0;
    if (saved && waiter && completion->depth < waiter->row_count) {
        const struct suspended_row *before = &waiter->rows[completion->depth++];
        ended.call = call_so_far_with(before->call, &root.frame);
        ended.call.is_guess |= completion->candidates->is_guess;
        VEC_PUSH(&completion->resumptions,
                 (struct resumption){before->place, before->resumption, ended.call});
        ended.resumption = root.frame.resumption = completion->resumptions.count;
    }
    if (completion->ended)
        VEC_PUSH(completion->ended, ended);
    VEC_PUSH(&completion->roots, root);
}

static struct log_entry around_last(const struct completion *completion)
{
    return root_around(*VEC_LAST(&completion->roots));
}

/* The frames have the resumptions' numbers so far, and get their places in the scratch file. */
static void save_resumptions(struct completion *completion, struct spill *spill, ended_list *ended)
{
    if (!completion->resumptions.count)
        return;
    size_t size = sizeof(struct resumption);
    u64 offset = spill_append(spill, completion->resumptions.items, completion->resumptions.count * size);
    VEC_EACH (root, &completion->roots)
        if (root->frame.resumption)
            root->frame.resumption = offset + (root->frame.resumption - 1) * size + 1;
    for (size_t i = 0; ended && i < ended->count; i++)
        if (ended->items[i].resumption)
            ended->items[i].resumption = offset + (ended->items[i].resumption - 1) * size + 1;
    VEC_FREE(&completion->resumptions);
}

size_t roots_complete(root_list *roots, const struct candidates *candidates, u64 last_id, struct spill *spill,
                      ended_list *ended, size_t *outer_count)
{
    size_t given_count = 0; /* of the new list, up to the last given root */
    *outer_count = 0;
    const struct candidate *choice = candidates_choice(candidates);
    if (!choice) {
        if (ended)
            VEC_PUSH(ended, ended_frame_of(&VEC_LAST(roots)->frame));
        return 0;
    }
    struct completion completion = {.candidates = candidates};
    for (completion.saved = choice->top; completion.saved != choice->first; completion.depth++)
        completion.saved = completion.saved->caller;
    size_t first = candidates->began_on_top;
    if (first)
        VEC_PUSH(&completion.roots, roots->items[0]);
    for (size_t i = first; i < roots->count; i++) {
        struct log_entry root = roots->items[i];
        root.frame.descendants += completion.roots.count - i;
        completion.ended = i + 1 == roots->count ? ended : NULL;
        completion.saved = i - first < candidates->root_count ? completion.saved : NULL;
        add_root(&completion, root);
        given_count = completion.roots.count;
        /* A tail call ends together with the frames that led to it. */
        while (completion.saved && VEC_LAST(&completion.roots)->frame.kind == FRAME_JUMP)
            add_root(&completion, around_last(&completion));
    }
    while (completion.saved && completion.roots.count && candidates->list.count) {
        struct log_entry root = around_last(&completion);
        root.frame.flags |= FRAME_NO_RETURN;
        root.frame.return_id = last_id;
        add_root(&completion, root);
    }
    save_resumptions(&completion, spill, ended);
    size_t added = completion.roots.count - roots->count;
    *outer_count = completion.roots.count - max_u64(given_count, first);
    VEC_FREE(roots);
    *roots = completion.roots;
    return added;
}
