#include "plan/setup.h"

#include "perfdata/event.h"
#include "perfdata/recording.h"
#include "plan/formats.h"

#include <string.h>

static enum trace_depth depth_of(const struct setup *setup)
{
    u8 quick = setup->selection->itrace.quick;
    enum trace_depth asked = quick > 1 ? DEPTH_SYNC_POINTS : quick ? DEPTH_ADDRESSES : DEPTH_EVERY_BRANCH;
    if (setup->format)
        return setup->format->depth_for(setup->recording, asked);
    return quick ? asked : DEPTH_EVENTS; /* with no trace there are no calls to follow */
}

static u32 events_of(const struct setup *setup)
{
    const struct itrace_options *itrace = &setup->selection->itrace;
    u32 events = itrace->events ? itrace->events : ITRACE_DEFAULT;
    if (setup->selection->calls_only || setup->selection->survey.is_wanted)
        events &= ~(u32)(ITRACE_BRANCHES | ITRACE_CALLS | ITRACE_RETURNS);
    if (itrace->quick > 1 || (setup->trace->no_tnt && !itrace->events))
        events |= ITRACE_INSTRUCTIONS; /* such a decoding gives little else */
    return events;
}

static bool has_clock(const struct recording *recording)
{
    const struct trace_format *format = format_of(recording);
    return !format || format->has_clock(recording);
}

bool setup_can_select(const struct recording *recording, const struct selection *selection,
                      struct error *error)
{
    return !selection->windows.count || has_clock(recording) ||
           error_set(error, "%s: its trace has no timestamps, so --time cannot select from it",
                     recording_name(recording));
}

void setup_init(struct setup *setup, const struct recording *recording, struct timeline *timeline,
                const struct selection *selection, struct graph *graph)
{
    const struct trace_settings *trace = recording_trace_settings(recording);
    *setup = (struct setup){
        .recording = recording,
        .trace = trace,
        .timeline = timeline,
        .selection = selection,
        .graph = graph,
        .format = format_of(recording),
        .has_clock = has_clock(recording),
        .traces_kernel = !trace->event || !trace->event->exclude_kernel,
    };
    setup->shows_time = setup->has_clock && !selection->itrace.is_timeless;
    setup->moment_is_time = setup->has_clock && recording_is_timed(recording);
    setup->depth = depth_of(setup);
    setup->follows_calls = setup->depth == DEPTH_EVERY_BRANCH;
    setup->is_survey = selection->survey.is_wanted;
    setup->events = events_of(setup);
    if (graph && setup->follows_calls && selection->follows_inlines)
        graph_follow_inlines(graph, selection->inline_names.items, selection->inline_names.count);
    if (graph)
        graph_name_functions(graph, selection->survey.functions.items, selection->survey.functions.count);
    if (setup->format && setup->format->make_settings)
        setup->format_settings = setup->format->make_settings(&(struct decoder_options){
            .recording = recording, .depth = setup->depth, .guest_offsets = &setup->guest_offsets});
}

void setup_free(struct setup *setup)
{
    free(setup->format_settings);
    VEC_FREE(&setup->guest_offsets);
    VEC_FREE(&setup->windows);
    VEC_FREE(&setup->bare_samples);
}

static bool cannot_tell_threads(const struct setup *setup)
{
    size_t count;
    const struct aux_stream *streams = recording_aux_streams(setup->recording, &count);
    if (!count || streams->is_sampled || streams->cpu < 0)
        return false;
    return setup->moment_is_time ? setup->trace->switches == SWITCHES_NONE : streams->has_all_threads;
}

void setup_add_problems(const struct setup *setup, problem_list *problems)
{
    const char *name = recording_name(setup->recording);
    if (setup->trace->has_branches && setup->trace->no_tnt)
        problem_add(problems, PROBLEM_UNSUPPORTED,
                    "%s: it was recorded with notnt, so only the addresses that packets give are stored, and "
                    "no calls",
                    name);
    if (cannot_tell_threads(setup))
        problem_add(problems, PROBLEM_DOUBTFUL_THREAD,
                    "%s: its trace follows CPUs from thread to thread, but it has no %s to tell them apart",
                    name, setup->moment_is_time ? "context switches" : "timestamps");
    if (setup->trace->has_pauses)
        problem_add(problems, PROBLEM_TRACE_STOP,
                    "%s: other events pause and resume its trace, which lacks what ran in between", name);
}

/* ---- What is selected ---- */

size_t setup_window_at(const struct setup *setup, u64 order)
{
    size_t at = 0;
    while (at < setup->windows.count && setup->windows.items[at].to < order)
        at++;
    return at;
}

bool setup_selects_time(const struct setup *setup, u64 from, u64 to)
{
    size_t at = setup_window_at(setup, from);
    return !setup->windows.count || (at < setup->windows.count && setup->windows.items[at].from <= to);
}

u64 setup_same_selection_until(const struct setup *setup, u64 order)
{
    size_t at = setup_window_at(setup, order);
    if (at == setup->windows.count)
        return UINT64_MAX;
    const struct time_window *window = &setup->windows.items[at];
    return order < window->from ? window->from - 1 : window->to;
}

/* An empty list allows everything. */
static bool allows(const i32 *list, size_t count, i32 value)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == value)
            return true;
    return !count;
}

bool setup_selects_cpu(const struct setup *setup, i32 cpu)
{
    return allows(setup->selection->cpus.items, setup->selection->cpus.count, cpu);
}

bool setup_selects_thread(const struct setup *setup, const struct thread *thread, const struct comm *comm,
                          const struct comm *command)
{
    const struct selection *selection = setup->selection;
    if (!allows(selection->pids.items, selection->pids.count, thread->pid) ||
        !allows(selection->tids.items, selection->tids.count, thread->tid))
        return false;
    VEC_EACH (name, &selection->comms)
        if ((comm && strcmp(*name, comm->name) == 0) || (command && strcmp(*name, command->name) == 0))
            return true;
    return !selection->comms.count;
}

/* The end of tracing counts as a call and its beginning as a return, so that the two stay balanced. */
static bool selects_branch(u32 events, u32 type)
{
    if (!(events & (ITRACE_CALLS | ITRACE_RETURNS)))
        return events & ITRACE_BRANCHES;
    return (events & ITRACE_CALLS && type & (BRANCH_CALL | BRANCH_ASYNC | BRANCH_END)) ||
           (events & ITRACE_RETURNS && type & (BRANCH_RETURN | BRANCH_BEGIN));
}

bool setup_selects_edge(const struct setup *setup, const struct edge *edge)
{
    switch (edge->key.event) {
    case EVENT_BRANCHES:
        return selects_branch(setup->events, edge->key.type);
    case EVENT_INSTRUCTIONS:
        return setup->events & ITRACE_INSTRUCTIONS;
    case EVENT_TRANSACTIONS:
        return setup->events & ITRACE_TRANSACTIONS;
    case EVENT_PTWRITE:
        return setup->events & ITRACE_PTWRITE;
    case EVENT_EVT:
    case EVENT_IFLAG:
        return setup->events & ITRACE_INTERRUPTS;
    default:
        return setup->events & (edge->key.event >= EVENT_FIRST_RECORDED ? ITRACE_PEBS : ITRACE_POWER);
    }
}

bool setup_wants_history(const struct setup *setup, const struct edge *edge)
{
    const struct itrace_options *itrace = &setup->selection->itrace;
    return (edge->key.event == EVENT_INSTRUCTIONS || edge->key.event == EVENT_TRANSACTIONS) &&
           (itrace->call_chain_size || itrace->branch_stack_size) && setup_selects_edge(setup, edge);
}

bool setup_wants_stack(const struct setup *setup, const struct edge *edge)
{
    return setup_wants_history(setup, edge) || (edge->key.event >= EVENT_FIRST_RECORDED &&
                                                setup->follows_calls && setup_selects_edge(setup, edge));
}

bool setup_can_place_samples(const struct setup *setup)
{
    return setup->format && setup->follows_calls && setup->moment_is_time;
}
