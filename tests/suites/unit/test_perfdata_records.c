/* Events, side-band, facts, trace settings, the clock and noted losses. */
#include "base/keyed.h"
#include "perfdata/clock.h"
#include "perfdata/event_table.h"
#include "perfdata/facts.h"
#include "perfdata/sample.h"
#include "perfdata/settings.h"
#include "perfdata/sideband.h"
#include "support/perf_checks.h"

static const u8 some_id[20] = {0xde, 0xad, [19] = 0x42};

static struct sideband sideband_at(const struct recording *recording, size_t index, enum record_type type)
{
    struct sideband sideband;
    assert_true(index < recording_sideband_count(recording));
    recording_sideband(recording, index, &sideband);
    assert_int_equal(sideband.type, type);
    return sideband;
}

static struct perf_builder begin_plain(void)
{
    struct perf_builder perf = {0};
    perf_add_event(&perf, NULL, perf_plain_attr(0));
    perf_at(&perf, 500, 3, 10, 11);
    return perf;
}

static void attr_fields_are_where_the_kernel_has_them(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_event(&perf, "all",
                   (struct perf_event_attr){.type = 9,
                                            .config = 1ull << 40,
                                            .sample_freq = 99,
                                            .freq = 1,
                                            .read_format = 5,
                                            .inherit = 1,
                                            .exclude_user = 1,
                                            .use_clockid = 1,
                                            .clockid = 4,
                                            .context_switch = 1,
                                            .aux_output = 1,
                                            .branch_sample_type = 6,
                                            .sample_regs_user = 7,
                                            .sample_regs_intr = 8,
                                            .aux_sample_size = 4096});
    perf_add_event(&perf, "rest", (struct perf_event_attr){.exclude_kernel = 1, .mmap2 = 1});
    struct recording *recording = perf_open(&perf);
    const struct event *all = recording_event(recording, 1), *rest = recording_event(recording, 2);
    assert_true(all->type == 9 && all->config == 1ull << 40 && all->period == 99 && all->read_format == 5);
    assert_true(all->clockid == 4 && all->branch_sample_type == 6);
    assert_true(all->sample_regs_user == 7 && all->sample_regs_intr == 8 && all->aux_sample_size == 4096);
    assert_true(all->is_frequency && all->inherit && all->exclude_user);
    assert_true(all->use_clockid && all->context_switch && all->aux_output);
    assert_false(all->exclude_kernel || all->tracks_tasks || all->sample_id_all);
    assert_true(rest->exclude_kernel && rest->tracks_tasks);
    assert_ptr_equal(event_table_find(recording_event_table(recording), perf_id(2, 1))->event, rest);
    assert_null(event_table_find(recording_event_table(recording), 7));
    perf_close(&perf, recording);
}

static void every_event_gets_a_name(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    perf_begin_pt(&perf, (struct perf_trace){0});
    perf.events.items[0].name = NULL;
    perf_add_event(&perf, NULL,
                   (struct perf_event_attr){.config = PERF_COUNT_HW_BRANCH_MISSES, .exclude_kernel = 1});
    perf_add_event(&perf, NULL,
                   (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
    perf_add_event(&perf, NULL,
                   (struct perf_event_attr){.type = PERF_TYPE_RAW, .config = 0xc4, .exclude_user = 1});
    perf_add_event(&perf, NULL, (struct perf_event_attr){.type = 33, .config = 1});
    perf_add_sched_switch_event(&perf);
    size_t renamed = perf_add_event(&perf, "old", (struct perf_event_attr){0});
    perf_add_record(&perf, RECORD_EVENT_UPDATE, 0,
                    PERF_WORDS(2, perf_id(renamed, 0), 'n' | 'e' << 8 | 'w' << 16));
    perf_add_record(&perf, RECORD_EVENT_UPDATE, 0, PERF_WORDS(0, perf_id(renamed, 0), 'J')); /* its unit */
    perf_put_u64(&perf.features[16], PERF_PAIR(1, PERF_TYPE_RAW));
    perf_put_sized_text(&perf.features[16], "cpu");

    const char *const names[] = {"intel_pt//",         "branch-misses:u",    "dummy", "cpu/config=0xc4/k",
                                 "type33/config=0x1/", "sched:sched_switch", "new"};
    struct recording *recording = perf_open(&perf);
    assert_int_equal(recording_event_count(recording), COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(recording_event(recording, i)->name, names[i]);
    perf_close(&perf, recording);
}

static void mappings_are_parsed(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_mmap(&perf, 0x1000, 0x2000, 0x3000, "/bin/a", some_id);
    perf_add_record(&perf, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
                    PERF_WORDS(PERF_PAIR(1, 2), 3, 4, 5, PERF_PAIR(8, 1), 77, 78, PERF_PAIR(3, 2), 'x'));
    perf_add_kernel_mmap(&perf, 0xffffffff81000000, 0x100, 9, "[kernel.kallsyms]_text");
    perf_add_record(&perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_MMAP_DATA, PERF_WORDS(0, 1, 2, 3, 'y'));
    struct recording *recording = perf_open(&perf);

    struct sideband first = sideband_at(recording, 0, RECORD_MMAP2);
    assert_true(first.moment == 500 && first.origin.time_ns == 500 && first.origin.cpu == 3);
    assert_true(first.origin.pid == 10 && first.origin.tid == 11 && first.cpu_mode == CPU_MODE_USER);
    assert_true(first.mmap.pid == 10 && first.mmap.tid == 11 && first.mmap.is_executable);
    assert_true(first.mmap.start == 0x1000 && first.mmap.size == 0x2000 && first.mmap.file_offset == 0x3000);
    assert_string_equal(first.mmap.path, "/bin/a");
    assert_int_equal(first.mmap.build_id.size, 20);
    assert_memory_equal(first.mmap.build_id.bytes, some_id, 20);

    struct sideband_mmap data = sideband_at(recording, 1, RECORD_MMAP2).mmap;
    assert_true(data.major == 8 && data.minor == 1 && data.inode == 77);
    assert_true(!data.is_executable && !data.build_id.size);
    struct sideband kernel = sideband_at(recording, 2, RECORD_MMAP);
    assert_true(kernel.cpu_mode == CPU_MODE_KERNEL && kernel.mmap.pid == -1 && kernel.mmap.is_executable);
    assert_false(sideband_at(recording, 3, RECORD_MMAP).mmap.is_executable);
    perf_close(&perf, recording);
}

static void task_records_are_parsed(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_comm(&perf, "sh", true);
    perf_add_fork(&perf, 20, 21);
    perf_add_exit(&perf);
    perf_add_itrace_start(&perf);
    perf_add_switch(&perf, 0);
    perf_add_wide_switch(&perf, PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, 30, 31);
    struct recording *recording = perf_open(&perf);

    struct sideband_comm comm = sideband_at(recording, 0, RECORD_COMM).comm;
    assert_true(comm.pid == 10 && comm.tid == 11 && comm.is_exec);
    assert_string_equal(comm.name, "sh");
    struct sideband_task task = sideband_at(recording, 1, RECORD_FORK).task;
    assert_true(task.pid == 20 && task.tid == 21 && task.parent_pid == 10 && task.parent_tid == 11);
    assert_false(task.is_made_up);
    assert_int_equal(sideband_at(recording, 2, RECORD_EXIT).task.tid, 11);
    assert_int_equal(sideband_at(recording, 3, RECORD_ITRACE_START).itrace_start.tid, 11);
    struct sideband_switch in = sideband_at(recording, 4, RECORD_SWITCH).context_switch;
    assert_true(!in.is_out && !in.is_preempted && in.other_tid == -1);
    struct sideband_switch out = sideband_at(recording, 5, RECORD_SWITCH_CPU_WIDE).context_switch;
    assert_true(out.is_out && out.is_preempted && out.other_pid == 30 && out.other_tid == 31);
    perf_close(&perf, recording);
}

static void kernel_code_records_are_parsed(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_ksymbol(&perf, 0xffffffffc0000000, 64, PERF_RECORD_KSYMBOL_TYPE_OOL,
                     PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER, "trampoline");
    perf_add_text_poke(&perf, 0xffffffff81000010, "\x66\x90", 2, "\xeb\x05\xcc", 3);
    struct recording *recording = perf_open(&perf);
    struct sideband_ksymbol symbol = sideband_at(recording, 0, RECORD_KSYMBOL).ksymbol;
    assert_true(symbol.address == 0xffffffffc0000000 && symbol.size == 64);
    assert_true(symbol.kind == KSYMBOL_OUT_OF_LINE && symbol.is_removed);
    assert_string_equal(symbol.name, "trampoline");
    struct sideband_text_poke poke = sideband_at(recording, 1, RECORD_TEXT_POKE).text_poke;
    assert_true(poke.address == 0xffffffff81000010 && poke.old_size == 2 && poke.new_size == 3);
    assert_memory_equal(poke.old_bytes, "\x66\x90", 2);
    assert_memory_equal(poke.new_bytes, "\xeb\x05\xcc", 3);
    perf_close(&perf, recording);
}

static void an_id_within_the_origin_names_the_event(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    struct perf_event_attr attr = perf_plain_attr(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID);
    attr.sample_type &= ~(u64)PERF_SAMPLE_IDENTIFIER;
    perf_add_event(&perf, NULL, attr);
    perf.event = perf_add_event(&perf, NULL, attr);
    perf_add_id_index(&perf, 4242);
    perf.ring = 2;
    perf_at(&perf, 7, 5, 10, 11);
    perf_add_itrace_start(&perf);
    perf.event = 0;
    perf_add_itrace_start(&perf);
    struct recording *recording = perf_open(&perf);
    struct record_origin guest = sideband_at(recording, 0, RECORD_ITRACE_START).origin;
    assert_true(guest.event->index == 1 && guest.id == perf_id(1, 2) && guest.cpu == 5);
    assert_true(guest.machine_pid == 4242 && guest.vcpu == 2);
    struct record_origin host = sideband_at(recording, 1, RECORD_ITRACE_START).origin;
    assert_true(host.event->index == 0 && host.machine_pid == -1 && host.vcpu == -1);
    assert_int_equal(event_table_find(recording_event_table(recording), host.id)->idx, 2);
    perf_close(&perf, recording);
}

static void timed_records_are_sorted_stably(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    struct perf_event_attr timeless = perf_plain_attr(0);
    timeless.sample_type &= ~(u64)PERF_SAMPLE_TIME;
    perf_add_event(&perf, NULL, timeless);
    const u64 times[] = {30, 10, 30, 20};
    for (i32 i = 0; i < 4; i++) {
        perf_at(&perf, times[i], 0, 1, i);
        perf_add_comm(&perf, "", false);
    }
    perf.event = 1;
    perf_at(&perf, 0, 0, 1, 4);
    perf_add_comm(&perf, "", false);
    perf.event = 0;
    perf_before_start(&perf, 1, 5);
    perf_add_comm(&perf, "", false);

    struct recording *recording = perf_open(&perf);
    assert_true(recording_is_timed(recording));
    const u64 tids[] = {5, 1, 3, 0, 2, 4}, moments[] = {0, 10, 20, 30, 30, 30};
    for (size_t i = 0; i < COUNT_OF(tids); i++) {
        assert_int_equal(sideband_at(recording, i, RECORD_COMM).comm.tid, tids[i]);
        assert_int_equal(sideband_at(recording, i, RECORD_COMM).moment, moments[i]);
    }
    assert_int_equal(sideband_at(recording, 0, RECORD_COMM).origin.cpu, -1);
    perf_close(&perf, recording);
}

static void without_time_a_moment_is_an_ordinal(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    perf_begin_pt(&perf, (struct perf_trace){0}); /* records 1 and 2 */
    perf_at(&perf, 0, 0, 10, 10);
    perf_add_itrace_start(&perf);
    perf_before_start(&perf, 1, 1);
    perf_add_fork(&perf, 10, 10);
    struct recording *recording = perf_open(&perf);
    assert_false(recording_is_timed(recording));
    assert_int_equal(sideband_at(recording, 0, RECORD_FORK).moment, 0);
    assert_true(sideband_at(recording, 0, RECORD_FORK).task.is_made_up);
    assert_int_equal(sideband_at(recording, 1, RECORD_ITRACE_START).moment, 3);
    perf_close(&perf, recording);
}

static void the_sort_is_stable_at_every_length(void **state)
{
    (void)state;
    struct {
        u64 key, order;
    } items[70];
    u64 random = 1;
    for (size_t count = 0; count <= COUNT_OF(items); count++) {
        u64 seen[COUNT_OF(items)] = {0};
        for (size_t i = 0; i < count; i++) {
            random = random * 6364136223846793005 + 1;
            items[i].key = random >> 61 == 7 ? UINT64_MAX : random >> 61;
            items[i].order = i;
        }
        keyed_sort(items, count, sizeof *items);
        for (size_t i = 0; i < count; i++) {
            assert_int_equal(seen[items[i].order]++, 0);
            assert_true(!i || items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].order < items[i].order));
        }
    }
}

static void damaged_records_are_counted_and_passed_over(void **state)
{
    (void)state;
    const u32 types[] = {RECORD_MMAP,
                         RECORD_MMAP2,
                         RECORD_COMM,
                         RECORD_FORK,
                         RECORD_SWITCH_CPU_WIDE,
                         RECORD_KSYMBOL,
                         RECORD_TEXT_POKE,
                         RECORD_SAMPLE,
                         RECORD_AUX,
                         RECORD_AUX_OUTPUT_HW_ID,
                         RECORD_LOST,
                         RECORD_ID_INDEX,
                         RECORD_AUXTRACE_INFO,
                         RECORD_AUXTRACE,
                         RECORD_AUXTRACE_ERROR,
                         RECORD_TIME_CONV,
                         RECORD_FEATURE,
                         RECORD_BUILD_ID,
                         RECORD_EVENT_UPDATE,
                         RECORD_TRACING_DATA,
                         RECORD_ATTR};
    struct perf_builder perf = begin_plain();
    perf.is_pipe = true;
    for (size_t i = 0; i < 10 * COUNT_OF(types); i++)
        perf_add_record(&perf, types[i % COUNT_OF(types)], 0, NULL, 0);
    perf_add_record(&perf, PERF_RECORD_COMM, 0, PERF_WORDS(0, UINT64_MAX)); /* a name without an end */
    perf_add_exit(&perf);
    struct recording *recording = perf_open(&perf);
    assert_int_equal(recording_sideband_count(recording), 1);
    assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), 10 * COUNT_OF(types) + 1);
    assert_int_equal(recording_problems(recording)->count, 101);
    perf_close(&perf, recording);
}

static void facts_come_from_the_features_in_both_modes(void **state)
{
    (void)state;
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        struct perf_builder perf = begin_plain();
        perf.is_pipe = is_pipe;
        perf_add_exit(&perf);
        const char *const texts[] = {[3] = "box", "6.1.0",      "6.1",
                                     "x86_64",    [8] = "Xeon", "GenuineIntel,6,143,8"};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            if (texts[i])
                perf_put_sized_text(&perf.features[i], texts[i]);
        perf_put_u64(&perf.features[7], PERF_PAIR(8, 6));
        perf_put_u64(&perf.features[10], 1024);
        perf_put_u32(&perf.features[11], 2);
        perf_put_sized_text(&perf.features[11], "perf");
        perf_put_sized_text(&perf.features[11], "record");
        perf_put(&perf.features[29], PERF_WORDS(PERF_PAIR(1, 4), 1700, 300));
        struct recording *recording = perf_open(&perf);
        const struct recording_facts *facts = recording_facts(recording);
        assert_string_equal(facts->hostname, "box");
        assert_string_equal(facts->os_release, "6.1.0");
        assert_string_equal(facts->perf_version, "6.1");
        assert_string_equal(facts->arch, "x86_64");
        assert_string_equal(facts->cpu_description, "Xeon");
        assert_string_equal(facts->command_line, "perf record");
        assert_true(facts->cpu_family == 6 && facts->cpu_model == 143);
        assert_true(facts->cpus_available == 8 && facts->cpus_online == 6 && facts->memory_kb == 1024);
        struct wall_clock clock = facts->wall_clock;
        assert_true(clock.is_known && clock.clockid == 4 && clock.wall_ns == 1700 && clock.clock_ns == 300);
        perf_close(&perf, recording);
    }
}

static void a_damaged_feature_costs_only_itself(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_exit(&perf);
    const size_t damaged[] = {1, 2, 3, 11};
    for (size_t i = 0; i < COUNT_OF(damaged); i++)
        perf_put_u64(&perf.features[damaged[i]], UINT64_MAX);
    perf_put_sized_text(&perf.features[9], "0x00000000410fd0c0");
    struct recording *recording = perf_open(&perf);
    const struct recording_facts *facts = recording_facts(recording);
    assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), COUNT_OF(damaged));
    assert_true(!facts->hostname && !facts->command_line && facts->cpuid && !facts->cpu_family);
    perf_close(&perf, recording);
}

static void build_ids_have_a_size_only_if_they_say_so(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_build_id(&perf, "/bin/a", some_id, PERF_RECORD_MISC_USER, -1);
    perf.features[2].items[32] = 8;
    perf_add_record(&perf, RECORD_BUILD_ID, PERF_RECORD_MISC_GUEST_KERNEL,
                    PERF_WORDS(PERF_PAIR(77, 1), 2, 3, PERF_PAIR(0, 'k')));
    struct recording *recording = perf_open(&perf);
    const struct recording_facts *facts = recording_facts(recording);
    assert_int_equal(facts->build_ids.count, 2);
    const struct recorded_build_id *guest = &facts->build_ids.items[0], *user = guest + 1;
    assert_true(guest->machine_pid == 77 && guest->cpu_mode == CPU_MODE_GUEST_KERNEL && guest->id.size == 20);
    assert_string_equal(guest->path, "k");
    assert_true(user->machine_pid == -1 && user->cpu_mode == CPU_MODE_USER);
    assert_string_equal(build_id_format(&user->id).hex, "dead000000000000");
    perf_close(&perf, recording);
}

static void pt_settings_are_decoded(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    u64 config = 1 | PERF_PT_CYC | 1 << 4 | 1 << 5 | PERF_PT_MTC | PERF_PT_TSC | PERF_PT_NORETCOMP | 1 << 12 |
                 9 << PERF_PT_MTC_PERIOD_SHIFT | 2 << 19 | 5 << 24 | 1ull << 31 | 1ull << 55;
    perf_begin_pt(
        &perf, (struct perf_trace){.is_per_cpu = true, .is_snapshot = true, .config = config, .switches = 2});
    struct recording *recording = perf_open(&perf);
    const struct trace_settings *pt = recording_trace_settings(recording);
    assert_true(pt->kind == TRACE_PT && pt->event == recording_event(recording, 0));
    assert_true(pt->is_per_cpu && pt->is_snapshot && !pt->is_sampled && pt->switches == SWITCHES_OWN_THREADS);
    assert_true(pt->has_tsc && pt->has_mtc && pt->has_cyc && !pt->has_branches && pt->no_tnt);
    assert_true(pt->no_return_compression && pt->has_event_trace && pt->has_power_events);
    assert_true(pt->has_ptwrite && pt->has_fup_on_ptwrite && !pt->filter_text);
    assert_true(pt->mtc_period == 9 && pt->cyc_threshold == 2 && pt->psb_period == 5);
    assert_true(pt->tsc_ctc_numerator == 4 && pt->tsc_ctc_denominator == 1 && pt->max_non_turbo_ratio == 20);
    assert_int_equal(tsc_to_ns(recording_clock(recording), 1234), 1234);
    perf_close(&perf, recording);
}

static void the_oldest_pt_record_is_enough(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    perf_add_event(&perf, NULL, (struct perf_event_attr){.type = 6, .config = 0x600});
    perf_add_record(&perf, RECORD_AUXTRACE_INFO, 0, PERF_WORDS(1, 6, 0, 1, 0, 0, 0x400, 0x800, 1, 0, 1));
    struct recording *recording = perf_open(&perf);
    const struct trace_settings *pt = recording_trace_settings(recording);
    assert_true(pt->has_tsc && pt->has_branches && !pt->has_mtc && !pt->tsc_ctc_denominator);
    assert_int_equal(recording_problems(recording)->count, 0);
    const struct tsc_clock *clock = recording_clock(recording);
    assert_true(!clock->is_known && !tsc_to_ns(clock, 5) && !ns_to_tsc(clock, 5));
    perf_close(&perf, recording);
}

static void address_filters_are_parsed(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    perf_begin_pt(&perf,
                  (struct perf_trace){.filter = "filter 0x1000/0x20@/bin/a,stop 0xffffffff81000000/0x10,"
                                                "start 0x40 @ /lib/b, stop 0x50@/lib/b filter main"});
    const struct address_filter expected[] = {{FILTER_TRACE, 0x1000, 0x20, "/bin/a"},
                                              {FILTER_TRACE_STOP, 0xffffffff81000000, 0x10, NULL},
                                              {FILTER_START, 0x40, 0, "/lib/b"},
                                              {FILTER_STOP, 0x50, 0, "/lib/b"}};
    struct recording *recording = perf_open(&perf);
    const struct trace_settings *pt = recording_trace_settings(recording);
    assert_int_equal(pt->filters.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct address_filter *got = &pt->filters.items[i];
        assert_true(got->kind == expected[i].kind && got->start == expected[i].start &&
                    got->size == expected[i].size);
        assert_string_equal(got->path ? got->path : "-", expected[i].path ? expected[i].path : "-");
    }
    assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), 1); /* perf never leaves a symbol */
    perf_close(&perf, recording);
}

static void the_clock_converts_both_ways(void **state)
{
    (void)state;
    const u64 zero = (u64)-32742323311, tsc = 0xafe29e3ab9540, mult = 0x2819aa06;
    for (int is_old = 0; is_old < 2; is_old++) {
        struct perf_builder perf = begin_plain();
        perf_add_record(&perf, RECORD_TIME_CONV, 0, (const u64[]){31, mult, zero, 0, 0, 1}, is_old ? 24 : 48);
        struct recording *recording = perf_open(&perf);
        const struct tsc_clock *clock = recording_clock(recording);
        /* The formula in the kernel's header. */
        u64 ns = zero + (tsc >> 31) * mult + ((tsc & 0x7fffffff) * mult >> 31);
        assert_int_equal(tsc_to_ns(clock, tsc), ns);
        assert_int_equal(tsc_to_ns(clock, ns_to_tsc(clock, ns)), ns);
        assert_int_equal(tsc_to_ns(clock, ns_to_tsc(clock, ns) - 1), ns - 1);
        perf_close(&perf, recording);
    }
}

static void a_short_counter_wraps(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_record(&perf, RECORD_TIME_CONV, 0, PERF_WORDS(0, 1, 0, 0x1f0, 0xff, 0x101));
    struct recording *recording = perf_open(&perf);
    assert_int_equal(tsc_to_ns(recording_clock(recording), 0x05), 0x205);
    perf_close(&perf, recording);
}

static void lost_records_are_counted_once(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_record(&perf, PERF_RECORD_LOST, 0, PERF_WORDS(perf_id(0, 0), 30));
    perf_add_record(&perf, PERF_RECORD_LOST_SAMPLES, 0, PERF_WORDS(1));
    perf_add_record(&perf, PERF_RECORD_LOST_SAMPLES, 1 << 15, PERF_WORDS(1000)); /* by a BPF filter */
    perf_before_start(&perf, 0, 0);
    perf_add_record(&perf, PERF_RECORD_LOST_SAMPLES, 0, PERF_WORDS(20)); /* the totals of two events */
    perf_add_record(&perf, PERF_RECORD_LOST_SAMPLES, 0, PERF_WORDS(14));
    struct recording *recording = perf_open(&perf);
    assert_int_equal(problems_of(recording, PROBLEM_LOST_RECORDS), 35);
    const struct problem *first = recording_problems(recording)->items;
    assert_true(first->count == 30 && first->time_ns == 500 && first->cpu == 3 && first->tid == 11);
    perf_close(&perf, recording);
}

static void decoder_errors_of_an_injected_file_keep_their_kind(void **state)
{
    (void)state;
    const struct {
        u32 code;
        char text[64];
        enum problem_kind kind;
    } errors[] = {{3, "Bad packet", PROBLEM_BAD_PACKET},
                  {5, "Failed to get instruction", PROBLEM_MISSING_CODE},
                  {6, "Trace doesn't match instruction", PROBLEM_MISMATCH},
                  {7, "Overflow packet", PROBLEM_OVERFLOW},
                  {8, "Lost trace data", PROBLEM_LOST_DATA},
                  {9, "Lost trace data", PROBLEM_LOST_DATA},
                  {99, "", PROBLEM_BAD_PACKET}};
    struct perf_builder perf = begin_plain();
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        perf_bytes body = {0};
        perf_put(&body,
                 PERF_WORDS(PERF_PAIR(1, errors[i].code), PERF_PAIR(2, 10), PERF_PAIR(11, i % 2), 0x4000));
        if (i % 2)
            perf_put_u64(&body, 900);
        perf_put_text(&body, errors[i].text);
        perf_add_record(&perf, RECORD_AUXTRACE_ERROR, 0, body.items, body.count);
        VEC_FREE(&body);
    }
    struct recording *recording = perf_open(&perf);
    assert_int_equal(recording_problems(recording)->count, COUNT_OF(errors));
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        const struct problem *problem = &recording_problems(recording)->items[i];
        assert_int_equal(problem->kind, errors[i].kind);
        assert_true(problem->cpu == 2 && problem->pid == 10 && problem->tid == 11 && problem->ip == 0x4000);
        assert_int_equal(problem->time_ns, i % 2 ? 900 : 0);
        assert_holds(problem->message, errors[i].text);
    }
    perf_close(&perf, recording);
}

static void a_list_of_mappings_that_timed_out_is_a_loss(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_before_start(&perf, 10, 11);
    perf_add_mmap(&perf, 0x1000, 0x1000, 0, "/first", NULL);
    perf_add_record(&perf, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT,
                    PERF_WORDS(PERF_PAIR(10, 11), 0x4000, 0x1000, 0, 0, 0, 0, PERF_PAIR(5, 2), 'a'));
    struct recording *recording = perf_open(&perf);
    assert_string_equal(sideband_at(recording, 1, RECORD_MMAP2).mmap.path, "a");
    assert_int_equal(recording_problems(recording)->count, 1);
    const struct problem *problem = recording_problems(recording)->items;
    assert_true(problem->kind == PROBLEM_LOST_RECORDS && problem->pid == 10);
    assert_holds(problem->message, "above 0x4000; raise --proc-map-timeout");
    perf_close(&perf, recording);
}

static void a_garbled_tsc_gives_no_negative_time(void **state)
{
    (void)state;
    struct perf_builder perf = begin_plain();
    perf_add_record(&perf, RECORD_TIME_CONV, 0, PERF_WORDS(0, 1, (u64)-1000));
    struct recording *recording = perf_open(&perf);
    const struct tsc_clock *clock = recording_clock(recording);
    const u64 top = INT64_MAX;
    const u64 times[][2] = {
        {1, 0}, {999, 0}, {1001, 1}, {top + 999, top - 1}, {top + 1001, top}, {top + top / 4, top}};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_int_equal(tsc_to_ns(clock, times[i][0]), times[i][1]);
    assert_int_equal(ticks_to_ns(clock, 7), 7);
    perf_close(&perf, recording);
}

static void a_garbled_record_gives_no_negative_time(void **state)
{
    (void)state;
    const u64 garbled = 0x9000000000000000;
    struct perf_builder perf = begin_plain();
    perf_at(&perf, garbled, 3, 10, 11);
    perf_add_comm(&perf, "name", false);
    perf_add_sample(&perf, 1, NULL, 0);
    perf_add_record(&perf, RECORD_AUXTRACE_ERROR, 0,
                    PERF_WORDS(PERF_PAIR(1, 3), 0, PERF_PAIR(11, 1), 0, garbled, 0));
    struct recording *recording = perf_open(&perf);
    struct sample sample;
    recording_sample(recording, 0, &sample);
    assert_int_equal(sample.origin.time_ns, INT64_MAX);
    assert_int_equal(sideband_at(recording, 0, RECORD_COMM).moment, INT64_MAX);
    assert_int_equal(recording_problems(recording)->items[0].time_ns, INT64_MAX);
    perf_close(&perf, recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attr_fields_are_where_the_kernel_has_them),
        cmocka_unit_test(every_event_gets_a_name),
        cmocka_unit_test(mappings_are_parsed),
        cmocka_unit_test(task_records_are_parsed),
        cmocka_unit_test(kernel_code_records_are_parsed),
        cmocka_unit_test(an_id_within_the_origin_names_the_event),
        cmocka_unit_test(timed_records_are_sorted_stably),
        cmocka_unit_test(without_time_a_moment_is_an_ordinal),
        cmocka_unit_test(the_sort_is_stable_at_every_length),
        cmocka_unit_test(damaged_records_are_counted_and_passed_over),
        cmocka_unit_test(facts_come_from_the_features_in_both_modes),
        cmocka_unit_test(a_damaged_feature_costs_only_itself),
        cmocka_unit_test(build_ids_have_a_size_only_if_they_say_so),
        cmocka_unit_test(pt_settings_are_decoded),
        cmocka_unit_test(the_oldest_pt_record_is_enough),
        cmocka_unit_test(address_filters_are_parsed),
        cmocka_unit_test(the_clock_converts_both_ways),
        cmocka_unit_test(a_short_counter_wraps),
        cmocka_unit_test(lost_records_are_counted_once),
        cmocka_unit_test(decoder_errors_of_an_injected_file_keep_their_kind),
        cmocka_unit_test(a_list_of_mappings_that_timed_out_is_a_loss),
        cmocka_unit_test(a_garbled_tsc_gives_no_negative_time),
        cmocka_unit_test(a_garbled_record_gives_no_negative_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
