/* Turning holes and problems into rows of `errors`, and telling the stacks that they affect. */
#include "stitch/state.h"

#include "base/sorted.h"
#include "perfdata/recording.h"

/* Finds a hole's cause without formatting its message. */
struct known_hole {
    const char *text;
    const struct image *image;
    u64 kind;
    struct cause *cause;
};

static struct cause *describe(struct flow *flow, const struct hole *hole)
{
    const struct image *image = hole->image;
    char *message =
        !hole->cause ? mem_strdup(image->problem_text)
                     : mem_printf("%s: %s", image ? image->long_name : recording_name(flow->setup.recording),
                                  hole->cause);
    struct cause *cause =
        catalog_cause(&flow->catalog, hole->kind, message, hole->cause ? NULL : image->remedy);
    free(message);
    return cause;
}

static struct cause *cause_of(struct flow *flow, const struct hole *hole)
{
    struct known_hole key = {hole->cause, hole->image, hole->kind, NULL};
    struct known_hole *known = hash_intern(&flow->hole_causes, &flow->catalog.arena, &key, sizeof key,
                                           offsetof(struct known_hole, cause), NULL);
    if (!known->cause)
        known->cause = describe(flow, hole);
    return known->cause;
}

static void add_row(struct flow_batch *batch, struct cause *cause, struct error_row row)
{
    row.cause = cause;
    cause->count += row.count;
    VEC_PUSH(&batch->errors, row);
}

void losses_miss_turns(struct flow *flow, i32 cpu, u64 from, u64 until)
{
    struct timeline *timeline = flow->setup.timeline;
    size_t count = 0;
    const struct turn *turns = cpu >= 0 && flow->setup.moment_is_time
                                   ? timeline_turns(timeline, timeline_host(timeline), cpu, &count)
                                   : NULL;
    for (size_t at = COUNT_UP_TO(turns, count, earliest, from); at < count && turns[at].earliest <= until;
         at++)
        if (turns[at].thread)
            stack_miss_turn(stacks_get(flow->stacks, turns[at].thread), turns[at].earliest);
}

static bool is_about_code(enum problem_kind kind)
{
    return kind == PROBLEM_MISSING_CODE || kind == PROBLEM_WRONG_CODE;
}

/* When the trace is next known to be whole. */
static u64 end_of_hole(const struct piece *piece, const struct span *span)
{
    return span < VEC_LAST(&piece->spans) ? span[1].order : piece->cut->ceiling;
}

static void tell_stacks(struct flow *flow, struct piece *piece, const struct span *span,
                        const struct hole *hole)
{
    const struct owner *owner = &piece->owners.items[span->owner];
    /* Only if every way back from the missing code shows in the trace can a frame be seen to have lasted. */
    bool shows_way_back = flow->setup.pt.no_return_compression || is_kernel_address(hole->ip);
    if (is_about_code(hole->kind) && shows_way_back) {
        stack_doubt(owner->stack);
    } else {
        stack_cut(owner->stack);
        stack_doubt(owner->stack);
    }
    if (!is_about_code(hole->kind))
        losses_miss_turns(flow, owner->cpu, span->order, end_of_hole(piece, span));
}

void losses_add_hole(struct flow *flow, struct piece *piece, const struct span *span,
                     struct flow_batch *batch)
{
    const struct hole *hole = &piece->output.holes.items[span->hole - 1];
    const struct owner *owner = &piece->owners.items[span->owner];
    if (!hole->is_note)
        tell_stacks(flow, piece, span, hole);
    if (span->is_dropped)
        return;
    struct thread_progress *progress = stack_progress(owner->stack);
    struct cause *cause = cause_of(flow, hole);
    if (hole->is_note ? cause->count : is_about_code(hole->kind) && progress->open_hole == cause)
        return;
    progress->open_hole = cause;
    add_row(batch, cause,
            (struct error_row){.time_ns = span->time_ns,
                               .sample_id = progress->last_sample_id,
                               .ip = hole->ip,
                               .count = 1,
                               .file_offset =
                                   is_about_code(hole->kind) ? 0 : piece_file_offset(piece, hole->offset),
                               .cpu = owner->cpu,
                               .thread_id = owner->thread->row_id,
                               .dso_id = catalog_image(&flow->catalog, hole->image, owner->thread->machine)});
}

void losses_add_stack_limit(struct flow *flow, const struct owner *owner, const struct stack_input *input,
                            struct flow_batch *batch)
{
    char *message = mem_printf("%s: a call stack is more than %d frames deep, and is cut off there",
                               recording_name(flow->setup.recording), DEEPEST_STACK);
    add_row(batch, catalog_cause(&flow->catalog, PROBLEM_STACK_LIMIT, message, NULL),
            (struct error_row){.time_ns = input->time_ns,
                               .sample_id = input->sample_id,
                               .ip = input->edge->key.ip,
                               .count = 1,
                               .cpu = owner->cpu,
                               .thread_id = owner->thread->row_id});
    free(message);
}

void losses_add_problems(struct flow *flow, const problem_list *problems, struct flow_batch *batch)
{
    struct timeline *timeline = flow->setup.timeline;
    VEC_EACH (problem, problems) {
        if (problem->time_ns && !setup_selects_time(&flow->setup, problem->time_ns, problem->time_ns))
            continue;
        struct thread *thread = problem->tid < 0
                                    ? NULL
                                    : timeline_thread(timeline, timeline_host(timeline), problem->pid,
                                                      problem->tid, problem->cpu, problem->time_ns);
        add_row(batch, catalog_cause(&flow->catalog, problem->kind, problem->message, NULL),
                (struct error_row){.time_ns = problem->time_ns,
                                   .ip = problem->ip,
                                   .count = problem->count,
                                   .cpu = problem->cpu,
                                   .thread_id = catalog_thread(&flow->catalog, thread)});
    }
}
