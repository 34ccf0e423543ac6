#include "decode/timeline_locator.h"

#include "perfdata/event.h"

#include <string.h>

enum { MOST_CORRECTIONS = 64 };

static struct locator *locator_of(struct trace_host *host)
{
    return CONTAINER_OF(host, struct locator, host);
}

/* The true moment is no later than this. */
static u64 latest_moment(const struct locator *locator)
{
    const struct trace_host *host = &locator->host;
    if (!locator->setup->moment_is_time)
        return locator->part->extent->latest;
    return host->latest_ns ? host->latest_ns(host->decoder) : MOMENT_NEVER;
}

/* ---- Threads ---- */

static void schedule_open(struct schedule *schedule, struct timeline *timeline, const struct machine *machine,
                          i32 cpu)
{
    *schedule = (struct schedule){0};
    if (cpu >= 0)
        schedule->turns = timeline_turns(timeline, machine, cpu, &schedule->count);
}

static void begin_turns(struct schedule *schedule, size_t count)
{
    for (size_t i = count; i > schedule->begun; i--) {
        if (schedule->turns[i - 1].thread) {
            schedule->thread = schedule->turns[i - 1].thread;
            break;
        }
    }
    schedule->begun = count;
}

/* Begins the turns whose switch is over by then or, if none can be under way, has started. */
static void schedule_align(struct schedule *schedule, u64 moment, bool may_be_switching)
{
    size_t low = schedule->begun, high = schedule->count;
    for (size_t middle = low; low < high; middle = low + (high - low) / 2) {
        const struct turn *turn = &schedule->turns[middle];
        if ((may_be_switching ? turn->latest : turn->earliest) <= moment)
            low = middle + 1;
        else
            high = middle;
    }
    begin_turns(schedule, low);
}

/* Tracing is turned on a little before the record of the thread that it is for. */
static void schedule_skip_untraced(struct schedule *schedule)
{
    while (schedule->begun < schedule->count &&
           (!schedule->begun || !schedule->turns[schedule->begun - 1].thread))
        begin_turns(schedule, schedule->begun + 1);
}

/* Switches pair with calls of __switch_to by their order, as several can share one timestamp. */
static void on_switch_to(struct locator *locator, struct schedule *schedule)
{
    if (schedule->begun == schedule->count || !locator->setup->moment_is_time)
        return;
    u64 earliest = schedule->turns[schedule->begun].earliest;
    if (earliest > latest_moment(locator))
        return;
    begin_turns(schedule, schedule->begun + 1);
    locator->moment = max_u64(locator->moment, earliest);
    locator->host.floor_ns = max_u64(locator->host.floor_ns, earliest);
}

static struct thread *host_thread(struct locator *locator)
{
    if (locator->schedule.thread)
        return locator->schedule.thread;
    struct timeline *timeline = locator->setup->timeline;
    const struct aux_stream *aux = locator->piece->cut->stream->aux;
    const struct aux_extent *extent = locator->part->extent;
    struct thread *thread =
        timeline_thread(timeline, timeline_host(timeline), extent->pid,
                        aux->is_sampled ? extent->tid : aux->tid, aux->cpu, locator->moment);
    return aux->is_sampled ? thread : (locator->schedule.thread = thread);
}

static void enter_guest(struct locator *locator)
{
    struct timeline *timeline = locator->setup->timeline;
    locator->vcpu = timeline_vcpu_thread(timeline, host_thread(locator));
    if (locator->vcpu != locator->last_vcpu)
        schedule_open(&locator->guest_schedule, timeline, locator->vcpu->machine, locator->vcpu->vcpu);
    locator->last_vcpu = locator->vcpu;
}

static void follow_schedules(struct locator *locator, enum occasion occasion)
{
    bool by_time = locator->setup->moment_is_time, was_in_guest = locator->vcpu;
    if (occasion == OCCASION_SWITCH_TO) {
        on_switch_to(locator, was_in_guest ? &locator->guest_schedule : &locator->schedule);
        return;
    }
    if (!by_time) {
        /* An AUX record is written as its thread leaves the CPU. */
        schedule_align(&locator->schedule, locator->part->extent->latest, true);
    } else if (occasion != OCCASION_TIME) {
        schedule_align(&locator->schedule, locator->moment, false);
        schedule_skip_untraced(&locator->schedule);
    } else if (locator->setup->traces_kernel) {
        schedule_align(&locator->schedule, locator->moment, true);
    }
    locator->vcpu = NULL;
    if (occasion == OCCASION_ENTER_GUEST || (was_in_guest && occasion != OCCASION_LEAVE_GUEST)) {
        enter_guest(locator);
        schedule_align(&locator->guest_schedule, locator->moment, occasion != OCCASION_USER_MODE);
    }
}

/* ---- Keeping the host's answers current ---- */

static void drop_leases(struct locator *locator)
{
    locator->lease_count = 0;
    locator->leases_until = MOMENT_NEVER;
    locator->host.epoch++;
}

static void set_wake(struct locator *locator)
{
    const struct schedule *schedule = locator->vcpu ? &locator->guest_schedule : &locator->schedule;
    u64 wake = min_u64(locator->leases_until, locator->comm_until);
    if (locator->setup->traces_kernel && schedule->begun < schedule->count)
        wake = min_u64(wake, schedule->turns[schedule->begun].latest);
    locator->host.wake_ns = locator->setup->moment_is_time ? wake : UINT64_MAX;
}

static void update(struct locator *locator)
{
    struct thread *thread = !locator->vcpu                   ? host_thread(locator)
                            : locator->guest_schedule.thread ? locator->guest_schedule.thread
                                                             : locator->vcpu;
    bool is_other_process = !locator->thread || thread->process != locator->thread->process;
    if (is_other_process || locator->moment >= locator->leases_until)
        drop_leases(locator);
    if (thread != locator->thread || locator->moment >= locator->comm_until)
        locator->host.owner =
            piece_owner(locator->piece, locator->setup, thread, locator->piece->cut->stream->aux->cpu,
                        locator->moment, &locator->comm_until);
    locator->thread = thread;
    set_wake(locator);
}

static void follow_parts(struct locator *locator)
{
    const struct cut *cut = locator->piece->cut;
    while (locator->offset > locator->part_end && locator->part_end < cut->size)
        locator->part_end += (++locator->part)->size;
    locator->host.wake_offset = locator->part_end;
    if (!locator->setup->moment_is_time)
        locator->moment = max_u64(locator->moment, locator->part->extent->earliest);
    if (!locator->setup->has_clock)
        locator->host.floor_ns = part_timeless_order(locator->part);
}

static void on_mismatch(struct locator *locator)
{
    correction_list *corrections = locator->corrections;
    if (locator->wants_retry || locator->doubt.moment <= locator->moment ||
        corrections->count == MOST_CORRECTIONS || locator->corrections_applied < corrections->count)
        return;
    VEC_PUSH(corrections, locator->doubt);
    locator->corrections_applied++;
    locator->wants_retry = true;
}

static void arrive(struct trace_host *host, enum occasion occasion, u64 time_ns, size_t offset)
{
    struct locator *locator = locator_of(host);
    if (occasion == OCCASION_MISMATCH) {
        on_mismatch(locator);
        return;
    }
    locator->offset = offset;
    follow_parts(locator);
    if (locator->setup->moment_is_time)
        locator->moment = max_u64(locator->moment, time_ns);
    for (const correction_list *corrections = locator->corrections;
         locator->corrections_applied < corrections->count &&
         corrections->items[locator->corrections_applied].offset <= offset;)
        locator->moment = max_u64(locator->moment, corrections->items[locator->corrections_applied++].moment);
    follow_schedules(locator, occasion);
    /* Mappings may have changed while the program was away, so that the choice has to be made again. */
    if (occasion != OCCASION_TIME && locator->leases_until != MOMENT_NEVER &&
        locator->leases_until <= latest_moment(locator))
        drop_leases(locator);
    update(locator);
}

/* ---- Code ---- */

static bool has_code(struct code_lease lease)
{
    return region_has_code(lease.region);
}

static bool may_have_ended(const struct locator *locator, struct code_lease lease)
{
    return lease.until != MOMENT_NEVER && lease.until <= latest_moment(locator);
}

/* Code that runs has been mapped, even if the trace's last timestamp is older than its record. */
static struct code_lease lease_for(struct locator *locator, u64 address)
{
    struct timeline *timeline = locator->setup->timeline;
    if (locator->setup->moment_is_time)
        locator->moment = max_u64(locator->moment, locator->host.run_ns);
    struct code_lease lease = timeline_code(timeline, locator->thread, address, locator->moment);
    for (struct code_lease later = lease; !has_code(lease) && may_have_ended(locator, later);) {
        u64 moment = later.until;
        later = timeline_code(timeline, locator->thread, address, moment);
        if (has_code(later) || (later.region && !lease.region)) {
            lease = later;
            locator->moment = moment;
            update(locator);
            locator->host.wake_ns = 0; /* so that the decoder hears of it */
        }
    }
    return lease;
}

static const struct region *find(struct trace_host *host, u64 address)
{
    struct locator *locator = locator_of(host);
    for (size_t i = min_u64(locator->lease_count, LOCATOR_LEASES); i-- > 0;) {
        const struct region *region = locator->leases[i].region;
        if (address >= region->start && address < region->end)
            return region;
    }
    struct code_lease lease = lease_for(locator, address);
    if (lease.region)
        locator->leases[locator->lease_count++ % LOCATOR_LEASES] = lease;
    if (has_code(lease) && may_have_ended(locator, lease))
        locator->doubt = (struct correction){locator->offset, lease.until};
    locator->leases_until = min_u64(locator->leases_until, lease.until);
    if (locator->setup->moment_is_time)
        host->wake_ns = min_u64(host->wake_ns, lease.until);
    return lease.region;
}

static bool is_traced(struct trace_host *host, u64 address)
{
    VEC_EACH (filter, &locator_of(host)->setup->trace->filters) {
        const struct region *region = filter->path ? find(host, address) : NULL;
        bool is_in_file = region && strcmp(region->image->long_name, filter->path) == 0;
        if (filter->kind == FILTER_TRACE && (is_in_file || !filter->path) &&
            (region ? region_offset_of(region, address) : address) - filter->start < filter->size)
            return true;
    }
    return false;
}

static bool pebs_event(struct trace_host *host, unsigned counter, u32 *event, u64 *period)
{
    struct locator *locator = locator_of(host);
    const struct event *found = recording_pebs_event(
        locator->setup->recording, locator->piece->cut->stream->aux->idx, counter, locator->moment);
    if (found) {
        *event = EVENT_FIRST_RECORDED + found->index;
        *period = found->is_frequency ? 0 : found->period;
    }
    return found;
}

void locator_init(struct locator *locator, const struct flow_setup *setup, struct piece *piece,
                  correction_list *corrections)
{
    const struct cut *cut = piece->cut;
    const struct part *part = &cut->stream->parts.items[cut->part];
    *locator = (struct locator){.host = {.arrive = arrive, .find = find, .pebs_event = pebs_event},
                                .setup = setup,
                                .piece = piece,
                                .part = part,
                                .part_end = part->size - cut->offset,
                                .leases_until = MOMENT_NEVER,
                                .corrections = corrections};
    VEC_EACH (filter, &setup->trace->filters)
        if (filter->kind == FILTER_TRACE)
            locator->host.is_traced = is_traced;
    schedule_open(&locator->schedule, setup->timeline, timeline_host(setup->timeline), cut->stream->aux->cpu);
}
