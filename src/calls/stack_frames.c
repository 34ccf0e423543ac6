/* Opening and closing frames and epochs, and writing them to the log. */
#include "calls/stack_state.h"

struct stacks *stacks_new(const struct flow_setup *setup, struct spill *spill)
{
    static const char *const names[] = {[FRAME_SYSCALL] = "[syscall]",
                                        [FRAME_INTERRUPT] = "[interrupt]",
                                        [FRAME_VM] = "[guest]",
                                        [FRAME_UNTRACED] = "[untraced]"};
    struct stacks *stacks = mem_zalloc(1, sizeof *stacks);
    stacks->setup = setup;
    stacks->spill = spill;
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        struct symbol *symbol = &stacks->gap_symbols[kind];
        *symbol = (struct symbol){.name = names[kind], .function = symbol};
        stacks->gap_functions[kind] = names[kind] ? graph_function(setup->graph, symbol, 0) : NULL;
    }
    return stacks;
}

static void free_epoch(struct epoch *epoch)
{
    VEC_FREE(&epoch->roots);
    VEC_FREE(&epoch->candidates);
}

void stacks_free(struct stacks *stacks)
{
    VEC_EACH (each, &stacks->all) {
        struct stack *stack = *each;
        frame_log_free(&stack->log);
        free_epoch(&stack->epoch);
        free_epoch(&stack->doubted_epoch);
        VEC_FREE(&stack->frames);
        VEC_FREE(&stack->setjmps);
        VEC_FREE(&stack->missed_turns);
    }
    saved_free(stacks);
    VEC_FREE(&stacks->all);
    hash_free(&stacks->by_thread);
    arena_free(&stacks->arena);
    free(stacks);
}

struct stack *stacks_get(struct stacks *stacks, struct thread *thread)
{
    uintptr_t key = (uintptr_t)thread;
    u64 hash = hash_bytes(&key, sizeof key);
    struct stack *stack = hash_find_prefixed(&stacks->by_thread, hash, &key, sizeof key);
    if (!stack) {
        stack = arena_copy(&stacks->arena,
                           &(struct stack){.thread = thread, .stacks = stacks, .activity = PAUSED},
                           sizeof *stack);
        hash_add(&stacks->by_thread, hash, stack);
        VEC_PUSH(&stacks->all, stack);
    }
    return stack;
}

size_t stacks_count(const struct stacks *stacks)
{
    return stacks->all.count;
}

const struct frame_log *stacks_log(const struct stacks *stacks, size_t index)
{
    return &stacks->all.items[index]->log;
}

u64 stacks_frame_count(const struct stacks *stacks)
{
    u64 count = 0;
    VEC_EACH (stack, &stacks->all)
        count += (*stack)->now.frame_count;
    return count;
}

struct thread_progress *stack_progress(struct stack *stack)
{
    return &stack->progress;
}

/* ---- Frames ---- */

static struct live_frame *push(struct stack *stack, const struct function *function, u64 ip,
                               struct mark entered)
{
    VEC_PUSH(&stack->frames, (struct live_frame){.function = function,
                                                 .actor = stack->actor,
                                                 .entered = entered,
                                                 .is_kernel = is_kernel_address(ip),
                                                 .is_stub = symbol_is_stub(function->symbol)});
    stack->now.frame_count++;
    return stack_top(stack);
}

struct live_frame *frames_push(struct stack *stack, const struct function *function, enum frame_kind kind,
                               u64 ip, u64 return_ip)
{
    struct live_frame *frame = push(stack, function, ip, stack->now);
    frame->kind = kind;
    frame->return_ip = return_ip;
    frame->position =
        frame_log_add(&stack->log, stack->stacks->spill, &(struct log_entry){.type = LOG_FRAME});
    return frame;
}

struct live_frame *frames_push_unseen(struct stack *stack, const struct function *function, u64 ip)
{
    struct live_frame *frame = frames_push(stack, function, FRAME_CALL, ip, 0);
    frame->flags = FRAME_NO_CALL;
    frame->entered.sample_id = 0;
    return frame;
}

static struct frame ended(const struct live_frame *frame, const struct mark *end, u8 flags)
{
    u64 elapsed_ns = end->time_ns - frame->entered.time_ns;
    return (struct frame){.descendants = end->frame_count - frame->entered.frame_count - 1,
                          .call_id = frame->entered.sample_id,
                          .return_id = end->sample_id,
                          .call_ns = frame->entered.time_ns,
                          .elapsed_ns = elapsed_ns,
                          .children_ns = frame->children_ns,
                          .off_cpu_ns = end->off_cpu_ns - frame->entered.off_cpu_ns,
                          .interrupt_ns = frame->interrupt_ns,
                          .tally = tally_since(end->tally, frame->entered.tally),
                          .function = frame->function->index,
                          .kind = frame->kind,
                          .flags = frame->flags | flags};
}

/* What a frame adds to the interrupt time of its ancestors. */
static u64 interrupt_share(const struct frame *frame)
{
    return frame->kind == FRAME_INTERRUPT ? frame->elapsed_ns - frame->off_cpu_ns : frame->interrupt_ns;
}

static void pop_at(struct stack *stack, const struct mark *end, u8 flags)
{
    const struct live_frame *frame = &stack->frames.items[--stack->frames.count];
    struct log_entry entry = {.type = LOG_FRAME, .actor = frame->actor, .frame = ended(frame, end, flags)};
    while (stack->setjmps.count && VEC_LAST(&stack->setjmps)->frame >= stack->frames.count)
        stack->setjmps.count--;
    if (stack_is_empty(stack)) {
        entry.type = LOG_ANCESTOR;
        VEC_PUSH(&stack->epoch.roots, entry);
        return;
    }
    stack_top(stack)->children_ns += entry.frame.elapsed_ns;
    stack_top(stack)->interrupt_ns += interrupt_share(&entry.frame);
    frame_log_replace(&stack->log, stack->stacks->spill, frame->position, &entry);
}

void frames_pop(struct stack *stack, u8 flags)
{
    pop_at(stack, &stack->now, flags);
}

void frames_add_paired(struct stack *stack, u64 piece_number, const struct stack_step *step)
{
    struct log_entry entry = {.type = LOG_PAIRED, .actor = stack->actor};
    entry.piece = piece_number;
    entry.first = step->first;
    entry.count = step->count;
    frame_log_add(&stack->log, stack->stacks->spill, &entry);
    stack_top(stack)->children_ns += step->elapsed_ns;
    stack->now.frame_count += step->count;
}

/* ---- Epochs ---- */

void frames_add_root(struct stack *stack, const struct function *function, u64 ip)
{
    struct live_frame *root = push(stack, function, ip, stack->epoch.began);
    root->flags = FRAME_NO_CALL;
    if (stack->epoch.roots.count) {
        const struct frame *child = &VEC_LAST(&stack->epoch.roots)->frame;
        root->actor = VEC_LAST(&stack->epoch.roots)->actor; /* an exec may have renamed the process since */
        root->children_ns = child->elapsed_ns;
        root->interrupt_ns = interrupt_share(child);
    }
}

void frames_begin_epoch(struct stack *stack, const struct function *function, u64 ip)
{
    struct epoch *epoch = &stack->epoch;
    epoch->position =
        frame_log_add(&stack->log, stack->stacks->spill, &(struct log_entry){.type = LOG_ANCESTORS});
    epoch->began = stack->now;
    epoch->began.sample_id = 0;
    frames_add_root(stack, function, ip);
}

/* `end` is `now` or the gap. */
static void end_epoch_at(struct stack *stack, struct mark end)
{
    struct epoch *epoch = &stack->epoch;
    while (!stack_is_empty(stack))
        pop_at(stack, &end, FRAME_NO_RETURN);
    if (!epoch->roots.count)
        return;
    const struct saved_frame *root = saved_root(epoch);
    for (const struct saved_frame *saved = root ? root->caller : NULL; saved; saved = saved->caller) {
        frames_add_root(stack, saved->function, 0);
        stack_top(stack)->kind = (u8)saved->kind;
        end.frame_count++;
        pop_at(stack, &end, FRAME_NO_RETURN);
    }

    struct log_entry list = {.type = LOG_ANCESTORS};
    list.first = frame_log_size(&stack->log);
    list.count = epoch->roots.count;
    frame_log_replace(&stack->log, stack->stacks->spill, epoch->position, &list);
    VEC_EACH (entry, &epoch->roots)
        frame_log_add(&stack->log, stack->stacks->spill, entry);
    stack->loose_ns += VEC_LAST(&epoch->roots)->frame.elapsed_ns;
    stack->loose_interrupt_ns += interrupt_share(&VEC_LAST(&epoch->roots)->frame);
    epoch->roots.count = epoch->candidates.count = 0;
}

void frames_end_epoch(struct stack *stack)
{
    end_epoch_at(stack, stack->now);
}

static void swap_epochs(struct stack *stack)
{
    struct epoch other = stack->doubted_epoch;
    stack->doubted_epoch = stack->epoch;
    stack->epoch = other;
}

void frames_go_on_in(struct stack *stack, size_t index)
{
    if (index >= stack->floor) {
        while (stack->frames.count > index + 1)
            frames_pop(stack, FRAME_NO_RETURN);
        return;
    }
    frames_end_epoch(stack);
    swap_epochs(stack);
    stack->floor = 0;
    while (stack->frames.count > index + 1)
        pop_at(stack, &stack->gap, FRAME_NO_RETURN);
    stack_top(stack)->children_ns += stack->loose_ns;
    stack_top(stack)->interrupt_ns += stack->loose_interrupt_ns;
}

static void forget_place(struct stack *stack)
{
    stack->now.sample_id = 0;
    stack->doubts_resume = false;
    stack->resume_ip = 0;
}

void stack_doubt(struct stack *stack)
{
    forget_place(stack);
    stack->is_lost = true;
    if (stack->floor || stack_is_empty(stack)) {
        frames_end_epoch(stack);
        return;
    }
    swap_epochs(stack);
    stack->floor = stack->frames.count;
    stack->gap = stack->now;
    stack->loose_ns = stack->loose_interrupt_ns = 0;
}

void stack_cut(struct stack *stack)
{
    forget_place(stack);
    frames_end_epoch(stack);
    if (stack->floor) {
        swap_epochs(stack);
        stack->floor = 0;
        end_epoch_at(stack, stack->gap);
    }
}

void stacks_cut_all(struct stacks *stacks)
{
    VEC_EACH (stack, &stacks->all)
        stack_cut(*stack);
}

void stack_call_chain(const struct stack *stack, size_t most, struct trace_output *output)
{
    for (size_t i = stack->frames.count; i > stack->floor && most; i--, most--)
        VEC_PUSH(&output->callers, stack->frames.items[i - 1].function);
}
