/* Ordinary samples, counter groups and tracepoints. */
#include "perfdata/event.h"
#include "perfdata/tracepoint.h"
#include "support/perf_checks.h"

static struct sample sample_at(const struct recording *recording, size_t index)
{
    struct sample sample;
    assert_true(index < recording_sample_count(recording));
    recording_sample(recording, index, &sample);
    return sample;
}

static struct perf_builder begin(struct perf_event_attr attr)
{
    struct perf_builder perf = {0};
    perf_add_event(&perf, NULL, attr);
    perf_at(&perf, 500, 3, 10, 11);
    return perf;
}

static void put_every_field(perf_bytes *rest)
{
    struct perf_branch_entry branch = {
        .from = 0x10, .to = 0x20, .mispred = 1, .in_tx = 1, .cycles = 777, .type = PERF_BR_RET};
    perf_put(rest, PERF_WORDS(55, 1000, 900));                  /* a counter and its times */
    perf_put(rest, PERF_WORDS(3, PERF_CONTEXT_USER, 0xa, 0xb)); /* the call chain */
    perf_put(rest, PERF_WORDS(PERF_PAIR(4, 0x64636261)));       /* raw */
    perf_put(rest, PERF_WORDS(1, 31));                          /* one branch, and the hardware's index */
    perf_put(rest, &branch, sizeof branch);
    perf_put(rest, PERF_WORDS(0x1234));                               /* the branch's counters */
    perf_put(rest, PERF_WORDS(PERF_SAMPLE_REGS_ABI_64, 1, 2));        /* user registers */
    perf_put(rest, PERF_WORDS(16, 0x5a, 0, 8));                       /* the user stack, half filled */
    perf_put(rest, PERF_WORDS(PERF_PAIR(40, 41 | 42 << 16), 43, 44)); /* weights, data source, transaction */
    perf_put(rest, PERF_WORDS(PERF_SAMPLE_REGS_ABI_32, 9));           /* interrupt registers */
    perf_put(rest, PERF_WORDS(45, 46, 47, 48, 8, 0x77)); /* physical address, cgroup, page sizes, AUX */
}

static struct perf_event_attr attr_with_every_field(void)
{
    struct perf_event_attr attr =
        perf_plain_attr(((PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1) & ~PERF_SAMPLE_WEIGHT);
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | 1 << 19;
    attr.sample_regs_user = 0x81;
    attr.sample_regs_intr = 0x100;
    return attr;
}

static void every_field_is_parsed(void **state)
{
    (void)state;
    struct perf_builder perf = begin(attr_with_every_field());
    perf_bytes rest = {0};
    put_every_field(&rest);
    perf_add_sample(&perf, 0x4000, rest.items, rest.count);
    struct recording *recording = perf_open(&perf);
    struct sample sample = sample_at(recording, 0);
    assert_true(sample.ip == 0x4000 && sample.address == ~0x4000ull && sample.period == 1);
    assert_true(sample.origin.pid == 10 && sample.origin.tid == 11 && sample.origin.cpu == 3);
    assert_true(sample.moment == 500 && sample.origin.time_ns == 500 && sample.cpu_mode == CPU_MODE_USER);
    assert_true(sample.counters.count == 3 && sample.call_chain.count == 3 &&
                word_at(sample.call_chain, 2) == 0xb);
    assert_int_equal(sample.raw_size, 4);
    assert_memory_equal(sample.raw, "abcd", 4);

    assert_int_equal(sample_branch_count(&sample), 1);
    struct sample_branch branch = sample_branch(&sample, 0);
    assert_true(branch.from == 0x10 && branch.to == 0x20 && branch.cycles == 777);
    assert_true(branch.is_mispredicted);

    assert_true(sample.user_registers.mask == 0x81 && word_at(sample.user_registers.values, 1) == 2);
    assert_true(sample.weight == 40);
    assert_true(sample.data_source == 43 && sample.transaction == 44);
    assert_true(sample.interrupt_registers.abi == 1 && word_at(sample.interrupt_registers.values, 0) == 9);
    assert_true(sample.physical_address == 45);
    assert_true(sample.aux_size == 8 && sample.aux[0] == 0x77);
    VEC_FREE(&rest);
    perf_close(&perf, recording);
}

static void a_short_sample_or_a_huge_count_is_a_bad_record(void **state)
{
    (void)state;
    struct perf_builder perf = begin(attr_with_every_field());
    perf_bytes rest = {0};
    put_every_field(&rest);
    for (size_t size = 0; size < rest.count; size += 8)
        perf_add_sample(&perf, 1, rest.items, size);
    memcpy(rest.items + 24, &(u64){(1ull << 61) + 3}, 8); /* times 8, it wraps to the right size */
    perf_add_sample(&perf, 1, rest.items, rest.count);
    struct recording *recording = perf_open(&perf);
    assert_int_equal(recording_sample_count(recording), 0);
    assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), rest.count / 8 + 1);
    VEC_FREE(&rest);
    perf_close(&perf, recording);
}

static void absent_registers_and_stacks_take_one_word(void **state)
{
    (void)state;
    struct perf_event_attr attr =
        perf_plain_attr(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT);
    attr.sample_regs_user = 0xff;
    struct perf_builder perf = begin(attr);
    perf_add_sample(&perf, 1, PERF_WORDS(PERF_SAMPLE_REGS_ABI_NONE, 0, 1ull << 40));
    struct recording *recording = perf_open(&perf);
    struct sample sample = sample_at(recording, 0);
    assert_true(!sample.user_registers.values.count && sample.weight == 1ull << 40);
    assert_int_equal(sample.period, attr.sample_period);
    perf_close(&perf, recording);
}

static void call_chain_markers_set_the_mode(void **state)
{
    (void)state;
    enum cpu_mode mode = CPU_MODE_UNKNOWN;
    assert_true(call_chain_marker(PERF_CONTEXT_KERNEL, &mode) && mode == CPU_MODE_KERNEL);
    assert_true(!call_chain_marker(0xffffffff81000000, &mode) && mode == CPU_MODE_KERNEL);
    assert_true(call_chain_marker(PERF_CONTEXT_GUEST, &mode) && mode == CPU_MODE_KERNEL);
    assert_true(call_chain_marker(PERF_CONTEXT_GUEST_USER, &mode) && mode == CPU_MODE_GUEST_USER);
    assert_true(call_chain_marker(PERF_CONTEXT_USER, &mode) && mode == CPU_MODE_USER);
}

static void samples_find_their_event_and_their_order(void **state)
{
    (void)state;
    struct perf_event_attr attr = perf_plain_attr(PERF_SAMPLE_ID | PERF_SAMPLE_ADDR);
    attr.sample_type &= ~(u64)PERF_SAMPLE_IDENTIFIER;
    for (int is_timed = 0; is_timed < 2; is_timed++) {
        attr.sample_id_all = is_timed;
        struct perf_builder perf = begin(attr);
        perf_add_event(&perf, NULL, attr);
        for (size_t i = 0; i < 3; i++) {
            perf.event = i % 2;
            perf.ring = i == 2 ? 50 : 0; /* an id that no event has */
            perf.time_ns = 900 - i;
            perf_add_sample(&perf, i, NULL, 0);
        }
        struct recording *recording = perf_open(&perf);
        assert_int_equal(recording_sample_count(recording), 2);
        assert_true(sample_at(recording, 0).ip == 1 && sample_at(recording, 0).origin.event->index == 1);
        assert_int_equal(sample_at(recording, 0).moment, is_timed ? 899 : 2);
        assert_int_equal(recording_event(recording, 0)->sample_count, 1);
        assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), 1);
        perf_close(&perf, recording);
    }
}

static void a_group_gives_a_sample_for_each_member_that_advanced(void **state)
{
    (void)state;
    struct perf_event_attr attr = perf_plain_attr(PERF_SAMPLE_READ);
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED | 1 << 4;
    struct perf_builder perf = begin(attr);
    perf_add_event(&perf, NULL, attr);
    const u64 readings[][3] = {{30, 350, 9}, {10, 100, 7}, {20, 200, 7}}; /* time, leader, member */
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        perf.time_ns = readings[i][0];
        perf_add_sample(
            &perf, i,
            PERF_WORDS(3, 0, readings[i][1], perf_id(0, 0), 0, readings[i][2], perf_id(1, 0), 0, 5, 999, 0));
    }
    const u64 expected[][3] = {{10, 0, 100}, {10, 1, 7}, {20, 0, 100}, {30, 0, 150}, {30, 1, 2}};
    struct recording *recording = perf_open(&perf);
    assert_int_equal(recording_sample_count(recording), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct sample sample = sample_at(recording, i);
        assert_int_equal(sample.origin.time_ns, expected[i][0]);
        assert_int_equal(sample.origin.event->index, expected[i][1]);
        assert_int_equal(sample.origin.id, perf_id(expected[i][1], 0));
        assert_int_equal(sample.period, expected[i][2]);
    }
    perf_close(&perf, recording);
}

static void an_inherited_counter_advances_for_each_thread(void **state)
{
    (void)state;
    struct perf_event_attr attr = perf_plain_attr(PERF_SAMPLE_READ);
    attr.read_format = PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = 1;
    struct perf_builder perf = begin(attr);
    const u64 readings[][3] = {
        {1, 100, 100}, {2, 130, 130}, {1, 150, 50}, {1, 20, 20}}; /* tid, value, advance */
    for (size_t i = 0; i < COUNT_OF(readings); i++) {
        perf.tid = (i32)readings[i][0];
        perf_add_sample(&perf, 1, PERF_WORDS(readings[i][1], 0, perf_id(0, 0)));
    }
    struct recording *recording = perf_open(&perf);
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        assert_int_equal(sample_at(recording, i).period, readings[i][2]);
    perf_close(&perf, recording);
}

static i64 number_of(const struct sample *sample, const char *name)
{
    i64 value = 0;
    assert_true(tracepoint_number(tracepoint_field(sample->origin.event->tracepoint, name), sample, &value));
    return value;
}

static void assert_text(const struct sample *sample, const char *name, const char *expected)
{
    const char *text = "";
    size_t length = 0;
    assert_true(
        tracepoint_text(tracepoint_field(sample->origin.event->tracepoint, name), sample, &text, &length));
    assert_int_equal(length, strlen(expected));
    assert_memory_equal(text, expected, length);
}

static void sched_switch_fields_are_read_in_both_modes(void **state)
{
    (void)state;
    for (int is_pipe = 0; is_pipe < 2; is_pipe++) {
        struct perf_builder perf = begin(perf_plain_attr(0));
        perf.is_pipe = is_pipe;
        perf_add_sched_switch(&perf, perf_add_sched_switch_event(&perf), 256, -1, "sixteen-letters!");
        struct recording *recording = perf_open(&perf);
        struct sample sample = sample_at(recording, 0);
        assert_string_equal(sample.origin.event->name, "sched:sched_switch");
        assert_true(number_of(&sample, "prev_pid") == 11 && number_of(&sample, "next_pid") == -1);
        assert_int_equal(number_of(&sample, "prev_state"), 256);
        assert_text(&sample, "next_comm", "sixteen-letters!");
        perf_close(&perf, recording);
    }
}

static void fields_of_every_form_stay_within_the_raw_data(void **state)
{
    (void)state;
    struct perf_event_attr attr = perf_plain_attr(PERF_SAMPLE_RAW);
    attr.type = PERF_TYPE_TRACEPOINT;
    attr.config = 7;
    struct perf_builder perf = begin(attr);
    perf_set_tracing_data(&perf, "demo",
                          "name: all\nID: 7\nformat:\n"
                          "\tfield:__data_loc char[] path;\toffset:0;\tsize:4;\tsigned:0;\n"
                          "\tfield:__rel_loc char[] tail;\toffset:4;\tsize:4;\tsigned:0;\n"
                          "\tfield:const char *pointer;\toffset:8;\tsize:2;\tsigned:0;\n"
                          "\tfield:__data_loc char[] wild;\toffset:8;\tsize:4;\tsigned:0;\n"
                          "\tfield:u8 bytes[4];\toffset:8;\tsize:4;\tsigned:0;\n"
                          "\tfield:int beyond;\toffset:18;\tsize:4;\tsigned:1;\n"
                          "\tfield:;\n\tfield:nameless;\n"
                          "print fmt: \"field:int fake; size:4;\"\n");
    perf_add_sample(&perf, 1,
                    "\x14\0\0\0"
                    "\x0c\0\x05\0"
                    "\x06\0\x02\0"
                    "\xff\xff\x01\0"
                    "/tmp\0\0\0",
                    24);
    struct recording *recording = perf_open(&perf);
    struct sample sample = sample_at(recording, 0);
    const struct tracepoint *tracepoint = sample.origin.event->tracepoint;
    assert_int_equal(tracepoint->field_count, 6);
    assert_text(&sample, "path", "/tmp");
    assert_text(&sample, "tail", "mp");
    assert_int_equal(number_of(&sample, "pointer"), 0xffff);

    const char *const unreadable[] = {"wild", "bytes", "beyond", "absent"};
    for (size_t i = 0; i < COUNT_OF(unreadable); i++) {
        const struct tracepoint_field *field = tracepoint_field(tracepoint, unreadable[i]);
        assert_false(tracepoint_number(field, &sample, &(i64){0}));
        assert_false(tracepoint_text(field, &sample, &(const char *){NULL}, &(size_t){0}));
    }
    perf_close(&perf, recording);
}

static void a_deferred_user_chain_takes_the_place_of_its_cookie(void **state)
{
    (void)state;
    enum { CALLCHAIN_DEFERRED = 22 }; /* these two are newer than the installed header may be */
    const u64 deferred = (u64)-640, kernel = PERF_CONTEXT_KERNEL, first = 0xb00000006, second = 0x200000001;
    struct perf_builder perf = begin(perf_plain_attr(PERF_SAMPLE_CALLCHAIN));
    perf_add_sample(&perf, 1, PERF_WORDS(4, kernel, 0xa, deferred, first));
    perf_add_sample(&perf, 1, PERF_WORDS(2, deferred, first));
    perf_add_sample(&perf, 1, PERF_WORDS(2, deferred, second));
    perf_add_sample(&perf, 1, PERF_WORDS(4, kernel, 0xa, deferred, 77));
    perf_add_sample(&perf, 1, PERF_WORDS(2, PERF_CONTEXT_USER, first));
    perf_add_record(&perf, CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER, PERF_WORDS(first, 2, 0xb, 0xc));
    perf_add_record(&perf, CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER, PERF_WORDS(second, 1, 0xd));
    perf_add_record(&perf, CALLCHAIN_DEFERRED, PERF_RECORD_MISC_USER, PERF_WORDS(77, 2, 0xe)); /* too short */
    const u64 expected[][6] = {{kernel, 0xa, deferred, 0xb, 0xc},
                               {deferred, 0xb, 0xc},
                               {deferred, 0xd},
                               {kernel, 0xa, deferred},
                               {PERF_CONTEXT_USER, first}};
    struct recording *recording = perf_open(&perf);
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct word_list chain = sample_at(recording, i).call_chain;
        for (size_t at = 0; at < COUNT_OF(expected[i]); at++)
            assert_int_equal(at < chain.count ? word_at(chain, at) : 0, expected[i][at]);
    }
    assert_int_equal(problems_of(recording, PROBLEM_BAD_RECORD), 1);
    enum cpu_mode mode = CPU_MODE_KERNEL;
    assert_true(call_chain_marker(deferred, &mode) && mode == CPU_MODE_USER);
    perf_close(&perf, recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_field_is_parsed),
        cmocka_unit_test(a_short_sample_or_a_huge_count_is_a_bad_record),
        cmocka_unit_test(absent_registers_and_stacks_take_one_word),
        cmocka_unit_test(call_chain_markers_set_the_mode),
        cmocka_unit_test(samples_find_their_event_and_their_order),
        cmocka_unit_test(a_group_gives_a_sample_for_each_member_that_advanced),
        cmocka_unit_test(an_inherited_counter_advances_for_each_thread),
        cmocka_unit_test(sched_switch_fields_are_read_in_both_modes),
        cmocka_unit_test(fields_of_every_form_stay_within_the_raw_data),
        cmocka_unit_test(a_deferred_user_chain_takes_the_place_of_its_cookie),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
