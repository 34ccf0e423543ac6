/* The command line. Meanings are those of perf's manual pages. */
#include "cli/options.h"
#include "support/sandbox.h"

#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static struct options options;
static struct error error;
static const struct selection *const selection = &options.selection;
static const struct itrace_options *const itrace = &options.selection.itrace;

static bool parse_words(enum recording_command command, const char **words)
{
    int count = 0;
    while (words[count])
        count++;
    options_free(&options);
    return options_parse(&options, command, count, (char **)words, &error);
}

#define PARSE(command, ...) parse_words(command, (const char *[]){__VA_ARGS__, NULL})
#define ACCEPT(...) assert_true(PARSE(COMMAND_CONVERT, "pt2db", "in", "out", __VA_ARGS__))
#define REFUSE(cause, ...) expect_refused(PARSE(COMMAND_CONVERT, "pt2db", "in", "out", __VA_ARGS__), cause)

static void expect_refused(bool is_parsed, const char *cause)
{
    assert_false(is_parsed);
    if (!strstr(error.message, cause))
        fail_msg("\"%s\" lacks \"%s\"", error.message, cause);
}

static void defaults(void **state)
{
    (void)state;
    assert_true(PARSE(COMMAND_CONVERT, "pt2db", "-", "out.db"));
    assert_string_equal(options.input, "-");
    assert_string_equal(options.output, "out.db");
    assert_false(options.force || options.quiet || options.strict || options.is_dry_run || itrace->events);
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    assert_int_equal(options.jobs, CPU_COUNT(&cpus));
}

static void flags_and_paths(void **state)
{
    (void)state;
    ACCEPT("-fqj3", "--strict", "--calls-only", "--no-source", "--timings", "--guest-code");
    assert_true(options.force && options.quiet && options.strict && selection->calls_only &&
                options.no_source && options.timings && options.code.guest_code);
    assert_int_equal(options.jobs, 3);

    ACCEPT("--symfs", "a", "--buildid-dir=b", "-k", "c", "--kallsyms=d", "--guestkallsyms=e",
           "--guestvmlinux=f", "--guestmount=g");
    const struct timeline_options *code = &options.code;
    const char *paths[] = {code->symfs,          code->buildid_dir,   code->vmlinux,    code->kallsyms,
                           code->guest_kallsyms, code->guest_vmlinux, code->guest_mount};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_int_equal(paths[i][0], 'a' + i);
}

static void bad_usage(void **state)
{
    (void)state;
    REFUSE("unknown option --fast", "--fast");
    REFUSE("unknown option -z", "-fzq");
    REFUSE("--symfs needs a value", "--symfs");
    REFUSE("--strict takes no value", "--strict=1");
    REFUSE("the path is empty", "--symfs=");
    REFUSE("--jobs '0': expected a number from 1 to 1024", "-j0");
    REFUSE("--jobs '2x'", "-j2x");
    REFUSE("unexpected argument 'third'", "third");
    expect_refused(PARSE(COMMAND_CONVERT, "pt2db"), "expected a recording and a database");
    expect_refused(PARSE(COMMAND_CONVERT, "pt2db", "in"), "expected a database");
    expect_refused(PARSE(COMMAND_CONVERT, "pt2db", "in", "-"), "standard output");
    expect_refused(PARSE(COMMAND_CONVERT, "pt2db", "in", ""), "a path is empty");
}

static void each_command_has_its_options(void **state)
{
    (void)state;
    assert_true(PARSE(COMMAND_INFO, "info", "--symfs", "s", "in"));
    assert_true(PARSE(COMMAND_DUMP, "dump", "--help") && options.wants_help);
    assert_true(PARSE(COMMAND_CONVERT, "pt2db", "--version") && options.wants_version);
    expect_refused(PARSE(COMMAND_INFO, "info", "-f", "in"), "info does not take --force");
    expect_refused(PARSE(COMMAND_DUMP, "dump", "--symfs", "s", "in"), "dump does not take --symfs");
    expect_refused(PARSE(COMMAND_DUMP, "dump", "in", "out"), "unexpected argument 'out'");
}

static void itrace_events(void **state)
{
    (void)state;
    ACCEPT("--itrace=bxwpoIe");
    assert_int_equal(itrace->events, ITRACE_DEFAULT);
    ACCEPT("--itrace=c, r");
    assert_int_equal(itrace->events, ITRACE_BRANCHES | ITRACE_CALLS | ITRACE_RETURNS);
    ACCEPT("--itrace");
    assert_int_equal(itrace->events, 0);
    ACCEPT("--itrace=Zs12qqq");
    assert_true(!itrace->events && itrace->is_timeless && itrace->skip == 12 && itrace->quick == 2);
    ACCEPT("--itrace=xgl");
    assert_true(itrace->call_chain_size == 16 && itrace->branch_stack_size == 64);
    ACCEPT("--itrace=g1024l1");
    assert_true(itrace->call_chain_size == 1024 && itrace->branch_stack_size == 1);

    REFUSE("'d' is not supported", "--itrace=bd");
    ACCEPT("--itrace=bG32");
    REFUSE("'L' is not supported", "--itrace=L");
    REFUSE("flags after 'e'", "--itrace=e-o");
    REFUSE("'s' needs", "--itrace=s");
    REFUSE("from 1 to 1024", "--itrace=g0");
    REFUSE("from 1 to 1024", "--itrace=l1025");
}

static void itrace_periods(void **state)
{
    (void)state;
    static const struct {
        const char *word;
        u64 period;
        enum period_unit unit;
    } cases[] = {
        {"--itrace=i", 100000, PERIOD_NS},
        {"--itrace=i10", 10, PERIOD_NS},
        {"--itrace=i1i", 1, PERIOD_INSTRUCTIONS},
        {"--itrace=i7t", 7, PERIOD_TICKS},
        {"--itrace=i2ms", 2000000, PERIOD_NS},
        {"--itrace=i 3 usg", 3000, PERIOD_NS},
        {"--itrace=i0nss1000000", 0, PERIOD_INSTRUCTIONS},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ACCEPT(cases[i].word);
        assert_int_equal(itrace->events, ITRACE_INSTRUCTIONS);
        assert_int_equal(itrace->period, cases[i].period);
        assert_int_equal(itrace->period_unit, cases[i].unit);
    }
    assert_int_equal(itrace->skip, 1000000);
    REFUSE("out of range", "--itrace=i99999999999999999999");
    REFUSE("out of range", "--itrace=i99999999999999ms");
    REFUSE("'m' is not supported", "--itrace=i1m");
}

static void expect_window(size_t index, u64 from, u64 to, bool is_share)
{
    assert_true(index < selection->windows.count);
    assert_int_equal(selection->windows.items[index].from, from);
    assert_int_equal(selection->windows.items[index].to, to);
    assert_int_equal(selection->windows.items[index].is_share, is_share);
}

static void time_in_seconds(void **state)
{
    (void)state;
    ACCEPT("--time", "1234.567,1234.789 1235,");
    expect_window(0, 1234567000000, 1234789000000, false);
    expect_window(1, 1235000000000, UINT64_MAX, false);
    ACCEPT("--time", ",.000000001");
    expect_window(0, 0, 1, false);
    ACCEPT("--time", "8,9 2,5", "--time", "3,4 1,2");
    assert_int_equal(selection->windows.count, 2);
    expect_window(0, 1000000000, 5000000000, false);

    const char *bad[] = {"", ".", "x", "1,2,3", "1.0000000001,", "-1,2", "99999999999,", "1,99999999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REFUSE("expected START,STOP", "--time", bad[i]);
    REFUSE("ends before it starts", "--time=2,1");
}

static void spaces_in_times(void **state)
{
    (void)state;
    const char *one_range[] = {"1, 2", "1 ,2", "1 , 2", " 1,\t2\r\n", "1,\u00a02"};
    for (size_t i = 0; i < COUNT_OF(one_range); i++) {
        ACCEPT("--time", one_range[i]);
        assert_int_equal(selection->windows.count, 1);
        expect_window(0, 1000000000, 2000000000, false);
    }
    ACCEPT("--time", "1, 2 3, 4");
    expect_window(1, 3000000000, 4000000000, false);
    ACCEPT("--time", "5, 1,2");
    expect_window(0, 1000000000, 2000000000, false);
    expect_window(1, 5000000000, UINT64_MAX, false);
    ACCEPT("--time", ", 2");
    expect_window(0, 0, 2000000000, false);
    ACCEPT("--time", "5 ");
    expect_window(0, 5000000000, UINT64_MAX, false);
    ACCEPT("--time", " 10 % - 20% , 10% / 5 ");
    expect_window(0, 100000, 200000, true);
    expect_window(1, 400000, 500000, true);

    const char *would_lose_an_end[] = {"1 2",       "1,2 3", "1, 2, 3, 4", "1,2 , 3",
                                       "1,2 , 3,4", "1 - 2", "10%, 20%"};
    for (size_t i = 0; i < COUNT_OF(would_lose_an_end); i++)
        REFUSE("expected", "--time", would_lose_an_end[i]);
}

static void time_as_dates(void **state)
{
    (void)state;
    const u64 second = 1000000000, eleven = 1740826800 * second; /* date -d 2025-03-01T11:00Z +%s */
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", true);
    const char *same[] = {
        "2025-03-01T11:00:00.25Z,2025-03-01T11:00:01Z",
        "2025-03-01T12:00:00,25+01:00/2025-03-01T05:30:01-0530",
        "2025-03-01 12:00:00,250, 2025-03-01 12:00:01",
        "2025-03-01 11:00:00.2500000001 UTC , 2025-03-01 13:00:01 +02",
        "20250301T110000.25Z,20250301T120001",
    };
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        ACCEPT("--time", same[i]);
        assert_true(selection->windows.count == 1 && selection->windows.items[0].is_date);
        expect_window(0, eleven + second / 4, eleven + second, false);
    }
    ACCEPT("--time", "2025-03-01T12:00:00,2025-03-01T12:01");
    expect_window(0, eleven, eleven + 60 * second, false);
    ACCEPT("--time", ",2025-07-01T13:00");
    expect_window(0, 0, eleven + second * 122 * 86400, false);

    REFUSE("came twice", "--time=2025-10-26T02:30,");
    REFUSE("was skipped", "--time=2025-03-30T02:30,");
    REFUSE("no such day", "--time=2025-02-29T12:00Z,");
    REFUSE("with a time of day", "--time=2025-03-01,");
    REFUSE("a year from", "--time=1969-12-31T12:00Z,");
    REFUSE("a year from", "--time=9999-01-01T12:00Z,");
    REFUSE("expected START,STOP", "--time=2025-03-01T12:00 PST");
    REFUSE("expected START,STOP", "--time=2025-03-01T12:00:00,12:00:01");
    REFUSE("cannot be mixed", "--time=2025-03-01T12:00Z,5");
    REFUSE("cannot be mixed", "--time=2025-03-01T12:00Z,", "--time=1,2");
}

static void time_in_percent(void **state)
{
    (void)state;
    ACCEPT("--time", "10%/2");
    expect_window(0, 100000, 200000, true);
    ACCEPT("--time", "0%-10%,30%-40.5%");
    expect_window(0, 0, 100000, true);
    expect_window(1, 300000, 405000, true);
    ACCEPT("--time", "10%/1,10%/2");
    expect_window(0, 0, 200000, true);
    ACCEPT("--time", "1%");
    expect_window(0, 0, 10000, true);

    const char *bad[] = {"10%/11", "10%/0", "10%/", "0%", "101%", "0%-10", "10%x", "1,2 10%"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REFUSE("expected parts of 100%", "--time", bad[i]);
    REFUSE("ends before it starts", "--time=20%-10%");
    REFUSE("cannot be mixed", "--time=1,2", "--time=10%");
}

static void lists_and_shards(void **state)
{
    (void)state;
    ACCEPT("-C", "0,4-6", "--cpu=9", "--pid=7, 8", "--tid=0", "--shard=2/3");
    assert_int_equal(selection->cpus.count, 5);
    assert_memory_equal(selection->cpus.items, ((i32[]){0, 4, 5, 6, 9}), 5 * sizeof(i32));
    assert_true(selection->pids.count == 2 && selection->pids.items[1] == 8 && selection->tids.count == 1);
    assert_true(selection->shard == 2 && selection->shard_count == 3);

    const char *bad[] = {"--cpu=",   "--cpu=1,",  "--cpu=3-1",        "--cpu=1x",    "--cpu=0-4000000000",
                         "--pid=-1", "--tid=1-2", "--pid=2147483648", "--shard=0/2", "--shard=3/2",
                         "--shard=1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        REFUSE("expected", bad[i]);
}

static void spaces_in_lists(void **state)
{
    (void)state;
    ACCEPT("--cpu= 0 , 4 - 5 ", "--pid=7 8", "--tid=1\n2\r\n", "--shard= 2 / 3 ", "-j 3 ");
    assert_true(selection->cpus.count == 3 && selection->cpus.items[2] == 5);
    assert_true(selection->pids.count == 2 && selection->pids.items[1] == 8);
    assert_true(selection->tids.count == 2 && selection->tids.items[1] == 2);
    assert_true(selection->shard == 2 && selection->shard_count == 3 && options.jobs == 3);

    sandbox_write("names", "\ufeffone \r\n");
    ACCEPT("--comms=a, b, file://names ");
    const char *names[] = {"a", "b", " b", "one", "one "};
    assert_int_equal(selection->comms.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(selection->comms.items[i], names[i]);
}

static void comms(void **state)
{
    (void)state;
    sandbox_write("names", "one\r\n\ntwo");
    ACCEPT("--comms=CPU 0/KVM,file://names");
    assert_int_equal(selection->comms.count, 3);
    assert_string_equal(selection->comms.items[0], "CPU 0/KVM");
    assert_string_equal(selection->comms.items[1], "one");
    assert_string_equal(selection->comms.items[2], "two");
    REFUSE("no name", "--comms=,");
    REFUSE("absent: No such file", "--comms=file://absent");
}

static void vm_time_correlation(void **state)
{
    (void)state;
    assert_true(PARSE(COMMAND_CONVERT, "pt2db", "--vm-time-correlation=dry-run", "in"));
    assert_true(options.is_dry_run && !options.output);
    ACCEPT("--vm-time-correlation");
    assert_false(options.is_dry_run || selection->tsc_offsets.count);

    ACCEPT("--vm-time-correlation=dry-run 0xffffe42722c64c41 -5:0x1000, 8192 7");
    const struct tsc_offset expected[] = {
        {0xffffe42722c64c41, 0}, {(u64)-5, 0x1000}, {(u64)-5, 8192}, {7, 0}};
    assert_int_equal(selection->tsc_offsets.count, COUNT_OF(expected));
    assert_memory_equal(selection->tsc_offsets.items, expected, sizeof expected);
    REFUSE("expected [dry-run]", "--vm-time-correlation=wet-run");
    REFUSE("expected [dry-run]", "--vm-time-correlation=5:0");
    REFUSE("expected [dry-run]", "--vm-time-correlation=5:1,");
}

static int warn(void *context)
{
    options_warn_of_missing_paths(context);
    return 0;
}

static void a_missing_path_is_a_warning(void **state)
{
    (void)state;
    ACCEPT("--symfs=.", "--vmlinux=in/the/symfs", "--kallsyms=no\033where");
    struct child_result child = sandbox_run(warn, &options);
    assert_string_equal(child.err, "pt2db: warning: --kallsyms no\\x1bwhere: No such file or directory\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults),
        cmocka_unit_test(flags_and_paths),
        cmocka_unit_test(bad_usage),
        cmocka_unit_test(each_command_has_its_options),
        cmocka_unit_test(itrace_events),
        cmocka_unit_test(itrace_periods),
        cmocka_unit_test(time_in_seconds),
        cmocka_unit_test(spaces_in_times),
        cmocka_unit_test(time_as_dates),
        cmocka_unit_test(time_in_percent),
        cmocka_unit_test(lists_and_shards),
        SANDBOXED(spaces_in_lists),
        SANDBOXED(comms),
        cmocka_unit_test(vm_time_correlation),
        SANDBOXED(a_missing_path_is_a_warning),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
