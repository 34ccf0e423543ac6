/*
 * Each tid lists the threads that had it, in order of birth. The first also holds for all time before its
 * birth.
 */
#include "timeline/threads.h"

#include "base/sorted.h"

struct tid_key {
    struct machine *machine;
    i64 tid;
    i64 cpu; /* -1, except for idle and unknown threads, of which each CPU has its own */
};

struct birth {
    u64 moment;
    struct thread_history *history;
};

struct tid {
    struct tid_key key;
    VEC(struct birth) births;
};

void threads_free(struct threads *threads)
{
    for (size_t i = 0; i < threads->tids.capacity; i++) {
        struct tid *tid = threads->tids.slots[i].item;
        if (tid)
            VEC_FREE(&tid->births);
    }
    VEC_EACH (history, &threads->all) {
        VEC_FREE(&(*history)->names);
        VEC_FREE(&(*history)->children);
        VEC_FREE(&(*history)->absences);
        VEC_FREE(&(*history)->moves);
        VEC_FREE(&(*history)->spaces);
    }
    VEC_FREE(&threads->all);
    hash_free(&threads->tids);
    arena_free(&threads->arena);
}

/* ---- Names ---- */

static void add_name(struct thread_history *history, const char *name, bool is_exec, u64 moment)
{
    struct name_change change = {
        {.name = name, .thread = &history->thread, .moment = moment, .is_exec = is_exec}, 0};
    if (history->names.count)
        change.last_exec = VEC_LAST(&history->names)->last_exec;
    if (is_exec)
        change.last_exec = moment;
    VEC_PUSH(&history->names, change);
}

static bool is_named(const struct thread_history *history, const char *name, size_t length)
{
    const char *current = history->names.count ? VEC_LAST(&history->names)->comm.name : NULL;
    return current && strlen(current) == length && memcmp(current, name, length) == 0;
}

void threads_name(struct threads *threads, struct thread_history *history, const char *name, size_t most,
                  bool is_exec, u64 moment)
{
    size_t length = strnlen(name, most);
    if (history->thread.tid > TID_IDLE && (is_exec || !is_named(history, name, length)))
        add_name(history, arena_strndup(&threads->arena, name, length), is_exec, moment);
}

static size_t names_up_to(const struct thread_history *history, u64 moment)
{
    return COUNT_UP_TO(history->names.items, history->names.count, comm.moment, moment);
}

struct comm *threads_comm(const struct thread *thread, u64 moment, u64 *until)
{
    const struct thread_history *history = history_of(thread);
    *until = MOMENT_NEVER;
    if (!history->names.count)
        return NULL;
    size_t count = names_up_to(history, max_u64(moment, history->names.items[0].comm.moment));
    if (count < history->names.count)
        *until = history->names.items[count].comm.moment;
    return &history->names.items[count - 1].comm;
}

u64 threads_last_exec(const struct thread *thread, u64 moment)
{
    const struct thread_history *history = history_of(thread);
    size_t count = names_up_to(history, moment);
    return count ? history->names.items[count - 1].last_exec : 0;
}

/* ---- Finding and making threads ---- */

static struct tid *find_tid(struct threads *threads, struct thread_ids ids)
{
    struct tid_key key = {ids.machine, ids.tid < 0 ? TID_UNKNOWN : ids.tid,
                          ids.tid > TID_IDLE ? -1 : ids.cpu};
    u64 hash = hash_bytes(&key, sizeof key);
    struct tid *tid = hash_find_prefixed(&threads->tids, hash, &key, sizeof key);
    if (!tid) {
        tid = arena_alloc(&threads->arena, sizeof *tid);
        tid->key = key;
        hash_add(&threads->tids, hash, tid);
    }
    return tid;
}

static struct thread_history *new_thread(struct threads *threads, struct machine *machine, i32 tid)
{
    struct thread_history *history = arena_alloc(&threads->arena, sizeof *history);
    history->thread =
        (struct thread){.machine = machine, .pid = -1, .tid = tid, .vcpu = -1, .process = &history->thread};
    history->index = threads->all.count;
    VEC_PUSH(&threads->all, history);
    return history;
}

static struct thread_history *begin_thread(struct threads *threads, struct tid *tid, u64 moment)
{
    struct thread_history *history = new_thread(threads, tid->key.machine, (i32)tid->key.tid);
    VEC_PUSH(&tid->births, (struct birth){moment, history});
    if (tid->key.tid == TID_IDLE) {
        history->thread.pid = 0;
        add_name(history, "swapper", false, 0);
    }
    return history;
}

static bool tells_pid(struct thread_ids ids)
{
    return ids.pid > 0 && ids.tid > TID_IDLE;
}

static bool may_be(const struct thread_history *history, struct thread_ids ids)
{
    return !tells_pid(ids) || history->thread.pid < 0 || history->thread.pid == ids.pid;
}

/*
 * Sets the pid and the process, if they were unknown and `ids` tell them. `find` gives the process's leader:
 * threads_meet() while building, threads_find() afterwards.
 */
static void learn_pid(struct threads *threads, struct thread_history *history, struct thread_ids ids,
                      u64 moment, struct thread_history *(*find)(struct threads *, struct thread_ids, u64))
{
    if (history->thread.pid >= 0 || !tells_pid(ids))
        return;
    history->thread.pid = ids.pid;
    if (ids.tid != ids.pid)
        history->thread.process =
            &find(threads, (struct thread_ids){ids.machine, ids.pid, ids.pid, -1}, moment)->thread;
}

struct thread_history *threads_meet(struct threads *threads, struct thread_ids ids, u64 moment)
{
    struct tid *tid = find_tid(threads, ids);
    struct thread_history *history = tid->births.count ? VEC_LAST(&tid->births)->history : NULL;
    if (!history || !may_be(history, ids))
        history = begin_thread(threads, tid, moment);
    learn_pid(threads, history, ids, moment, threads_meet);
    return history;
}

struct thread_history *threads_find(struct threads *threads, struct thread_ids ids, u64 moment)
{
    struct tid *tid = find_tid(threads, ids);
    if (!tid->births.count)
        learn_pid(threads, begin_thread(threads, tid, 0), ids, moment, threads_find);
    const struct birth *births = tid->births.items;
    size_t next = max_u64(COUNT_UP_TO(births, tid->births.count, moment, moment), 1);
    /* The time in a trace lags, so a thread can seem to run before its birth. The pid then tells. */
    if (!may_be(births[next - 1].history, ids) && next < tid->births.count &&
        may_be(births[next].history, ids))
        return births[next].history;
    return births[next - 1].history;
}

/*
 * Whether the thread that has a FORK's tid is an earlier one, and not the child itself. Merely having been
 * seen is no proof: the clocks of two CPUs can put a switch to the child before its FORK.
 */
static bool is_earlier_thread(const struct thread_history *history)
{
    return history->has_exited || history->names.count || history->spaces.count || history->thread.parent;
}

struct thread_history *threads_fork(struct threads *threads, struct machine *machine,
                                    const struct sideband_task *task, u64 moment)
{
    struct thread_ids ids = {machine, task->pid, task->tid, -1};
    struct thread_history *child = threads_meet(threads, ids, moment);
    /* perf makes up FORKs for threads that already existed. Those, and nonsensical ones, begin nothing. */
    if (task->is_made_up || !moment || task->tid <= TID_IDLE || task->tid == task->parent_tid)
        return child;

    if (is_earlier_thread(child)) {
        child = begin_thread(threads, find_tid(threads, ids), moment);
        learn_pid(threads, child, ids, moment, threads_meet);
    }
    struct thread_history *parent =
        threads_meet(threads, (struct thread_ids){machine, task->parent_pid, task->parent_tid, -1}, moment);
    if (parent->names.count)
        add_name(child, VEC_LAST(&parent->names)->comm.name, false, moment);
    if (task->pid == task->tid) {
        child->thread.parent = &parent->thread;
        child->thread.forked_at = moment;
        VEC_PUSH(&parent->children, &child->thread);
    }
    return child;
}

struct thread_history *threads_add_vcpu_thread(struct threads *threads, struct thread_history *host_thread,
                                               struct machine *guest, i32 vcpu)
{
    struct thread_history *history = new_thread(threads, guest, host_thread->thread.tid);
    history->thread.pid = host_thread->thread.pid;
    history->thread.vcpu = vcpu;
    history->host_thread = host_thread;
    add_name(history, arena_printf(&threads->arena, "[guest/%d]", guest->pid), false, 0);
    return host_thread->vcpu_thread = history;
}
