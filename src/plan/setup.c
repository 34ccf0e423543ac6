#include "plan/setup.h"

#include "perfdata/clock.h"
#include "perfdata/event.h"
#include "perfdata/facts.h"
#include "perfdata/recording.h"
#include "pt/errata.h"

#include <string.h>

static u64 to_ns(const void *clock, u64 tsc)
{
    return tsc_to_ns(clock, tsc);
}

/* Old recordings lack it. The TSC ticks at this many times the bus clock of 100 MHz. */
static u32 non_turbo_ratio(const struct trace_settings *trace, const struct tsc_clock *clock)
{
    if (trace->max_non_turbo_ratio || !clock->is_known)
        return trace->max_non_turbo_ratio;
    return (u32)((ns_to_tsc(clock, clock->zero + 1000) + 50) / 100);
}

static enum pt_detail detail_of(const struct trace_settings *trace, const struct itrace_options *itrace)
{
    if (itrace->quick)
        return itrace->quick > 1 ? PT_PSB_ONLY : PT_ADDRESSES_ONLY;
    if (!trace->has_branches)
        return PT_EVENTS_ONLY;
    return trace->no_tnt ? PT_ADDRESSES_ONLY : PT_WALK_CODE;
}

bool setup_has_clock(const struct recording *recording)
{
    const struct trace_settings *trace = recording_trace_settings(recording);
    return trace->kind == TRACE_PT ? trace->has_tsc && recording_clock(recording)->is_known
                                   : trace->kind != TRACE_BTS;
}

void setup_init(struct flow_setup *setup, const struct recording *recording, struct timeline *timeline,
                const struct selection *selection)
{
    const struct trace_settings *trace = recording_trace_settings(recording);
    const struct tsc_clock *clock = recording_clock(recording);
    const struct recording_facts *facts = recording_facts(recording);
    bool has_clock = setup_has_clock(recording);
    *setup = (struct flow_setup){
        .recording = recording,
        .trace = trace,
        .timeline = timeline,
        .selection = selection,
        .graph = graph_new(),
        .pt = {.clock = {trace->mtc_period, trace->has_mtc ? trace->tsc_ctc_numerator : 0,
                         trace->tsc_ctc_denominator, non_turbo_ratio(trace, clock)},
               .to_ns = has_clock ? to_ns : NULL,
               .clock_context = clock,
               .errata = pt_errata(facts->cpu_family, facts->cpu_model),
               .detail = detail_of(trace, &selection->itrace),
               .no_return_compression = trace->no_return_compression,
               .has_event_trace = trace->has_event_trace},
        .has_clock = has_clock,
        .shows_time = has_clock && !selection->itrace.is_timeless,
        .moment_is_time = has_clock && recording_is_timed(recording),
        .traces_kernel = !trace->event || !trace->event->exclude_kernel,
        .events = selection->itrace.events ? selection->itrace.events : ITRACE_DEFAULT,
    };
    setup->follows_calls = trace->kind == TRACE_BTS || setup->pt.detail == PT_WALK_CODE;
    if (selection->calls_only)
        setup->events &= ~(u32)(ITRACE_BRANCHES | ITRACE_CALLS | ITRACE_RETURNS);
    if (setup->pt.detail == PT_PSB_ONLY || (trace->no_tnt && !selection->itrace.events))
        setup->events |= ITRACE_INSTRUCTIONS; /* there is little else */
}

void setup_free(struct flow_setup *setup)
{
    graph_free(setup->graph);
    VEC_FREE(&setup->pt.guest_offsets);
    VEC_FREE(&setup->windows);
}

size_t setup_window_at(const struct flow_setup *setup, u64 order)
{
    size_t at = 0;
    while (at < setup->windows.count && setup->windows.items[at].to < order)
        at++;
    return at;
}

bool setup_selects_time(const struct flow_setup *setup, u64 from, u64 to)
{
    size_t at = setup_window_at(setup, from);
    return !setup->windows.count || (at < setup->windows.count && setup->windows.items[at].from <= to);
}

static bool allows(const i32 *list, size_t count, i32 value)
{
    for (size_t i = 0; i < count; i++)
        if (list[i] == value)
            return true;
    return !count;
}

bool setup_selects_cpu(const struct flow_setup *setup, i32 cpu)
{
    return allows(setup->selection->cpus.items, setup->selection->cpus.count, cpu);
}

bool setup_selects_thread(const struct flow_setup *setup, const struct thread *thread,
                          const struct comm *comm, const struct comm *command)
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

static bool selects_branch(u32 events, u32 type)
{
    if (!(events & (ITRACE_CALLS | ITRACE_RETURNS)))
        return events & ITRACE_BRANCHES;
    return (events & ITRACE_CALLS && type & (BRANCH_CALL | BRANCH_ASYNC | BRANCH_END)) ||
           (events & ITRACE_RETURNS && type & (BRANCH_RETURN | BRANCH_BEGIN));
}

bool setup_selects_edge(const struct flow_setup *setup, const struct edge *edge)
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

bool setup_wants_history(const struct flow_setup *setup, const struct edge *edge)
{
    const struct itrace_options *itrace = &setup->selection->itrace;
    return (edge->key.event == EVENT_INSTRUCTIONS || edge->key.event == EVENT_TRANSACTIONS) &&
           (itrace->call_chain_size || itrace->branch_stack_size) && setup_selects_edge(setup, edge);
}
