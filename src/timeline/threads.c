/* Each tid has its lives in order of birth. The first also stands for all time before it. */
#include "timeline/threads.h"

#include "base/sorted.h"

struct tid_key {
    struct machine *machine;
    i32 tid;
    i32 cpu; /* -1, but for idle and unknown threads */
};

struct birth {
    u64 moment;
    struct life *life;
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
    VEC_EACH (life, &threads->lives) {
        VEC_FREE(&(*life)->names);
        VEC_FREE(&(*life)->children);
        VEC_FREE(&(*life)->absences);
        VEC_FREE(&(*life)->spaces);
    }
    VEC_FREE(&threads->lives);
    hash_free(&threads->tids);
    arena_free(&threads->arena);
}

/* ---- Names ---- */

static void add_name(struct life *life, const char *name, bool is_exec, u64 moment)
{
    struct naming naming = {{.name = name, .thread = &life->thread, .moment = moment, .is_exec = is_exec}, 0};
    if (life->names.count)
        naming.last_exec = VEC_LAST(&life->names)->last_exec;
    if (is_exec)
        naming.last_exec = moment;
    VEC_PUSH(&life->names, naming);
}

static bool is_named(const struct life *life, const char *name, size_t length)
{
    const char *current = life->names.count ? VEC_LAST(&life->names)->comm.name : NULL;
    return current && strlen(current) == length && memcmp(current, name, length) == 0;
}

void threads_name(struct threads *threads, struct life *life, const char *name, size_t most, bool is_exec,
                  u64 moment)
{
    size_t length = strnlen(name, most);
    if (life->thread.tid > TID_IDLE && (is_exec || !is_named(life, name, length)))
        add_name(life, arena_strndup(&threads->arena, name, length), is_exec, moment);
}

static size_t names_up_to(const struct life *life, u64 moment)
{
    return COUNT_UP_TO(life->names.items, life->names.count, comm.moment, moment);
}

struct comm *threads_comm(const struct thread *thread, u64 moment, u64 *until)
{
    const struct life *life = life_of(thread);
    *until = MOMENT_NEVER;
    if (!life->names.count)
        return NULL;
    size_t count = names_up_to(life, max_u64(moment, life->names.items[0].comm.moment));
    if (count < life->names.count)
        *until = life->names.items[count].comm.moment;
    return &life->names.items[count - 1].comm;
}

u64 threads_last_exec(const struct thread *thread, u64 moment)
{
    const struct life *life = life_of(thread);
    size_t count = names_up_to(life, moment);
    return count ? life->names.items[count - 1].last_exec : 0;
}

/* ---- Lives ---- */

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

static struct life *new_life(struct threads *threads, struct machine *machine, i32 tid)
{
    struct life *life = arena_alloc(&threads->arena, sizeof *life);
    life->thread =
        (struct thread){.machine = machine, .pid = -1, .tid = tid, .vcpu = -1, .process = &life->thread};
    life->index = threads->lives.count;
    VEC_PUSH(&threads->lives, life);
    return life;
}

static struct life *begin_life(struct threads *threads, struct tid *tid, u64 moment)
{
    struct life *life = new_life(threads, tid->key.machine, tid->key.tid);
    VEC_PUSH(&tid->births, (struct birth){moment, life});
    if (tid->key.tid == TID_IDLE) {
        life->thread.pid = 0;
        add_name(life, "swapper", false, 0);
    }
    return life;
}

static bool tells_pid(struct thread_ids ids)
{
    return ids.pid > 0 && ids.tid > TID_IDLE;
}

static bool may_be(const struct life *life, struct thread_ids ids)
{
    return !tells_pid(ids) || life->thread.pid < 0 || life->thread.pid == ids.pid;
}

/* `find` gives the leader: threads_meet() or threads_find(). */
static void learn_pid(struct threads *threads, struct life *life, struct thread_ids ids, u64 moment,
                      struct life *(*find)(struct threads *, struct thread_ids, u64))
{
    if (life->thread.pid >= 0 || !tells_pid(ids))
        return;
    life->thread.pid = ids.pid;
    if (ids.tid != ids.pid)
        life->thread.process =
            &find(threads, (struct thread_ids){ids.machine, ids.pid, ids.pid, -1}, moment)->thread;
}

struct life *threads_meet(struct threads *threads, struct thread_ids ids, u64 moment)
{
    struct tid *tid = find_tid(threads, ids);
    struct life *life = tid->births.count ? VEC_LAST(&tid->births)->life : NULL;
    if (!life || !may_be(life, ids))
        life = begin_life(threads, tid, moment);
    learn_pid(threads, life, ids, moment, threads_meet);
    return life;
}

struct life *threads_find(struct threads *threads, struct thread_ids ids, u64 moment)
{
    struct tid *tid = find_tid(threads, ids);
    if (!tid->births.count)
        learn_pid(threads, begin_life(threads, tid, 0), ids, moment, threads_find);
    const struct birth *births = tid->births.items;
    size_t next = max_u64(COUNT_UP_TO(births, tid->births.count, moment, moment), 1);
    /* Trace time is a lower bound, so a thread can seem to run before its birth. */
    if (!may_be(births[next - 1].life, ids) && next < tid->births.count && may_be(births[next].life, ids))
        return births[next].life;
    return births[next - 1].life;
}

/* Clocks of two CPUs can put a switch to a thread before its FORK. Anything more is an earlier life. */
static bool has_history(const struct life *life)
{
    return life->has_exited || life->names.count || life->spaces.count || life->thread.parent;
}

struct life *threads_fork(struct threads *threads, struct machine *machine, const struct sideband_task *task,
                          u64 moment)
{
    struct thread_ids ids = {machine, task->pid, task->tid, -1};
    struct life *child = threads_meet(threads, ids, moment);
    if (task->is_made_up || !moment || task->tid <= TID_IDLE || task->tid == task->parent_tid)
        return child;

    if (has_history(child)) {
        child = begin_life(threads, find_tid(threads, ids), moment);
        learn_pid(threads, child, ids, moment, threads_meet);
    }
    struct life *parent =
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

struct life *threads_add_stand_in(struct threads *threads, struct life *host, struct machine *guest, i32 vcpu)
{
    struct life *life = new_life(threads, guest, host->thread.tid);
    life->thread.pid = host->thread.pid;
    life->thread.vcpu = vcpu;
    life->host = host;
    add_name(life, arena_printf(&threads->arena, "[guest/%d]", guest->pid), false, 0);
    return host->stand_in = life;
}
