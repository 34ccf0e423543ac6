/*
 * A switch leaves up to three records on its CPU: outgoing, ITRACE_START, incoming. Together they begin one
 * turn, somewhere between the first and the last.
 */
#include "timeline/schedule.h"

#include "base/sorted.h"

#include <stdatomic.h>

/*
 * sched_switch fires before the switch itself, and no record marks its end. It is assumed to come within
 * this.
 */
enum { TRACEPOINT_LEAD_NS = 30000 };

struct cpu_key {
    const struct machine *machine;
    i64 cpu;
};

struct cpu {
    struct cpu_key key;
    VEC(struct turn) turns;
    bool is_switching; /* the last turn's incoming record is yet to come */
    bool has_own_view; /* it has SWITCH records, which tell only of the followed threads */
    /* it has SWITCH_CPU_WIDE records, which name both threads; any SWITCH only repeats them */
    bool has_wide_view;
};

void schedule_free(struct schedule *schedule)
{
    for (size_t i = 0; i < schedule->cpus.capacity; i++) {
        struct cpu *cpu = schedule->cpus.slots[i].item;
        if (cpu)
            VEC_FREE(&cpu->turns);
        free(cpu);
    }
    hash_free(&schedule->cpus);
    VEC_FREE(&schedule->switches.bytes);
}

/* ---- Absences ---- */

static bool is_absent(const struct thread_history *history)
{
    return history->absences.count && VEC_LAST(&history->absences)->until == MOMENT_NEVER;
}

static void begin_absence(const struct schedule *schedule, struct thread *thread, u64 moment)
{
    struct thread_history *history = history_of(thread);
    if (!schedule->is_timed || thread->tid == TID_UNKNOWN)
        return;
    if (is_absent(history)) /* its return was not recorded, so that absence has no known length */
        history->absences.count--;
    struct absence absence = {moment, MOMENT_NEVER, 0};
    if (history->absences.count) {
        const struct absence *last = VEC_LAST(&history->absences);
        absence.earlier_ns = last->earlier_ns + (last->until - last->from);
    }
    VEC_PUSH(&history->absences, absence);
}

static void end_absence(struct thread *thread, u64 moment)
{
    if (is_absent(history_of(thread)))
        VEC_LAST(&history_of(thread)->absences)->until = moment;
}

static size_t absences_up_to(struct thread_history *history, u64 moment)
{
    const struct absence *absences = history->absences.items;
    size_t all = history->absences.count;
    size_t count = min_u64(atomic_load_explicit(&history->absences_passed, memory_order_relaxed), all);
    count += count < all && absences[count].from <= moment;
    if ((count && absences[count - 1].from > moment) || (count < all && absences[count].from <= moment))
        count = COUNT_UP_TO(absences, all, from, moment);
    atomic_store_explicit(&history->absences_passed, count, memory_order_relaxed);
    return count;
}

static u64 absent_ns_before(struct thread_history *history, u64 moment)
{
    size_t count = absences_up_to(history, moment);
    if (!count)
        return 0;
    const struct absence *last = &history->absences.items[count - 1];
    return last->earlier_ns + (min_u64(moment, last->until) - last->from);
}

u64 schedule_off_cpu_ns(const struct thread *thread, u64 from, u64 to)
{
    /* A virtual CPU stands still while its host thread does. */
    struct thread_history *history =
        history_of(thread)->host_thread ? history_of(thread)->host_thread : history_of(thread);
    if (from >= to)
        return 0;
    u64 earlier_ns = absent_ns_before(history, from);
    return absent_ns_before(history, to) - earlier_ns;
}

/* ---- Turns ---- */

static struct cpu *find_cpu(const struct schedule *schedule, struct cpu_key key)
{
    return hash_find_prefixed(&schedule->cpus, hash_bytes(&key, sizeof key), &key, sizeof key);
}

/* NULL if the number is unknown. */
static struct cpu *meet_cpu(struct schedule *schedule, const struct machine *machine, i32 number)
{
    struct cpu_key key = {machine, number};
    struct cpu *cpu = find_cpu(schedule, key);
    if (!cpu && number >= 0) {
        cpu = mem_zalloc(1, sizeof *cpu);
        cpu->key = key;
        hash_add(&schedule->cpus, hash_bytes(&key, sizeof key), cpu);
    }
    return cpu;
}

const struct turn *schedule_turns(const struct schedule *schedule, const struct machine *machine, i32 number,
                                  size_t *count)
{
    const struct cpu *cpu = find_cpu(schedule, (struct cpu_key){machine, number});
    *count = cpu ? cpu->turns.count : 0;
    return cpu ? cpu->turns.items : NULL;
}

/* The thread of the turn `back` places before the last; NULL if there is none. */
static struct thread *recent_thread(const struct cpu *cpu, size_t back)
{
    return cpu->turns.count > back ? cpu->turns.items[cpu->turns.count - 1 - back].thread : NULL;
}

static bool is_known(const struct thread *thread)
{
    return thread && thread->tid != TID_UNKNOWN;
}

static void note_cpu(struct thread *thread, const struct cpu *cpu, u64 moment)
{
    struct thread_history *history = history_of(thread);
    if (!thread)
        return;
    if (history->last_cpu && history->last_cpu != cpu)
        VEC_PUSH(&history->moves, moment);
    history->last_cpu = cpu;
}

const void *schedule_stay(const struct thread *thread, u64 moment)
{
    const struct thread_history *history = history_of(thread);
    size_t count = count_up_to(history->moves.items, history->moves.count, sizeof(u64), 0, moment);
    return count ? (const void *)&history->moves.items[count - 1] : thread;
}

static void begin_turn(struct cpu *cpu, struct thread *thread, u64 moment)
{
    note_cpu(thread, cpu, moment);
    if (cpu->turns.count)
        VEC_LAST(&cpu->turns)->latest = min_u64(VEC_LAST(&cpu->turns)->latest, moment);
    VEC_PUSH(&cpu->turns, (struct turn){moment, moment, thread});
    cpu->is_switching = false;
}

/*
 * A thread that has exited and been released has the tid -1 in its last records, but the turns may know it.
 */
static struct thread *best_known(struct thread *recorded, struct thread *by_turns)
{
    return !is_known(recorded) && is_known(by_turns) ? by_turns : recorded;
}

static void switch_out(struct cpu *cpu, struct context_switch *row, u64 moment)
{
    if (!cpu->turns.count)
        begin_turn(cpu, row->out, 0);
    row->out = best_known(row->out, recent_thread(cpu, 0));
    begin_turn(cpu, row->in, moment);
    cpu->is_switching = row->in != NULL;
}

/*
 * Notes that the thread has the CPU by now. Returns true if the last turn is its own, or was waiting to learn
 * whose it is. Otherwise a record was missed, and a new turn begins.
 */
static bool confirm_turn(struct cpu *cpu, struct thread *thread, u64 moment)
{
    struct thread *current = recent_thread(cpu, 0);
    if (current == thread || (cpu->is_switching && !(is_known(current) && is_known(thread)))) {
        VEC_LAST(&cpu->turns)->thread = best_known(thread, current);
        note_cpu(recent_thread(cpu, 0), cpu, moment);
        return true;
    }
    begin_turn(cpu, thread, moment);
    return false;
}

static void switch_in(struct cpu *cpu, struct context_switch *row, u64 moment)
{
    if (!cpu->turns.count && row->out)
        begin_turn(cpu, row->out, 0);
    if (confirm_turn(cpu, row->in, moment) && cpu->is_switching)
        VEC_LAST(&cpu->turns)->latest = moment;
    cpu->is_switching = false;
    row->in = recent_thread(cpu, 0);
    if (row->out)
        row->out = best_known(row->out, recent_thread(cpu, 1));
}

static struct thread *meet_thread(struct schedule *schedule, struct machine *machine, i32 pid, i32 tid,
                                  i32 cpu, u64 moment)
{
    return &threads_meet(schedule->threads, (struct thread_ids){machine, pid, tid, cpu}, moment)->thread;
}

void schedule_add_switch(struct schedule *schedule, struct machine *machine, i32 number,
                         const struct sideband *record)
{
    const struct sideband_switch *change = &record->context_switch;
    bool is_wide = record->type == RECORD_SWITCH_CPU_WIDE;
    struct thread *own =
        meet_thread(schedule, machine, record->origin.pid, record->origin.tid, number, record->moment);
    struct thread *other =
        is_wide ? meet_thread(schedule, machine, change->other_pid, change->other_tid, number, record->moment)
                : NULL;
    struct context_switch row = {
        .machine = machine,
        .time_ns = record->origin.time_ns,
        .cpu = record->origin.cpu,
        .out = change->is_out ? own : other,
        .in = change->is_out ? other : own,
        .flags = (change->is_out ? SWITCH_IS_OUT : 0) | (change->is_preempted ? SWITCH_IS_PREEMPTED : 0),
    };

    struct cpu *cpu = meet_cpu(schedule, machine, number);
    if (cpu && (is_wide || !cpu->has_wide_view)) {
        cpu->has_wide_view = is_wide;
        cpu->has_own_view = !is_wide;
        (change->is_out ? switch_out : switch_in)(cpu, &row, record->moment);
    }
    if (change->is_out)
        begin_absence(schedule, row.out, record->moment);
    else
        end_absence(row.in, record->moment);
    switch_log_add(&schedule->switches, &row);
}

void schedule_add_trace_start(struct schedule *schedule, struct machine *machine, i32 number,
                              const struct sideband *record)
{
    struct thread *thread = meet_thread(schedule, machine, record->itrace_start.pid, record->itrace_start.tid,
                                        number, record->moment);
    struct cpu *cpu = meet_cpu(schedule, machine, number);
    if (cpu && (is_known(thread) || !recent_thread(cpu, 0)))
        confirm_turn(cpu, thread, record->moment);
}

void schedule_add_exit(struct schedule *schedule, const struct thread *thread, i32 number, u64 moment)
{
    /* When perf follows a thread, its records end at its exit, so no SWITCH tells that it left the CPU. */
    struct cpu *cpu = find_cpu(schedule, (struct cpu_key){thread->machine, number});
    if (cpu && cpu->has_own_view && recent_thread(cpu, 0) == thread)
        begin_turn(cpu, NULL, moment);
}

void schedule_add_tracepoint(struct schedule *schedule, const struct context_switch *sampled, u64 moment)
{
    struct context_switch row = *sampled;
    struct cpu *cpu = meet_cpu(schedule, row.machine, row.cpu);
    if (cpu) {
        switch_out(cpu, &row, moment);
        cpu->is_switching = false;
        if (schedule->is_timed)
            VEC_LAST(&cpu->turns)->latest = max_u64(moment, moment + TRACEPOINT_LEAD_NS);
    }
    begin_absence(schedule, row.out, moment);
    end_absence(row.in, moment);
    switch_log_add(&schedule->switches, &row);
}
