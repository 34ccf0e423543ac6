/* What each kind of branch does to a thread's stack. With no stack pointer, these are inferences. */
#include "calls/stack_state.h"

enum { SYSCALL_LENGTH = 2, LINUX_SYSCALL_VECTOR = 0x80 };

/* ---- Ordinary control flow ---- */

static bool surely_enters(const struct edge *edge)
{
    return edge->to_entry && edge->to_symbol && edge->to_symbol->role != SYMBOL_UNNAMED;
}

static void tail_call(struct stack *stack, const struct function *function, u64 ip)
{
    u64 return_ip = stack_top(stack)->return_ip;
    if (stack_top(stack)->kind == FRAME_JUMP)
        frames_pop(stack, 0);
    frames_push(stack, function, FRAME_JUMP, ip, return_ip);
}

/* The frame returns, and with it a tail call that it made. */
static void return_from(struct stack *stack, size_t index, u8 flags)
{
    bool has_tail =
        index + 2 == stack->frames.count && stack_top(stack)->kind == FRAME_JUMP && index >= stack->floor;
    if (has_tail)
        frames_pop(stack, flags);
    frames_go_on_in(stack, index);
    frames_pop(stack, flags);
}

/* The root has ended, and execution goes on in its caller. */
static void find_caller(struct stack *stack, const struct edge *edge)
{
    u64 ip = edge->key.to_ip;
    size_t index = search_returning_to(stack, ip, false);
    if (index != NO_FRAME) {
        return_from(stack, index, FRAME_NO_RETURN);
    } else if (!edge->to_entry && (index = search_running(stack, edge->to_function, false)) != NO_FRAME) {
        frames_go_on_in(stack, index);
    } else {
        saved_narrow(&stack->epoch, ip);
        frames_add_root(stack, edge->to_function, ip);
        if (stack->inherited && !is_kernel_address(ip))
            saved_inherit(stack, ip);
    }
}

static void start_over(struct stack *stack, const struct edge *edge)
{
    stack_doubt(stack);
    stack->is_lost = false;
    frames_begin_epoch(stack, edge->to_function, edge->key.to_ip);
}

/* Execution is in the middle of a function, and no rule says how it got there. */
static void find_place(struct stack *stack, const struct edge *edge)
{
    size_t index = search_running(stack, edge->to_function, false);
    if (index != NO_FRAME)
        frames_go_on_in(stack, index);
    else
        start_over(stack, edge);
}

static void change_stack(struct stack *stack, const struct edge *edge)
{
    /* With no coroutine about, it is longjmp or an exception, to a frame from before the trace began. */
    if (edge->step != STEP_RETURN && !edge->to_entry && !saved_has_any(stack)) {
        frames_go_on_in(stack, stack->floor);
        frames_pop(stack, FRAME_NO_RETURN);
        stack->epoch.candidates.count = 0;
        find_caller(stack, edge);
    } else {
        saved_switch(stack, edge);
    }
}

/* Whether the target shows which frame goes on, on this stack or another. Surer signs come first. */
static bool finds_frame(struct stack *stack, const struct edge *edge, bool moved)
{
    size_t index = search_unwound_to(stack, edge, moved);
    if (index == NO_FRAME && moved && saved_waits_for(stack, edge)) {
        saved_switch(stack, edge);
        return true;
    }
    size_t returning = index == NO_FRAME ? search_returning_to(stack, edge->key.to_ip, moved) : NO_FRAME;
    if (returning != NO_FRAME) {
        bool is_seen = edge->step == STEP_RETURN || returning + 2 >= stack->frames.count;
        return_from(stack, returning, is_seen ? 0 : FRAME_NO_RETURN);
        return true;
    }
    if (index == NO_FRAME && !surely_enters(edge))
        index = search_running(stack, edge->to_function, moved);
    if (index != NO_FRAME)
        frames_go_on_in(stack, index);
    return index != NO_FRAME;
}

/* An indirect jump or a return that does not go where the innermost frame would. */
static void stray(struct stack *stack, const struct edge *edge)
{
    bool moved = stack_top(stack)->moved_stack;
    stack_top(stack)->moved_stack = false;
    if (finds_frame(stack, edge, moved))
        return;
    if (moved)
        change_stack(stack, edge);
    else if (surely_enters(edge) || edge->step != STEP_RETURN)
        tail_call(stack, edge->to_function, edge->key.to_ip);
    else
        start_over(stack, edge);
}

static bool is_indirect(const struct edge *edge)
{
    return edge->step != STEP_JUMP || !edge->key.block || edge->key.block->end >= X86_RETURN;
}

static void on_jump(struct stack *stack, const struct edge *edge)
{
    if (stack_top(stack)->is_binder && stack_top(stack)[-1].is_stub)
        frames_pop(stack, 0);
    struct live_frame *top = stack_top(stack);
    const struct symbol *target = edge->to_function->symbol;
    bool is_usual = top->is_binder || (edge->to_entry && !top->moved_stack);
    bool may_go_back = !is_usual && !top->moved_stack;
    if (top->is_stub) {
        top->function = edge->to_function;
        top->is_stub = edge->to_stub;
    } else if (may_go_back && top->function->symbol == target) {
        return; /* a jump table behind a retpoline, or back from code that it had run on into */
    } else if (may_go_back && top->kind == FRAME_JUMP && top[-1].function->symbol == target) {
        frames_pop(stack, 0); /* back from a cold part that has no name to show whose it is */
    } else if (!is_usual && is_indirect(edge)) {
        stray(stack, edge);
    } else {
        tail_call(stack, edge->to_function, edge->key.to_ip);
    }
}

static void on_enter_binder(struct stack *stack, const struct edge *edge)
{
    tail_call(stack, edge->to_function, edge->key.to_ip);
    stack_top(stack)->is_binder = true;
}

static void on_return(struct stack *stack, const struct edge *edge)
{
    const struct live_frame *top = stack_top(stack);
    size_t index = stack->frames.count - 1 - (top->kind == FRAME_JUMP);
    const struct live_frame *called = &stack->frames.items[index];
    u64 ip = edge->key.to_ip, return_ip = called->return_ip;
    if ((top->is_stub || top->is_binder) && return_ip != ip && edge->to_entry) {
        on_jump(stack, edge);
    } else if (top->moved_stack || (return_ip && return_ip != ip && called->kind != FRAME_SIGNAL)) {
        stray(stack, edge);
    } else {
        stack->resume_ip = called->kind == FRAME_SIGNAL ? return_ip : stack->resume_ip;
        return_from(stack, index, 0);
    }
}

static void on_call(struct stack *stack, const struct edge *edge)
{
    if (edge->to_symbol && edge->to_symbol->is_setjmp) {
        struct setjmp_mark mark = {stack->frames.count - 1, edge->return_ip};
        size_t at = stack->setjmps.count;
        while (at && stack->setjmps.items[at - 1].frame == mark.frame &&
               stack->setjmps.items[at - 1].ip != mark.ip)
            at--;
        if (!at || stack->setjmps.items[at - 1].frame != mark.frame)
            VEC_PUSH(&stack->setjmps, mark);
    }
    frames_push(stack, edge->to_function, FRAME_CALL, edge->key.to_ip, edge->return_ip);
}

/* ---- The kernel, guests, and time that is not traced ---- */

static enum frame_kind kind_of_entry(const struct edge *edge)
{
    const struct block *block = edge->key.block;
    bool is_int_80 = block && block->end == X86_INTERRUPT && block->vector == LINUX_SYSCALL_VECTOR &&
                     edge->key.ip == block->last;
    if (edge->key.type & BRANCH_VM_ENTRY)
        return FRAME_VM;
    return edge->key.type & BRANCH_SYSTEM || is_int_80 ? FRAME_SYSCALL : FRAME_INTERRUPT;
}

static struct live_frame *push_entry(struct stack *stack, const struct edge *edge, enum frame_kind kind,
                                     bool is_gap)
{
    u64 return_ip = kind == FRAME_SYSCALL && edge->key.block ? edge->key.block->next : edge->return_ip;
    if (kind == FRAME_SYSCALL && stack->resume_ip) {
        return_ip = stack->resume_ip; /* it is sigreturn */
        stack->resume_ip = 0;
    }
    const struct function *function = is_gap ? stack->stacks->gap_functions[kind] : edge->to_function;
    struct live_frame *frame =
        frames_push(stack, function, kind, is_gap ? edge->key.ip : edge->key.to_ip, return_ip);
    frame->is_gap = is_gap;
    return frame;
}

static bool is_in_top_function(const struct stack *stack, const struct edge *edge)
{
    return stack_top(stack)->function->symbol == edge->to_function->symbol;
}

/* An exec ends the program's frames only once the kernel has returned from it. */
static bool notices_exec(struct stack *stack, const struct owner *owner, u64 ip)
{
    if (owner->last_exec == stack->last_exec || is_kernel_address(ip))
        return false;
    stack->last_exec = owner->last_exec;
    stack->inherited = NULL;
    return true;
}

/* Back from the kernel, which should have led to `expected`. */
static void come_back(struct stack *stack, const struct edge *edge, const struct owner *owner, u64 expected)
{
    u64 ip = edge->key.to_ip;
    bool has_execed = notices_exec(stack, owner, ip);
    bool starts_program = stack_is_empty(stack) && !is_kernel_address(ip) && surely_enters(edge);
    if (ip != expected && (has_execed || starts_program || stack->stacks->setup->trace->has_pauses)) {
        stack_cut(stack);
        frames_begin_epoch(stack, edge->to_function, ip);
        return;
    }
    if (stack_is_empty(stack))
        find_caller(stack, edge);
    else if (ip == expected || ip == expected - SYSCALL_LENGTH)
        return;
    else if (edge->to_entry && !is_kernel_address(ip))
        frames_push(stack, edge->to_function, FRAME_SIGNAL, ip, expected);
    else if (edge->to_entry)
        frames_push_unseen(stack, edge->to_function, ip); /* a handler has emulated a call being patched */
    else if (!is_in_top_function(stack, edge))
        find_place(stack, edge);
}

/* Returns where the frame that ended expected to lead; 0 if its entry was not seen. */
static u64 leave_kernel(struct stack *stack, const struct edge *edge)
{
    size_t index = search_entry(stack, edge);
    if (index != NO_FRAME) {
        u64 expected = stack->frames.items[index].return_ip;
        return_from(stack, index, 0);
        return expected;
    }
    while (!stack_is_empty(stack) && stack_top(stack)->is_kernel)
        frames_pop(stack, stack->frames.count == stack->floor + 1 ? 0 : FRAME_NO_RETURN);
    return 0;
}

static void on_leave(struct stack *stack, const struct edge *edge, const struct owner *owner)
{
    u64 expected = leave_kernel(stack, edge);
    /* A trace of user space by BTS shows only the way back from the kernel. */
    bool was_unseen = !expected && !stack_is_empty(stack) && owner->last_exec == stack->last_exec;
    if (!was_unseen && (!(edge->key.type & BRANCH_VM_EXIT) || stack_is_empty(stack)))
        come_back(stack, edge, owner, expected);
}

static void end_by_return(struct stack *stack, const struct edge *edge)
{
    if (edge->key.type & (BRANCH_SYSTEM | BRANCH_INTERRUPT))
        leave_kernel(stack, edge);
    else
        return_from(stack, stack->frames.count - 1 - (stack_top(stack)->kind == FRAME_JUMP), 0);
    if (stack_is_empty(stack))
        frames_end_epoch(stack);
}

static void on_end(struct stack *stack, const struct edge *edge)
{
    u32 type = edge->key.type;
    bool has_filters = stack->stacks->setup->trace->filters.count;
    bool is_interrupt = type & BRANCH_ASYNC && (has_filters || !is_kernel_address(edge->key.ip));
    if (type & BRANCH_RETURN) {
        end_by_return(stack, edge);
    } else if (is_interrupt || type & (BRANCH_SYSTEM | BRANCH_INTERRUPT | BRANCH_VM_ENTRY)) {
        push_entry(stack, edge, kind_of_entry(edge), true);
    } else {
        /* Out of a filter's range; or the driver turned tracing off, and will turn it on elsewhere. */
        push_entry(stack, edge, FRAME_UNTRACED, true);
        stack->doubts_resume = !(type & BRANCH_CALL);
    }
}

/* The first code seen after a hole, or at all. */
static void pick_up(struct stack *stack, const struct function *function, u64 ip, const struct owner *owner)
{
    if (notices_exec(stack, owner, ip))
        stack_cut(stack);
    stack->is_lost = false;
    size_t index = search_returning_to(stack, ip, false);
    if (index != NO_FRAME) {
        return_from(stack, index, FRAME_NO_RETURN);
        return;
    }
    frames_begin_epoch(stack, function, ip);
    if (stack->inherited && !is_kernel_address(ip))
        saved_inherit(stack, ip);
}

static void on_begin(struct stack *stack, const struct edge *edge, const struct owner *owner)
{
    u64 ip = edge->key.to_ip;
    const struct live_frame *top = stack_is_empty(stack) ? NULL : stack_top(stack);
    if (top && top->is_gap && top->kind == FRAME_UNTRACED && !stack->doubts_resume && ip != top->return_ip &&
        edge->to_entry) {
        frames_push_unseen(stack, edge->to_function, ip); /* untraced code calls back */
        return;
    }
    if (top && top->is_gap) {
        u64 expected = top->return_ip;
        bool is_sure = !stack->doubts_resume && (top->kind != FRAME_UNTRACED || ip == expected),
             was_guest = top->kind == FRAME_VM;
        frames_pop(stack, 0);
        if (is_sure && !was_guest)
            come_back(stack, edge, owner, expected);
        if (is_sure)
            return;
    }
    stack_doubt(stack);
    pick_up(stack, edge->to_function, ip, owner);
}

static void on_land(struct stack *stack, const struct edge *edge)
{
    u64 ip = edge->key.to_ip, left_at = stack->resume_ip;
    size_t index;
    if (edge->key.type & BRANCH_VM_ENTRY) {
        stack->resume_ip = 0;
        if (ip - left_at <= X86_LONGEST_INSTRUCTION)
            return; /* the host may have done an instruction for the guest */
        if (edge->to_entry)
            frames_push(stack, edge->to_function, FRAME_INTERRUPT, ip, left_at);
        else
            find_place(stack, edge);
    } else if (edge->key.type & BRANCH_ABORT) {
        find_place(stack, edge);
    } else if ((index = search_returning_to(stack, ip, false)) != NO_FRAME) {
        return_from(stack, index, 0);
    } else if (region_has_code(edge->key.to_region)) {
        if (edge->to_entry)
            frames_push_unseen(stack, edge->to_function, ip);
        else
            find_place(stack, edge);
    }
}

/* ---- Steps ---- */

static void apply(struct stack *stack, const struct edge *edge, const struct owner *owner)
{
    if (edge->key.block && edge->key.block->loads_stack_pointer)
        stack_top(stack)->moved_stack = true;
    switch (edge->step) {
    case STEP_CALL:
        on_call(stack, edge);
        break;
    case STEP_RETURN:
        on_return(stack, edge);
        break;
    case STEP_JUMP:
    case STEP_LEAVE_STUB:
        on_jump(stack, edge);
        break;
    case STEP_ENTER_BINDER:
        on_enter_binder(stack, edge);
        break;
    case STEP_ENTER:
        push_entry(stack, edge, kind_of_entry(edge), edge->key.type & BRANCH_VM_ENTRY);
        break;
    case STEP_LEAVE:
        on_leave(stack, edge, owner);
        break;
    case STEP_END:
        on_end(stack, edge);
        return;
    case STEP_LAND:
        on_land(stack, edge);
        break;
    default:
        stack->resume_ip = edge->key.type & BRANCH_VM_EXIT ? edge->key.ip : stack->resume_ip;
    }
    if (stack_is_empty(stack))
        find_caller(stack, edge);
}

static u64 start_of_stretch(const struct edge *edge)
{
    const struct block *block = edge->key.block;
    while (block && block->key.previous)
        block = block->key.previous;
    return block ? block->key.start : edge->key.ip;
}

/* `now` has the sample's time, but does not count it yet. */
static void on_sample(struct stack *stack, const struct stack_input *input)
{
    const struct edge *edge = input->edge;
    bool has_source = edge->key.ip, expects_begin = !stack_is_empty(stack) && stack_top(stack)->is_gap;
    bool is_blind =
        stack->is_lost && !region_has_code(edge->key.region) && !region_has_code(edge->key.to_region);
    if (!is_blind && has_source && expects_begin)
        stack_doubt(stack);
    bool picks_up = !is_blind && stack_is_empty(stack) && edge->step != STEP_BEGIN;
    bool is_at_source = has_source && (region_has_code(edge->key.region) || !stack->is_lost);
    if (picks_up)
        pick_up(stack, is_at_source ? edge->function : edge->to_function,
                is_at_source ? start_of_stretch(edge) : edge->key.to_ip, input->owner);
    bool opens_epoch = edge->step == STEP_BEGIN && stack_is_empty(stack);
    if (opens_epoch && !is_blind)
        on_begin(stack, edge, input->owner);

    stack->now.sample_id = input->sample_id;
    tally_add(&stack->now.tally, input->tally);
    if (is_blind || opens_epoch || (picks_up && !is_at_source))
        return;
    if (edge->step == STEP_BEGIN)
        on_begin(stack, edge, input->owner);
    else
        apply(stack, edge, input->owner);
}

/* Gives each process that the thread has forked by then a copy of its stack. */
static void note_forks(struct stack *stack, u64 order)
{
    size_t count;
    struct thread *const *children = timeline_children(stack->thread, &count);
    for (; stack->forks_seen < count && children[stack->forks_seen]->forked_at <= order; stack->forks_seen++)
        stacks_get(stack->stacks, children[stack->forks_seen])->inherited = saved_copy(stack);
}

void stack_miss_turn(struct stack *stack, u64 order)
{
    heap_push(&stack->missed_turns, (struct heap_entry){.key = order});
}

/* The thread is seen again, or for the first time. */
static void wake(struct stack *stack, const struct stack_input *input)
{
    const struct flow_setup *setup = stack->stacks->setup;
    for (heap *missed = &stack->missed_turns; missed->count && missed->items[0].key <= input->order;
         heap_pop(missed))
        if (missed->items[0].key >= stack->now.order)
            stack_cut(stack);
    if (!stack->actor && stack->thread->parent && setup->moment_is_time)
        note_forks(stacks_get(stack->stacks, stack->thread->parent), input->order);
    if (!stack->actor)
        stack->last_exec = input->owner->last_exec;
    else if (stack->activity == SWITCHED_OUT)
        stack->now.off_cpu_ns += input->time_ns - stack->now.time_ns;
    else if (setup->shows_time)
        stack->now.off_cpu_ns += timeline_off_cpu_ns(stack->thread, stack->now.time_ns, input->time_ns);
}

static void note_activity(struct stack *stack, const struct stack_input *input)
{
    const struct edge *edge = input->edge;
    bool is_switch = edge->to_symbol && edge->to_symbol->role == SYMBOL_SWITCH_TO && edge->to_entry;
    if ((is_switch && input->step->kind == STACK_PAUSE) || (edge->key.type & BRANCH_VM_EXIT && edge->key.ip))
        stack->activity = SWITCHED_OUT;
    else
        stack->activity = input->step->kind == STACK_PAUSE || edge->step == STEP_END ? PAUSED : RUNNING;
}

bool stack_take(struct stack *stack, const struct stack_input *input)
{
    const struct stack_step *step = input->step;
    if (UNLIKELY(input->time_ns < stack->now.time_ns)) {
        /* The side-band has put the thread on two CPUs at once. */
        stack_cut(stack);
        stack->now.time_ns = input->time_ns;
    }
    if (step->kind == STACK_SAMPLE && stack->stacks->setup->moment_is_time)
        note_forks(stack, input->order);
    if (step->kind == STACK_SAMPLE && stack->activity != RUNNING)
        wake(stack, input);
    stack->actor = input->owner->actor;
    stack->now.sample_id = 0;
    stack->now.time_ns = input->time_ns;
    stack->now.order = input->order;
    if (UNLIKELY(stack_is_empty(stack)) && (step->kind == STACK_PAIRED || step->kind == STACK_OPEN))
        pick_up(stack, input->edge->function, input->edge->key.ip, input->owner);

    if (step->kind == STACK_PAIRED) {
        frames_add_paired(stack, input->piece_number, step);
        return true;
    }
    if (step->kind == STACK_SAMPLE && input->edge->step != STEP_NOT_A_BRANCH) {
        on_sample(stack, input);
    } else {
        stack->now.sample_id = input->sample_id;
        tally_add(&stack->now.tally, input->tally);
    }
    if (step->kind == STACK_OPEN)
        frames_push(stack, graph_function_by_index(stack->stacks->setup->graph, step->function),
                    step->is_tail_call ? FRAME_JUMP : FRAME_CALL, input->edge->key.to_ip, step->return_ip);
    note_activity(stack, input);
    if (LIKELY(stack->frames.count + stack->epoch.roots.count <= DEEPEST_STACK))
        return true;
    stack_cut(stack);
    return false;
}
