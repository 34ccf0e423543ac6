/* Threads, their names, and their turns on CPUs. */
#include "support/timeline_scene.h"

enum { OUT = PERF_RECORD_MISC_SWITCH_OUT, PREEMPTED = PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };
enum { NOT_FOLLOWED = -100 };

struct expected_turn {
    u64 earliest, latest;
    i32 tid;
};

#define ASSERT_TURNS(scene, machine, cpu, ...)                                     \
    assert_turns(scene, machine, cpu, (const struct expected_turn[]){__VA_ARGS__}, \
                 COUNT_OF(((const struct expected_turn[]){__VA_ARGS__})))

static void assert_turns(struct scene *scene, const struct machine *machine, i32 cpu,
                         const struct expected_turn *expected, size_t expected_count)
{
    size_t count;
    const struct turn *turns =
        timeline_turns(scene->timeline, machine ? machine : timeline_host(scene->timeline), cpu, &count);
    assert_int_equal(count, expected_count);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(turns[i].thread ? turns[i].thread->tid : NOT_FOLLOWED, expected[i].tid);
        assert_int_equal(turns[i].earliest, expected[i].earliest);
        assert_int_equal(turns[i].latest, expected[i].latest);
    }
}

static void assert_name(const struct thread *thread, u64 moment, const char *name, u64 expected_until)
{
    u64 until;
    const struct comm *comm = timeline_comm(thread, moment, &until);
    assert_string_equal(comm->name, name);
    assert_ptr_equal(comm->thread, thread);
    assert_int_equal(until, expected_until);
}

static void names_follow_fork_rename_and_exec(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    perf_before_start(perf, 1, 1);
    perf_add_fork(perf, 10, 10);
    perf_before_start(perf, 10, 10);
    perf_add_comm(perf, "shell", false);
    perf_at(perf, 100, 0, 10, 10);
    perf_add_fork(perf, 20, 20);
    perf_add_fork(perf, 10, 11);
    perf_at(perf, 150, 0, 10, 11);
    perf_add_comm(perf, "shell", false);
    perf_at(perf, 200, 1, 20, 20);
    perf_add_comm(perf, "make", true);
    perf_at(perf, 300, 1, 20, 20);
    perf_add_comm(perf, "renamed", false);
    scene_build(scene);

    struct thread *shell = scene_thread(scene, 10, 0), *child = scene_thread(scene, 20, 0);
    struct thread *worker = scene_thread(scene, 11, 500);
    assert_null(shell->parent);
    assert_true(child->parent == shell && child->forked_at == 100 && child->process == child);
    assert_true(!worker->parent && worker->process == shell && worker->pid == 10);
    size_t count;
    assert_ptr_equal(timeline_children(shell, &count)[0], child);
    assert_int_equal(count, 1);

    assert_name(worker, 500, "shell", MOMENT_NEVER);
    assert_name(child, 50, "shell", 200);
    assert_name(child, 200, "make", 300);
    assert_name(child, 300, "renamed", MOMENT_NEVER);
    assert_int_equal(timeline_last_exec(child, 50), 0);
    assert_int_equal(timeline_last_exec(child, 199), 0);
    assert_int_equal(timeline_last_exec(child, 999), 200);
}

static void a_tid_can_be_used_again(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    perf_at(perf, 100, 0, 10, 10);
    perf_add_fork(perf, 20, 20);
    perf_at(perf, 200, 0, 20, 20);
    perf_add_exit(perf);
    perf_at(perf, 300, 0, 10, 10);
    perf_add_fork(perf, 20, 20);
    perf_at(perf, 400, 0, 30, 20); /* no record told of this end or beginning */
    perf_add_comm(perf, "third", false);
    scene_build(scene);

    struct thread *first = scene_thread(scene, 20, 100), *second = scene_thread(scene, 20, 300);
    assert_ptr_equal(scene_thread(scene, 20, 299), first);
    assert_true(first->forked_at == 100 && second->forked_at == 300);
    assert_int_equal(scene_thread(scene, 20, 400)->pid, 30);
    assert_int_equal(timeline_thread(scene->timeline, first->machine, 30, 20, -1, 399)->pid, 30);
}

static void threads_without_records_are_made(void **state)
{
    struct scene *scene = *state;
    scene_build(scene);
    struct timeline *timeline = scene->timeline;
    struct machine *host = timeline_host(timeline);
    struct thread *thread = timeline_thread(timeline, host, 70, 71, 2, 5);
    u64 until;
    assert_null(timeline_comm(thread, 5, &until));
    assert_ptr_equal(timeline_thread(timeline, host, -1, 71, 3, 9), thread);
    assert_ptr_equal(thread->process, scene_thread(scene, 70, 0));
    assert_null(scene_code(scene, 71, 0x1000, 5).region);

    struct thread *idle = timeline_thread(timeline, host, 0, 0, 1, 5);
    assert_name(idle, 5, "swapper", MOMENT_NEVER);
    assert_ptr_not_equal(timeline_thread(timeline, host, 0, 0, 2, 5), idle);
    assert_ptr_not_equal(timeline_thread(timeline, host, -1, -1, 1, 5),
                         timeline_thread(timeline, host, -1, -1, 2, 5));
}

enum { MOST_SWITCHES = 16 };

static size_t read_switches(struct scene *scene, struct context_switch *rows)
{
    size_t count = 0;
    memset(rows, 0, MOST_SWITCHES * sizeof *rows);
    for (struct switch_reader reader = {0};
         count < MOST_SWITCHES && timeline_next_switch(scene->timeline, &reader);)
        rows[count++] = reader.change;
    return count;
}

static void switch_at(struct perf_builder *perf, u64 time_ns, i32 cpu, i32 tid, u16 misc, i32 other_tid)
{
    perf_at(perf, time_ns, cpu, tid, tid);
    perf_add_wide_switch(perf, misc, other_tid, other_tid);
}

static void wide_records_make_one_turn_a_switch(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    switch_at(perf, 100, 0, 10, OUT | PREEMPTED, 20);
    perf_at(perf, 105, 0, 20, 20);
    perf_add_itrace_start(perf);
    switch_at(perf, 110, 0, 20, 0, 10);
    switch_at(perf, 200, 0, -1, OUT, -1);
    switch_at(perf, 210, 0, 10, 0, -1);
    switch_at(perf, 300, 0, 10, OUT, 0);
    switch_at(perf, 310, 0, 0, 0, 10);
    switch_at(perf, 450, 1, 10, 0, 30); /* without its outgoing record */
    perf_at(perf, 50, 2, 40, 40);
    perf_add_itrace_start(perf);
    switch_at(perf, 60, 2, 40, OUT, 0);
    perf_add_switch(perf, OUT);
    scene_build(scene);

    ASSERT_TURNS(scene, NULL, 0, {0, 0, 10}, {100, 110, 20}, {200, 210, 10}, {300, 310, 0});
    ASSERT_TURNS(scene, NULL, 1, {0, 0, 30}, {450, 450, 10});
    ASSERT_TURNS(scene, NULL, 2, {50, 50, 40}, {60, 60, 0});
    assert_turns(scene, NULL, 3, NULL, 0);

    struct context_switch rows[MOST_SWITCHES];
    size_t count = read_switches(scene, rows);
    assert_int_equal(count, 9);
    assert_true(rows[2].time_ns == 100 && rows[2].cpu == 0 && rows[2].flags == 3);
    assert_true(rows[3].out->tid == 10 && rows[3].in->tid == 20 && rows[3].flags == 0);
    assert_true(rows[4].out->tid == 20 && rows[5].out->tid == 20);

    const struct thread *thread = scene_thread(scene, 10, 0);
    assert_int_equal(timeline_off_cpu_ns(thread, 0, 1000), 110 + 150);
    assert_int_equal(timeline_off_cpu_ns(thread, 150, 320), 60 + 20);
    assert_int_equal(timeline_off_cpu_ns(thread, 210, 300), 0);
    assert_int_equal(timeline_off_cpu_ns(thread, 400, 350), 0);
}

static void plain_records_leave_gaps(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    static const struct {
        u64 time_ns;
        i32 tid;
        enum { TRACE_START, IN, GOES_OUT } what;
    } story[] = {{100, 10, TRACE_START}, {200, 10, GOES_OUT}, {300, 11, TRACE_START},
                 {305, 11, IN},          {400, 11, GOES_OUT}, {500, 10, IN},
                 {600, 10, GOES_OUT},    {800, 10, GOES_OUT}, {850, 10, IN}};
    for (size_t i = 0; i < COUNT_OF(story); i++) {
        perf_at(perf, story[i].time_ns, story[i].time_ns < 800 ? 0 : 1, 10, story[i].tid);
        if (story[i].what == TRACE_START)
            perf_add_itrace_start(perf);
        else
            perf_add_switch(perf, story[i].what == IN ? 0 : OUT);
    }
    scene_build(scene);

    ASSERT_TURNS(scene, NULL, 0, {100, 100, 10}, {200, 200, NOT_FOLLOWED}, {300, 300, 11},
                 {400, 400, NOT_FOLLOWED}, {500, 500, 10}, {600, 600, NOT_FOLLOWED});
    struct context_switch rows[MOST_SWITCHES];
    size_t count = read_switches(scene, rows);
    assert_true(count == 7 && !rows[0].in && !rows[1].out);
    /* Its return after 600 was lost. */
    assert_int_equal(timeline_off_cpu_ns(scene_thread(scene, 10, 0), 0, 900), 300 + 50);
}

static void tracepoints_stand_in_for_records(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    size_t event = perf_add_sched_switch_event(perf);
    perf_at(perf, 1000, 0, 10, 10);
    perf_add_sched_switch(perf, event, 0, 21, "worker");
    perf_at(perf, 3000, 0, 20, 21);
    perf_add_sched_switch(perf, event, 1, 10, "main");
    scene_build(scene);

    ASSERT_TURNS(scene, NULL, 0, {0, 0, 10}, {1000, 3000, 21}, {3000, 33000, 10});
    struct thread *worker = scene_thread(scene, 21, 0);
    assert_true(worker->pid == 20 && worker->process->tid == 20);
    assert_name(worker, 2000, "worker", MOMENT_NEVER);
    assert_int_equal(timeline_off_cpu_ns(scene_thread(scene, 10, 0), 0, 9000), 2000);
    struct context_switch rows[MOST_SWITCHES];
    size_t count = read_switches(scene, rows);
    assert_true(count == 2 && rows[0].flags == 3 && rows[1].flags == 1 && rows[1].out == worker);

    switch_at(perf, 1010, 0, 10, OUT, 21);
    scene_build(scene);
    ASSERT_TURNS(scene, NULL, 0, {0, 0, 10}, {1010, 1010, 21});
}

static void without_time_there_is_no_time_off_cpu(void **state)
{
    struct scene *scene = *state;
    scene_begin(scene, (struct perf_trace){0});
    perf_at(&scene->perf, 0, -1, 10, 10);
    perf_add_itrace_start(&scene->perf);
    perf_add_switch(&scene->perf, OUT);
    perf_add_switch(&scene->perf, 0);
    scene_build(scene);
    assert_int_equal(timeline_off_cpu_ns(scene_thread(scene, 10, 0), 0, 1000), 0);
}

static void a_guest_has_its_own_threads(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    perf_at(perf, 10, 0, 500, 503);
    perf_add_comm(perf, "CPU 2/KVM", false);
    perf_add_switch(perf, OUT);
    scene_enter_guest(scene, 500);
    switch_at(perf, 100, 2, 503, OUT, 7);
    switch_at(perf, 110, 2, 7, 0, 503);
    scene_build(scene);

    struct machine *guest = timeline_guest(scene->timeline, 500);
    struct thread *host = scene_thread(scene, 503, 0), *vcpu = timeline_vcpu_thread(scene->timeline, host);
    assert_true(guest->pid == 500 && vcpu->machine == guest && vcpu->vcpu == 2 && host->vcpu == -1);
    assert_ptr_equal(timeline_vcpu_thread(scene->timeline, host), vcpu);
    assert_int_equal(timeline_off_cpu_ns(vcpu, 0, 30), 20);
    ASSERT_TURNS(scene, guest, 2, {0, 0, 503}, {100, 110, 7});
    assert_turns(scene, NULL, 2, NULL, 0);
    assert_int_equal(timeline_thread(scene->timeline, guest, -1, 503, -1, 0)->pid, 503);

    struct thread *nameless = timeline_vcpu_thread(scene->timeline, scene_thread(scene, 900, 0));
    assert_true(nameless->vcpu == 0 && nameless->machine->pid == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(names_follow_fork_rename_and_exec),
        SCENE_TEST(a_tid_can_be_used_again),
        SCENE_TEST(threads_without_records_are_made),
        SCENE_TEST(wide_records_make_one_turn_a_switch),
        SCENE_TEST(plain_records_leave_gaps),
        SCENE_TEST(tracepoints_stand_in_for_records),
        SCENE_TEST(without_time_there_is_no_time_off_cpu),
        SCENE_TEST(a_guest_has_its_own_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
