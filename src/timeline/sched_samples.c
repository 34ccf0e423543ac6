/* A sample names the next thread by its tid alone; that thread's pid is learnt when it is switched out. */
#include "timeline/sched_samples.h"

#include "perfdata/event.h"
#include "perfdata/recording.h"
#include "perfdata/tracepoint.h"

/* The bits of prev_state that say what a thread waits for. With none set it was preempted. */
enum { WAITING_STATES = 0xff };

static bool has_switch_records(const struct recording *recording)
{
    for (size_t i = 0; i < recording_sideband_count(recording); i++) {
        struct sideband record;
        recording_sideband(recording, i, &record);
        bool is_switch = record.type == RECORD_SWITCH || record.type == RECORD_SWITCH_CPU_WIDE;
        if (is_switch && record.origin.machine_pid < 0)
            return true;
    }
    return false;
}

static const struct event *find_event(const struct recording *recording)
{
    for (size_t i = 0; i < recording_event_count(recording); i++) {
        const struct event *event = recording_event(recording, i);
        if (event->tracepoint && event->sample_count &&
            strcmp(event->tracepoint->name, "sched:sched_switch") == 0)
            return event;
    }
    return NULL;
}

struct sched_samples sched_samples_open(const struct recording *recording, struct schedule *schedule,
                                        struct machine *host)
{
    const struct event *event = find_event(recording);
    if (!event || has_switch_records(recording))
        return (struct sched_samples){0};
    return (struct sched_samples){
        .recording = recording,
        .schedule = schedule,
        .host = host,
        .event = event,
        .prev_pid = tracepoint_field(event->tracepoint, "prev_pid"),
        .prev_comm = tracepoint_field(event->tracepoint, "prev_comm"),
        .prev_state = tracepoint_field(event->tracepoint, "prev_state"),
        .next_pid = tracepoint_field(event->tracepoint, "next_pid"),
        .next_comm = tracepoint_field(event->tracepoint, "next_comm"),
    };
}

static struct thread *meet_thread(struct sched_samples *samples, const struct sample *sample, i32 pid,
                                  i64 tid, const struct tracepoint_field *comm)
{
    struct threads *threads = samples->schedule->threads;
    struct thread_ids ids = {samples->host, pid, (i32)tid, sample->origin.cpu};
    struct thread_history *history = threads_meet(threads, ids, sample->moment);
    const char *name;
    size_t length;
    if (!history->names.count && tracepoint_text(comm, sample, &name, &length))
        threads_name(threads, history, name, length, false, sample->moment);
    return &history->thread;
}

static void add_sample(struct sched_samples *samples, const struct sample *sample)
{
    i64 prev, next, state;
    if (!tracepoint_number(samples->prev_pid, sample, &prev) ||
        !tracepoint_number(samples->next_pid, sample, &next))
        return;
    bool is_preempted = tracepoint_number(samples->prev_state, sample, &state) && !(state & WAITING_STATES);
    struct context_switch row = {
        .machine = samples->host,
        .time_ns = sample->origin.time_ns,
        .cpu = sample->origin.cpu,
        .flags = SWITCH_IS_OUT | (is_preempted ? SWITCH_IS_PREEMPTED : 0),
    };
    i32 prev_process = sample->origin.tid == prev ? sample->origin.pid : -1;
    row.out = meet_thread(samples, sample, prev_process, prev, samples->prev_comm);
    row.in = meet_thread(samples, sample, -1, next, samples->next_comm);
    schedule_add_tracepoint(samples->schedule, &row, sample->moment);
}

void sched_samples_advance(struct sched_samples *samples, u64 moment)
{
    const struct recording *recording = samples->recording;
    size_t count = samples->event ? recording_sample_count(recording) : 0;
    for (; samples->next < count && recording_sample_moment(recording, samples->next) < moment;
         samples->next++) {
        if (recording_sample_event(recording, samples->next) != samples->event)
            continue;
        struct sample sample;
        recording_sample(recording, samples->next, &sample);
        add_sample(samples, &sample);
    }
}
