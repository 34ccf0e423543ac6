/*
 * Stacks that are not running: those of coroutines, and the one that a forked process starts with.
 *
 * Coroutines usually all wait at the same address, so a switch does not tell which one resumes. The new epoch
 * starts with every stack that waits there as a candidate; each return of its root rules some out; and when
 * it ends, the callers that the rest agree on become its ancestors.
 */
#include "calls/stack_state.h"

#include <string.h>

/* Of distinct stacks for a process. One that is pushed off still gets its ancestors as it returns to them. */
enum { SHELF_SIZE = 256 };

struct shelf {
    const struct thread *process;
    VEC(struct shelved) stacks; /* oldest first */
};

struct shelved {
    const struct saved_frame *top;
    u64 count;
};

static struct shelf *shelf_of(struct stack *stack)
{
    struct stacks *stacks = stack->stacks;
    struct shelf empty = {.process = stack->thread->process};
    return hash_intern(&stacks->shelves, &stacks->arena, &empty, sizeof empty, offsetof(struct shelf, stacks),
                       NULL);
}

void saved_free(struct stacks *stacks)
{
    for (size_t i = 0; i < stacks->shelves.capacity; i++) {
        struct shelf *shelf = stacks->shelves.slots[i].item;
        if (shelf)
            VEC_FREE(&shelf->stacks);
    }
    hash_free(&stacks->shelves);
    hash_free(&stacks->saved_frames);
}

static void remove_at(struct shelf *shelf, size_t index)
{
    struct shelved *at = &shelf->stacks.items[index];
    memmove(at, at + 1, (--shelf->stacks.count - index) * sizeof *at);
}

static void shelve(struct shelf *shelf, const struct saved_frame *top)
{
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

/* If the epoch is known to be the resumption of one stack, that one waits no more. */
static void take_resumed(struct shelf *shelf, const struct epoch *epoch)
{
    for (size_t i = 0; epoch->candidates.count == 1 && i < shelf->stacks.count; i++) {
        if (shelf->stacks.items[i].top == epoch->candidates.items[0].top) {
            if (!--shelf->stacks.items[i].count)
                remove_at(shelf, i);
            return;
        }
    }
}

const struct saved_frame *saved_root(const struct epoch *epoch)
{
    if (!epoch->candidates.count || !epoch->is_confirmed)
        return NULL;
    VEC_EACH (candidate, &epoch->candidates)
        if (candidate->at != epoch->candidates.items[0].at)
            return NULL;
    return epoch->candidates.items[0].at;
}

const struct saved_frame *saved_copy(struct stack *stack)
{
    struct stacks *stacks = stack->stacks;
    const struct saved_frame *top = saved_root(&stack->epoch);
    for (size_t i = stack->floor + (top != NULL); i < stack->frames.count; i++) {
        const struct live_frame *frame = &stack->frames.items[i];
        struct saved_frame key = {top, frame->function, frame->return_ip, frame->kind};
        top = hash_intern(&stacks->saved_frames, &stacks->arena, &key, sizeof key, sizeof key, NULL);
    }
    return top;
}

/* The frame that was called, which for a tail call is the one below. */
static const struct saved_frame *called(const struct saved_frame *frame)
{
    return frame->kind == FRAME_JUMP && frame->caller ? frame->caller : frame;
}

/*
 * The frame that goes on at `ip`. A switch by return resumes the very call that made the switch away.
 * Otherwise a scheduler, or the kernel in a fork, may have gone a few calls further on that stack.
 */
static const struct saved_frame *waiting_at(const struct saved_frame *top, u64 ip, bool is_return)
{
    enum { DEEPEST_SCHEDULER = 16 };
    for (int left = is_return ? 1 : DEEPEST_SCHEDULER; top && left; left--, top = top->caller)
        if (top->return_ip == ip)
            return called(top)->caller;
    return NULL;
}

bool saved_has_any(struct stack *stack)
{
    return shelf_of(stack)->stacks.count;
}

bool saved_waits_for(struct stack *stack, const struct edge *edge)
{
    const struct epoch *epoch = &stack->epoch;
    VEC_EACH (shelved, &shelf_of(stack)->stacks) {
        bool is_running = shelved->count == 1 && epoch->candidates.count == 1 &&
                          epoch->candidates.items[0].top == shelved->top;
        if (!is_running && waiting_at(shelved->top, edge->key.to_ip, edge->step == STEP_RETURN))
            return true;
    }
    return false;
}

void saved_switch(struct stack *stack, const struct edge *edge)
{
    struct shelf *shelf = shelf_of(stack);
    take_resumed(shelf, &stack->epoch);
    shelve(shelf, saved_copy(stack));
    frames_end_epoch(stack);
    stack_cut(stack);
    frames_begin_epoch(stack, edge->to_function, edge->key.to_ip);
    VEC_EACH (shelved, &shelf->stacks) {
        const struct saved_frame *at = waiting_at(shelved->top, edge->key.to_ip, edge->step == STEP_RETURN);
        if (at)
            VEC_PUSH(&stack->epoch.candidates, (struct candidate){shelved->top, at});
    }
    stack->epoch.is_confirmed = true;
}

void saved_inherit(struct stack *stack, u64 ip)
{
    const struct saved_frame *at = waiting_at(stack->inherited, ip, false);
    if (at)
        VEC_PUSH(&stack->epoch.candidates, (struct candidate){stack->inherited, at});
    /* A child that was given a stack of its own never returns into its parent's frames. */
    stack->epoch.is_confirmed = false;
    stack->inherited = NULL;
}

void saved_narrow(struct epoch *epoch, u64 ip)
{
    size_t kept = 0;
    VEC_EACH (candidate, &epoch->candidates) {
        const struct saved_frame *at = candidate->at;
        if (!at || !at->return_ip || at->return_ip == ip)
            epoch->candidates.items[kept++] =
                (struct candidate){candidate->top, at ? called(at)->caller : NULL};
    }
    epoch->candidates.count = kept;
    epoch->is_confirmed = true;
}
