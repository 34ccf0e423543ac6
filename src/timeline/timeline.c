/* One pass over the side-band hands each record to the threads, the schedule or an address space. */
#include "timeline/timeline.h"

#include "perfdata/event.h"
#include "perfdata/recording.h"
#include "perfdata/sideband_walk.h"
#include "timeline/kernel_space.h"
#include "timeline/sched_samples.h"
#include "timeline/spaces.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/*
 * A guest is known by its hypervisor's pid. The default guest is for those of which nothing is known: the
 * options --guestkallsyms and --guestvmlinux describe its kernel.
 */
enum { HOST_PID = -1, DEFAULT_GUEST_PID = 0 };

/* A machine with its kernel's addresses. Every `struct machine` is the first member of one of these. */
struct system {
    struct machine machine;
    struct kernel_space kernel;
    struct kernel_space *_Atomic kernel_in_use; /* its own or the default guest's; NULL until it is needed */
};

struct timeline {
    struct image_finder finder;
    struct regions *regions;
    struct spaces spaces;
    struct schedule schedule;
    struct system *host;
    VEC(struct image *) images;

    pthread_mutex_t lock; /* guards the members below, which can still grow once the timeline is built */
    struct threads threads;
    VEC(struct system *) systems;
    struct hash_set systems_by_pid;
    struct arena arena;
};

/* ---- Machines ---- */

static const char *find_guest_root(struct timeline *timeline, i32 pid)
{
    const char *mount = timeline->finder.options.guest_mount;
    const char *root = mount && pid > 0 ? arena_printf(&timeline->arena, "%s/%d", mount, pid) : NULL;
    return root && access(root, F_OK) == 0 ? root : NULL;
}

/* As everywhere in this folder, to "meet" something is to find it, or make it if it is new. */
static struct system *meet_system(struct timeline *timeline, i32 pid)
{
    u64 hash = hash_bytes(&pid, sizeof pid);
    struct system *system = hash_find_prefixed(&timeline->systems_by_pid, hash, &pid, sizeof pid);
    if (system)
        return system;
    system = arena_alloc(&timeline->arena, sizeof *system);
    system->machine = (struct machine){.pid = pid, .root_dir = find_guest_root(timeline, pid)};
    kernel_space_open(&system->kernel, &timeline->finder, &system->machine);
    hash_add(&timeline->systems_by_pid, hash, system);
    VEC_PUSH(&timeline->systems, system);
    return system;
}

static struct system *meet_guest(struct timeline *timeline, i32 pid)
{
    return meet_system(timeline, pid > 0 ? pid : DEFAULT_GUEST_PID);
}

struct machine *timeline_host(struct timeline *timeline)
{
    return &timeline->host->machine;
}

struct machine *timeline_guest(struct timeline *timeline, i32 hypervisor_pid)
{
    pthread_mutex_lock(&timeline->lock);
    struct system *guest = meet_guest(timeline, hypervisor_pid);
    pthread_mutex_unlock(&timeline->lock);
    return &guest->machine;
}

/* ---- Building ---- */

static struct system *system_of_record(struct timeline *timeline, const struct sideband *record)
{
    if (record->origin.machine_pid >= 0)
        return meet_guest(timeline, record->origin.machine_pid);
    /* perf kvm describes a guest's kernel from outside, under the hypervisor's pid. */
    bool is_mmap = record->type == RECORD_MMAP || record->type == RECORD_MMAP2;
    return is_mmap && cpu_mode_is_guest(record->cpu_mode) ? meet_guest(timeline, record->mmap.pid)
                                                          : timeline->host;
}

static struct thread_history *meet_thread(struct timeline *timeline, struct system *system, i32 pid, i32 tid,
                                          u64 moment)
{
    return threads_meet(&timeline->threads, (struct thread_ids){&system->machine, pid, tid, -1}, moment);
}

static void add_mmap(struct timeline *timeline, struct system *system, const struct sideband *record)
{
    const struct sideband_mmap *mmap = &record->mmap;
    if (record->cpu_mode == CPU_MODE_KERNEL || record->cpu_mode == CPU_MODE_GUEST_KERNEL) {
        kernel_space_add(&system->kernel, record);
        return;
    }
    i32 tid = mmap->tid > TID_IDLE ? mmap->tid : mmap->pid;
    if (tid > TID_IDLE)
        spaces_map(&timeline->spaces, &meet_thread(timeline, system, mmap->pid, tid, record->moment)->thread,
                   record);
}

static void add_comm(struct timeline *timeline, struct system *system, const struct sideband *record)
{
    const struct sideband_comm *comm = &record->comm;
    struct thread_history *history = meet_thread(timeline, system, comm->pid, comm->tid, record->moment);
    threads_name(&timeline->threads, history, comm->name, SIZE_MAX, comm->is_exec, record->moment);
    if (comm->is_exec)
        spaces_exec(&timeline->spaces, &history->thread, record->moment);
}

static void add_fork(struct timeline *timeline, struct system *system, const struct sideband *record)
{
    struct thread_history *child =
        threads_fork(&timeline->threads, &system->machine, &record->task, record->moment);
    if (child->thread.parent && !child->spaces.count)
        spaces_fork(&timeline->spaces, &child->thread, record->moment);
}

static void add_exit(struct timeline *timeline, struct system *system, i32 cpu, const struct sideband *record)
{
    struct thread_history *history =
        meet_thread(timeline, system, record->task.pid, record->task.tid, record->moment);
    history->has_exited = true;
    schedule_add_exit(&timeline->schedule, &history->thread, cpu, record->moment);
}

static void add_record(struct timeline *timeline, const struct sideband *record)
{
    struct system *system = system_of_record(timeline, record);
    i32 cpu = system == timeline->host ? record->origin.cpu : record->origin.vcpu;
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        add_mmap(timeline, system, record);
        break;
    case RECORD_COMM:
        add_comm(timeline, system, record);
        break;
    case RECORD_FORK:
        add_fork(timeline, system, record);
        break;
    case RECORD_EXIT:
        add_exit(timeline, system, cpu, record);
        break;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        schedule_add_switch(&timeline->schedule, &system->machine, cpu, record);
        break;
    case RECORD_ITRACE_START:
        schedule_add_trace_start(&timeline->schedule, &system->machine, cpu, record);
        break;
    case RECORD_KSYMBOL:
    case RECORD_TEXT_POKE:
        kernel_space_add(&system->kernel, record);
        break;
    default:
        break;
    }
}

struct building {
    struct timeline *timeline;
    struct sched_samples samples;
};

static void visit_record(void *context, const struct sideband *record)
{
    struct building *building = context;
    sched_samples_advance(&building->samples, record->moment);
    add_record(building->timeline, record);
}

static void add_records(struct timeline *timeline, const struct recording *recording, struct pool *pool)
{
    struct building building = {timeline,
                                sched_samples_open(recording, &timeline->schedule, timeline_host(timeline))};
    sideband_walk(recording, pool, visit_record, &building);
    sched_samples_advance(&building.samples, MOMENT_NEVER);
}

struct timeline *timeline_build(const struct recording *recording, const struct timeline_options *options)
{
    struct timeline *timeline = mem_zalloc(1, sizeof *timeline);
    pthread_mutex_init(&timeline->lock, NULL);
    image_finder_open(&timeline->finder, recording, options);
    timeline->regions = regions_open();
    timeline->spaces.finder = &timeline->finder;
    timeline->schedule.threads = &timeline->threads;
    timeline->schedule.is_timed = recording_is_timed(recording);
    timeline->host = meet_system(timeline, HOST_PID);

    struct first_runs first_runs = {.scan = options->scan_trace};
    timeline->spaces.first_runs = &first_runs;
    add_records(timeline, recording, options->pool);
    timeline->spaces.first_runs = NULL;
    first_runs_free(&first_runs);
    recording_release(recording);
    spaces_finish(&timeline->spaces);
    VEC_EACH (system, &timeline->systems)
        kernel_space_finish(&(*system)->kernel);
    for (size_t i = 0, count = image_set_count(timeline->finder.images); i < count; i++)
        VEC_PUSH(&timeline->images, image_set_at(timeline->finder.images, i));
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    image_finder_close(&timeline->finder);
    regions_close(timeline->regions);
    spaces_free(&timeline->spaces);
    schedule_free(&timeline->schedule);
    threads_free(&timeline->threads);
    VEC_EACH (system, &timeline->systems)
        kernel_space_close(&(*system)->kernel);
    VEC_FREE(&timeline->systems);
    VEC_FREE(&timeline->images);
    hash_free(&timeline->systems_by_pid);
    arena_free(&timeline->arena);
    pthread_mutex_destroy(&timeline->lock);
    free(timeline);
}

const problem_list *timeline_problems(struct timeline *timeline)
{
    problem_list doubts = {0};
    builds_add_doubts(&timeline->spaces.builds, &doubts);
    problem_log_take(timeline->finder.log, &doubts);
    return problem_log_sorted(timeline->finder.log);
}

struct build_choice *const *timeline_build_choices(struct timeline *timeline, size_t *count)
{
    *count = timeline->spaces.builds.choices.count;
    return timeline->spaces.builds.choices.items;
}

void timeline_settle_builds(struct timeline *timeline)
{
    builds_settle(&timeline->spaces.builds);
}

struct image *const *timeline_images(struct timeline *timeline, size_t *count)
{
    *count = timeline->images.count;
    return timeline->images.items;
}

/* ---- Threads and scheduling ---- */

struct thread *timeline_thread(struct timeline *timeline, struct machine *machine, i32 pid, i32 tid, i32 cpu,
                               u64 moment)
{
    pthread_mutex_lock(&timeline->lock);
    struct thread_history *history =
        threads_find(&timeline->threads, (struct thread_ids){machine, pid, tid, cpu}, moment);
    pthread_mutex_unlock(&timeline->lock);
    return &history->thread;
}

struct comm *timeline_comm(const struct thread *thread, u64 moment, u64 *until)
{
    return threads_comm(thread, moment, until);
}

u64 timeline_last_exec(const struct thread *thread, u64 moment)
{
    return threads_last_exec(thread, moment);
}

struct thread *const *timeline_children(const struct thread *thread, size_t *count)
{
    *count = history_of(thread)->children.count;
    return history_of(thread)->children.items;
}

/*
 * Which virtual CPU a thread of the host runs, by its name; 0 if no name tells.
 * QEMU's is "CPU 3/KVM", others' are like "fc_vcpu 3" and "vcpu3".
 */
static i32 vcpu_number(const struct thread_history *history)
{
    for (size_t i = history->names.count; i--;) {
        const char *word = strcasestr(history->names.items[i].comm.name, "cpu");
        char *end;
        long number = word ? strtol(word + 3, &end, 10) : -1;
        if (number >= 0 && number <= INT32_MAX && end > word + 3)
            return (i32)number;
    }
    return 0;
}

struct thread *timeline_vcpu_thread(struct timeline *timeline, struct thread *host_thread)
{
    struct thread_history *history = history_of(host_thread);
    pthread_mutex_lock(&timeline->lock);
    struct thread_history *vcpu_thread = history->vcpu_thread;
    if (!vcpu_thread)
        vcpu_thread =
            threads_add_vcpu_thread(&timeline->threads, history,
                                    &meet_guest(timeline, host_thread->pid)->machine, vcpu_number(history));
    pthread_mutex_unlock(&timeline->lock);
    return &vcpu_thread->thread;
}

const struct turn *timeline_turns(struct timeline *timeline, const struct machine *machine, i32 cpu,
                                  size_t *count)
{
    return schedule_turns(&timeline->schedule, machine, cpu, count);
}

bool timeline_next_switch(struct timeline *timeline, struct switch_reader *reader)
{
    return switch_log_next(&timeline->schedule.switches, &timeline->threads, reader);
}

u64 timeline_off_cpu_ns(const struct thread *thread, u64 from, u64 to)
{
    return schedule_off_cpu_ns(thread, from, to);
}

const void *timeline_stay(const struct thread *thread, u64 moment)
{
    return schedule_stay(thread, moment);
}

/* ---- Code ---- */

static struct kernel_space *kernel_of(struct timeline *timeline, struct machine *machine)
{
    struct system *system = (struct system *)machine;
    struct kernel_space *kernel = atomic_load_explicit(&system->kernel_in_use, memory_order_acquire);
    if (kernel)
        return kernel;
    bool has_own = machine->pid <= DEFAULT_GUEST_PID || kernel_space_is_described(&system->kernel);
    kernel =
        has_own ? &system->kernel : &((struct system *)timeline_guest(timeline, DEFAULT_GUEST_PID))->kernel;
    atomic_store_explicit(&system->kernel_in_use, kernel, memory_order_release);
    return kernel;
}

struct code_lease timeline_code(struct timeline *timeline, const struct thread *thread, u64 address,
                                u64 moment)
{
    struct kernel_space *kernel = kernel_of(timeline, thread->machine);
    if (is_kernel_address(address))
        return kernel_space_code(kernel, timeline->regions, address, moment);

    const struct thread_history *host_thread = history_of(thread)->host_thread;
    const struct thread *space_user =
        host_thread && timeline->finder.options.guest_code ? &host_thread->thread : thread;
    struct code_lease lease = spaces_code(timeline->regions, space_user, address, moment);
    /* A 32-bit kernel lies at addresses that look like user space. */
    if (!lease.region && lease.until == MOMENT_NEVER && address >= kernel->lowest_address)
        return kernel_space_code(kernel, timeline->regions, address, moment);
    return lease;
}
