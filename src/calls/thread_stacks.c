#include "calls/thread_stacks.h"

#include "base/sorted.h"
#include "calls/rules.h"

void thread_stacks_init(struct thread_stacks *stacks, const struct setup *setup, struct spill *spill,
                        struct pool *pool)
{
    *stacks = (struct thread_stacks){
        .setup = setup,
        .common = {.log_pages = {.spill = spill, .pool = pool, .page_size = LOG_PAGE_SIZE},
                   .grafts.setup = setup->selection->zoom ? setup : NULL,
                   .has_filters = setup->trace->filters.count,
                   .follows_inlines = setup->selection->follows_inlines,
                   .has_pauses = setup->trace->has_pauses}};
    stack_common_add_placeholders(&stacks->common, setup->graph);
}

void thread_stacks_free(struct thread_stacks *stacks)
{
    spill_pages_free(&stacks->common.log_pages);
    VEC_EACH (thread, &stacks->all) {
        stack_free(&(*thread)->stack);
        VEC_FREE(&(*thread)->missed_turns);
    }
    grafts_free(&stacks->common.grafts);
    saved_stacks_free(&stacks->common.saved);
    VEC_FREE(&stacks->all);
    hash_free(&stacks->by_thread);
    arena_free(&stacks->arena);
}

struct thread_stack *thread_stacks_get(struct thread_stacks *stacks, struct thread *thread)
{
    uintptr_t key = (uintptr_t)thread;
    u64 hash = hash_bytes(&key, sizeof key);
    struct thread_stack *found = hash_find_prefixed(&stacks->by_thread, hash, &key, sizeof key);
    if (!found) {
        found = arena_alloc(&stacks->arena, sizeof *found);
        *found = (struct thread_stack){
            .thread = thread,
            .index = stacks->all.count,
            .stack = {.common = &stacks->common, .process = thread->process, .number = stacks->all.count}};
        hash_add(&stacks->by_thread, hash, found);
        VEC_PUSH(&stacks->all, found);
    }
    return found;
}

void thread_stacks_end_all(struct thread_stacks *stacks)
{
    VEC_EACH (thread, &stacks->all)
        stack_end_all(&(*thread)->stack);
}

u64 thread_stacks_frame_count(const struct thread_stacks *stacks)
{
    u64 count = 0;
    VEC_EACH (thread, &stacks->all)
        count += (*thread)->stack.now.frame_count;
    return count;
}

/* ---- What the side-band adds ---- */

void thread_stacks_miss_turns(struct thread_stacks *stacks, i32 cpu, u64 from, u64 until)
{
    struct timeline *timeline = stacks->setup->timeline;
    if (cpu < 0 || !stacks->setup->moment_is_time)
        return;
    size_t count = 0;
    const struct turn *turns = timeline_turns(timeline, timeline_host(timeline), cpu, &count);
    for (size_t at = COUNT_UP_TO(turns, count, earliest, from); at < count && turns[at].earliest <= until;
         at++)
        if (turns[at].thread)
            heap_push(&thread_stacks_get(stacks, turns[at].thread)->missed_turns,
                      (struct heap_entry){.key = turns[at].earliest});
}

/* Gives each process that the thread has forked by then a copy of its stack. */
static void note_forks(struct thread_stacks *stacks, struct thread_stack *parent, u64 order)
{
    size_t count;
    struct thread *const *children = timeline_children(parent->thread, &count);
    for (; parent->forks_seen < count && children[parent->forks_seen]->forked_at <= order;
         parent->forks_seen++)
        thread_stacks_get(stacks, children[parent->forks_seen])->stack.inherited = stack_save(&parent->stack);
}

/* The thread is seen again, or for the first time. */
static void wake(struct thread_stacks *stacks, struct thread_stack *thread, const struct placed_step *placed)
{
    struct stack *stack = &thread->stack;
    /* In a turn that was missed since its last sample, any frame may have ended. */
    for (heap *missed = &thread->missed_turns; missed->count && missed->items[0].key <= placed->order;
         heap_pop(missed))
        if (missed->items[0].key >= stack->now.order)
            stack_end_all(stack);
    bool is_first_time = !stack->comm_thread;
    /* A child may run before its parent's next step. */
    if (is_first_time && thread->thread->parent && stacks->setup->moment_is_time)
        note_forks(stacks, thread_stacks_get(stacks, thread->thread->parent), placed->order);
    if (is_first_time)
        stack->last_exec = placed->last_exec;
    else if (thread->activity == THREAD_SWITCHED_OUT)
        stack->now.off_cpu_ns += placed->time_ns - stack->now.time_ns;
    else if (stacks->setup->shows_time)
        stack->now.off_cpu_ns += timeline_off_cpu_ns(thread->thread, stack->now.time_ns, placed->time_ns);
}

static void note_activity(struct thread_stack *thread, const struct placed_step *placed)
{
    const struct edge *edge = placed->step->edge;
    bool is_pause = placed->step->kind == STEP_PAUSE;
    bool leaves_guest = edge->key.type & BRANCH_VM_EXIT && edge->key.ip;
    if ((is_pause && edge_enters_switch_to(edge)) || leaves_guest)
        thread->activity = THREAD_SWITCHED_OUT;
    else
        thread->activity = is_pause || edge->effect == EFFECT_END ? THREAD_PAUSED : THREAD_RUNNING;
}

/* ---- Steps ---- */

/* Brings the stack to the time of the step. */
static void catch_up(struct thread_stacks *stacks, struct thread_stack *thread,
                     const struct placed_step *placed)
{
    struct stack *stack = &thread->stack;
    if (UNLIKELY(placed->time_ns < stack->now.time_ns)) {
        /* The side-band has put the thread on two CPUs at once. */
        stack_end_all(stack);
        stack->now.time_ns = placed->time_ns;
    }
    if (placed->step->kind == STEP_SAMPLE && stacks->setup->moment_is_time)
        note_forks(stacks, thread, placed->order);
    if (placed->step->kind == STEP_SAMPLE && thread->activity != THREAD_RUNNING)
        wake(stacks, thread, placed);
    stack->comm_thread = placed->comm_thread;
    stack->now.sample_id = 0;
    stack->now.time_ns = placed->time_ns;
    stack->now.order = placed->order;
}

bool thread_stacks_take(struct thread_stacks *stacks, struct thread_stack *thread,
                        const struct placed_step *placed)
{
    const struct stack_step *step = placed->step;
    const struct edge *edge = placed->step->edge;
    struct stack *stack = &thread->stack;
    catch_up(stacks, thread, placed);
    /* Pairing takes it that there is a frame around its own, which is so unless all have just been ended. */
    if (UNLIKELY(stack_is_empty(stack)) && step->kind < STEP_SAMPLE)
        pick_up(stack, edge->function, edge->key.ip, placed->last_exec);

    if (step->kind == STEP_PAIRED) {
        stack_add_paired(stack, placed->piece_number, step->paired.first, step->paired.count,
                         step->paired.elapsed_ns);
        return true;
    }
    if (step->kind == STEP_SUMS) {
        stack_add_sums(stack, placed->piece_number, step->paired.first, step->paired.count);
        return true;
    }
    if (step->kind == STEP_SAMPLE && edge->effect != EFFECT_NOT_A_BRANCH) {
        /* Over a pause, the time between two samples is not that of the code between them. */
        bool has_run_on = thread->activity == THREAD_RUNNING;
        rules_follow(stack, &(struct branch_sample){.edge = edge,
                                                    .elapsed_ns = has_run_on ? step->elapsed_ns : 0,
                                                    .id = placed->sample_id,
                                                    .tally = placed->tally,
                                                    .last_exec = placed->last_exec});
    } else {
        stack->now.sample_id = placed->sample_id;
        tally_add(&stack->now.tally, placed->tally);
    }
    if (step->kind == STEP_OPEN) {
        const struct function *function = graph_function_by_index(stacks->setup->graph, step->open.function);
        stack_push(stack, function, step->open.kind, edge->key.to_ip, 0)->head = step->open;
    }
    if (step->kind != STEP_CHAIN)
        note_activity(thread, placed);
    if (LIKELY(stack->frames.count + stack->tree.roots.count <= DEEPEST_STACK))
        return true;
    stack_end_all(stack);
    return false;
}
