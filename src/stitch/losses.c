#include "stitch/losses.h"

#include "perfdata/recording.h"

void losses_free(struct losses *losses)
{
    hash_free(&losses->known_holes);
    arena_free(&losses->arena);
}

/* There can be millions of holes, so a hole's cause is found by its pointers, without making its message. */
struct known_hole {
    const char *text;
    const struct image *image;
    u64 kind;
    struct cause *cause;
};

static struct cause *describe(struct losses *losses, const struct hole *hole)
{
    const struct image *image = hole->image;
    if (!hole->cause)
        return ids_add_cause(losses->ids, hole->kind, image->problem_text, image->remedy);
    char *message = mem_printf("%s: %s", image ? image->long_name : recording_name(losses->setup->recording),
                               hole->cause);
    const char *remedy = image && hole->kind == PROBLEM_MISMATCH ? image->mismatch_remedy : hole->remedy;
    struct cause *cause = ids_add_cause(losses->ids, hole->kind, message, remedy);
    free(message);
    return cause;
}

static struct cause *cause_of(struct losses *losses, const struct hole *hole)
{
    struct known_hole key = {.text = hole->cause, .image = hole->image, .kind = hole->kind};
    struct known_hole *known = hash_intern(&losses->known_holes, &losses->arena, &key, sizeof key,
                                           offsetof(struct known_hole, cause), NULL);
    if (!known->cause)
        known->cause = describe(losses, hole);
    return known->cause;
}

static void add_row(struct sample_batch *batch, struct cause *cause, struct error_row row)
{
    row.cause = cause;
    cause->count += row.count;
    VEC_PUSH(&batch->errors, row);
}

/* Then the trace itself is whole, and only cannot be followed. */
static bool is_about_code(enum problem_kind kind)
{
    return kind == PROBLEM_MISSING_CODE || kind == PROBLEM_WRONG_CODE;
}

/* When the trace is next known to be whole. */
static u64 end_of_hole(const struct piece_slot *slot, const struct paired_run *run)
{
    return run < VEC_LAST(&slot->paired.runs) ? run[1].order : slot->piece->latest;
}

static void tell_stacks(struct losses *losses, const struct piece_slot *slot, const struct paired_run *run,
                        const struct hole *hole)
{
    struct stack *stack = &slot->owners.items[run->owner].stack->stack;
    /* Only if every way back from the missing code shows in the trace can a frame be seen to have lasted. */
    bool shows_way_back = losses->setup->trace->no_return_compression || is_kernel_address(hole->ip);
    if (!is_about_code(hole->kind) || !shows_way_back)
        stack_end_all(stack);
    stack_doubt(stack);
    /* Other threads may have had the CPU while its trace was lost. */
    if (!is_about_code(hole->kind))
        thread_stacks_miss_turns(losses->stacks, slot_owner(slot, run->owner)->cpu, run->order,
                                 end_of_hole(slot, run));
}

void losses_add_hole(struct losses *losses, const struct piece_slot *slot, const struct paired_run *run,
                     struct thread_progress *thread, struct sample_batch *batch)
{
    const struct hole *hole = &slot->paired.decoded.output.holes.items[run->hole - 1];
    const struct owner *owner = slot_owner(slot, run->owner);
    if (!hole->is_note)
        tell_stacks(losses, slot, run, hole);
    if (run->is_dropped)
        return;
    /*
     * Most notes are given once. Missing code is one hole until the thread has a sample, over any number of
     * pieces.
     */
    struct cause *cause = cause_of(losses, hole);
    if (hole->is_note ? cause->count && !hole->is_local
                      : is_about_code(hole->kind) && thread->open_hole == cause)
        return;
    thread->open_hole = hole->is_local ? thread->open_hole : cause;
    add_row(batch, cause,
            (struct error_row){
                .time_ns = run->time_ns,
                .sample_id = thread->last_sample_id,
                .ip = hole->ip,
                .count = 1,
                .file_offset = is_about_code(hole->kind) ? 0 : piece_file_offset(slot->piece, hole->offset),
                .cpu = owner->cpu,
                .thread_id = ids_of_thread(losses->ids, owner->thread),
                .dso_id = ids_add_image(losses->ids, hole->image, owner->thread->machine)});
}

void losses_add_stack_limit(struct losses *losses, const struct owner *owner,
                            const struct placed_step *placed, struct sample_batch *batch)
{
    char *message = mem_printf("%s: a call stack is more than %d frames deep, and is cut off there",
                               recording_name(losses->setup->recording), DEEPEST_STACK);
    add_row(batch, ids_add_cause(losses->ids, PROBLEM_STACK_LIMIT, message, NULL),
            (struct error_row){.time_ns = placed->time_ns,
                               .sample_id = placed->sample_id,
                               .ip = placed->step->edge->key.ip,
                               .count = 1,
                               .cpu = owner->cpu,
                               .thread_id = ids_of_thread(losses->ids, owner->thread)});
    free(message);
}

void losses_add_problems(struct losses *losses, const problem_list *problems, struct sample_batch *batch)
{
    struct timeline *timeline = losses->setup->timeline;
    VEC_EACH (problem, problems) {
        if (problem->time_ns && !setup_selects_time(losses->setup, problem->time_ns, problem->time_ns))
            continue;
        struct thread *thread = problem->tid < 0
                                    ? NULL
                                    : timeline_thread(timeline, timeline_host(timeline), problem->pid,
                                                      problem->tid, problem->cpu, problem->time_ns);
        add_row(batch, ids_add_cause(losses->ids, problem->kind, problem->message, problem->remedy),
                (struct error_row){.time_ns = problem->time_ns,
                                   .ip = problem->ip,
                                   .count = problem->count,
                                   .cpu = problem->cpu,
                                   .thread_id = ids_add_thread(losses->ids, thread)});
    }
}
