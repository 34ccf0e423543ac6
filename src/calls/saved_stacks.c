#include "calls/saved_stacks.h"

#include "calls/frame.h"

#include <string.h>

/* Of distinct stacks for a process. One that is pushed off still gets its callers as it returns to them. */
enum { SHELF_SIZE = 256 };

struct shelved {
    const struct saved_frame *top;
    u64 count; /* of coroutines that wait with this very stack */
};

struct shelf {
    const struct thread *process;
    VEC(struct shelved) stacks; /* oldest first */
};

void saved_stacks_free(struct saved_stacks *saved)
{
    for (size_t i = 0; i < saved->shelves.capacity; i++) {
        struct shelf *shelf = saved->shelves.slots[i].item;
        if (shelf)
            VEC_FREE(&shelf->stacks);
    }
    hash_free(&saved->shelves);
    hash_free(&saved->frames);
    arena_free(&saved->arena);
}

const struct saved_frame *saved_stacks_frame(struct saved_stacks *saved, struct saved_frame frame)
{
    return hash_intern(&saved->frames, &saved->arena, &frame, sizeof frame, sizeof frame, NULL);
}

struct shelf *saved_stacks_shelf(struct saved_stacks *saved, const struct thread *process)
{
    struct shelf empty = {.process = process};
    return hash_intern(&saved->shelves, &saved->arena, &empty, sizeof empty, offsetof(struct shelf, stacks),
                       NULL);
}

/* The frame that was called, which for a tail call is the one below. */
static const struct saved_frame *called(const struct saved_frame *frame)
{
    return frame->kind == FRAME_JUMP && frame->caller ? frame->caller : frame;
}

/*
 * The frame that goes on at `ip`, or NULL. A switch by return resumes the very call that made the switch
 * away. Otherwise a scheduler, or the kernel in a fork, may have gone a few calls further on that stack.
 */
static const struct saved_frame *waiting_at(const struct saved_frame *top, u64 ip, bool is_return)
{
    enum { DEEPEST_SCHEDULER = 16 };
    for (int left = is_return ? 1 : DEEPEST_SCHEDULER; top && left; left--, top = top->caller)
        if (top->return_ip == ip)
            return called(top)->caller;
    return NULL;
}

/* ---- Shelves ---- */

static bool is_surely(const struct candidates *running, const struct saved_frame *top)
{
    return running->list.count == 1 && running->list.items[0].top == top;
}

bool shelf_is_empty(const struct shelf *shelf)
{
    return !shelf->stacks.count;
}

bool shelf_waits_for(const struct shelf *shelf, const struct candidates *running, u64 ip, bool is_return)
{
    VEC_EACH (shelved, &shelf->stacks) {
        bool is_running = shelved->count == 1 && is_surely(running, shelved->top);
        if (!is_running && waiting_at(shelved->top, ip, is_return))
            return true;
    }
    return false;
}

static void remove_at(struct shelf *shelf, size_t index)
{
    struct shelved *at = &shelf->stacks.items[index];
    memmove(at, at + 1, (--shelf->stacks.count - index) * sizeof *at);
}

static void take_resumed(struct shelf *shelf, const struct candidates *running)
{
    for (size_t i = 0; running->list.count == 1 && i < shelf->stacks.count; i++) {
        if (is_surely(running, shelf->stacks.items[i].top)) {
            if (!--shelf->stacks.items[i].count)
                remove_at(shelf, i);
            return;
        }
    }
}

void shelf_put(struct shelf *shelf, const struct candidates *running, const struct saved_frame *top)
{
    take_resumed(shelf, running);
    VEC_EACH (shelved, &shelf->stacks) {
        if (shelved->top == top) {
            shelved->count++;
            return;
        }
    }
    if (shelf->stacks.count == SHELF_SIZE)
        remove_at(shelf, 0);
    VEC_PUSH(&shelf->stacks, (struct shelved){top, 1});
}

/* ---- Candidates ---- */

static void add_if_waiting(struct candidates *candidates, const struct saved_frame *top, u64 ip,
                           bool is_return)
{
    const struct saved_frame *at = waiting_at(top, ip, is_return);
    if (at)
        VEC_PUSH(&candidates->list, (struct candidate){top, at});
}

void candidates_add_waiting(struct candidates *candidates, const struct shelf *shelf, u64 ip, bool is_return)
{
    VEC_EACH (shelved, &shelf->stacks)
        add_if_waiting(candidates, shelved->top, ip, is_return);
    candidates->is_confirmed = true;
}

void candidates_add_inherited(struct candidates *candidates, const struct saved_frame *inherited, u64 ip)
{
    add_if_waiting(candidates, inherited, ip, false);
    /* A child that was given a stack of its own never returns into its parent's frames. */
    candidates->is_confirmed = false;
}

void candidates_narrow(struct candidates *candidates, u64 ip)
{
    size_t kept = 0;
    VEC_EACH (candidate, &candidates->list) {
        const struct saved_frame *at = candidate->at;
        if (!at || !at->return_ip || at->return_ip == ip)
            candidates->list.items[kept++] =
                (struct candidate){candidate->top, at ? called(at)->caller : NULL};
    }
    candidates->list.count = kept;
    candidates->is_confirmed = true;
}

const struct saved_frame *candidates_root(const struct candidates *candidates)
{
    if (!candidates->list.count || !candidates->is_confirmed)
        return NULL;
    VEC_EACH (candidate, &candidates->list)
        if (candidate->at != candidates->list.items[0].at)
            return NULL;
    return candidates->list.items[0].at;
}
