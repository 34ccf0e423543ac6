/* What a conversion tells its user: progress, the warning about space, and the summary. */
#include "cli/progress.h"
#include "cli/summary.h"
#include "support/sandbox.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmocka.h>

static void expect_summary(const struct conversion_result *result, const char *expected)
{
    char text[2048] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    summary_print(out, "out.db", result, 100000000);
    fclose(out);
    assert_string_equal(text, expected);
}

static void a_clean_conversion(void **state)
{
    (void)state;
    expect_summary(&(struct conversion_result){.samples = 3000001,
                                               .branches = 3000000,
                                               .calls = 528000,
                                               .threads = 1,
                                               .trace_bytes = 2600000,
                                               .database_bytes = 65200000},
                   "out.db: 3,000,000 branches, 1 other sample, 528,000 calls, 1 thread, 65.2 MB\n"
                   "Converted 2.60 MB of trace in 100 ms (30.0 million branches a second).\n"
                   "Nothing was lost.\n");
}

static void losses_are_grouped_and_capped(void **state)
{
    (void)state;
    struct loss losses[] = {
        {PROBLEM_MISSING_CODE, "a\033.so", "pass --symfs", 3120},
        {PROBLEM_MISSING_CODE, "b.so", "pass --symfs", 9},
        {PROBLEM_OVERFLOW, "on CPU 1", "", 8},
        {PROBLEM_MISSING_CODE, "kernel", "use --kcore", 7},
        {PROBLEM_MISSING_CODE, "c.so", "pass --symfs", 6},
        {PROBLEM_MISSING_CODE, "d.so", "pass --symfs", 5},
        {PROBLEM_MISSING_CODE, "e.so", "pass --symfs", 4},
        {PROBLEM_MISSING_CODE, "f.so", "pass --symfs", 3},
    };
    expect_summary(&(struct conversion_result){.errors = 3162,
                                               .database_bytes = 4096,
                                               .losses = {losses, COUNT_OF(losses), 0}},
                   "out.db: no samples, 4.10 kB\n"
                   "Converted in 100 ms.\n"
                   "Not everything could be stored. The table `errors` has 3,162 rows:\n"
                   "  missing-code\n"
                   "    3,120 x a\\x1b.so\n"
                   "    9 x b.so\n"
                   "    remedy: pass --symfs\n"
                   "    7 x kernel\n"
                   "    remedy: use --kcore\n"
                   "    6 x c.so\n"
                   "    5 x d.so\n"
                   "    7 x 2 other causes\n"
                   "    remedy: pass --symfs\n"
                   "  overflow\n"
                   "    8 x on CPU 1\n"
                   "For details: pt2db query out.db holes\n");
}

static void the_serial_share_is_of_cpu_time(void **state)
{
    (void)state;
    char text[256] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    summary_print_timings(out, &(struct timings){110000000, 200000000, 20000000, 50000000, 2});
    fclose(out);
    assert_string_equal(text, "timings: wall 110.0 ms, cpu 200.0 ms, serial 20.0 ms (10.0% of cpu), jobs 2, "
                              "peak memory 50.0 MB\n");
}

struct showing {
    const char *terminal; /* NULL for none */
    bool is_quiet;
    u64 estimated_size;
    bool asks_for_bar;
};

static int show_progress(void *context)
{
    const struct showing *showing = context;
    if (showing->terminal)
        dup2(open(showing->terminal, O_WRONLY | O_NOCTTY), STDERR_FILENO);
    setenv("TERM", "xterm", 1);
    struct progress progress;
    progress_begin(
        &progress, open(".", O_PATH), "out.db",
        (struct progress_options){.is_quiet = showing->is_quiet, .wants_bar = showing->asks_for_bar});
    for (u64 done = 1; done <= 2; done++) {
        progress.next_draw_ns = 0;
        progress_update(&progress,
                        &(struct conversion_progress){done, 2, 1000 * done, showing->estimated_size});
    }
    progress_erase();
    fputs("end", stderr);
    return 0;
}

static void expect_on_terminal(bool is_quiet, unsigned short columns, const char *expected)
{
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    assert_false(master < 0 || unlockpt(master) ||
                 ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_col = columns}));
    sandbox_run(show_progress, &(struct showing){.terminal = ptsname(master), .is_quiet = is_quiet});
    char text[512] = "";
    for (ssize_t size = 0, got = 1; got > 0 && !strstr(text, "end"); size += got)
        got = read(master, text + size, sizeof text - 1 - (size_t)size);
    assert_string_equal(text, expected);
    close(master);
}

static void the_bar_is_for_a_terminal_or_on_request(void **state)
{
    (void)state;
    expect_on_terminal(false, 80,
                       "\r[############------------]  50%  1,000 samples\033[K"
                       "\r[########################] 100%  2,000 samples, writing calls and indexes\033[K"
                       "\r\033[Kend");
    expect_on_terminal(false, 4, "\r[##\033[K\r[##\033[K\r\033[Kend");
    expect_on_terminal(true, 80, "end");
    struct child_result child = sandbox_run(show_progress, &(struct showing){.estimated_size = 1});
    assert_string_equal(child.err, "end");
    child = sandbox_run(show_progress, &(struct showing){.is_quiet = true, .asks_for_bar = true});
    assert_non_null(strstr(child.err, "]  50%  1,000 samples"));
}

static void too_little_space_is_warned_of_once(void **state)
{
    (void)state;
    struct child_result child =
        sandbox_run(show_progress, &(struct showing){.estimated_size = UINT64_MAX / 2});
    assert_ptr_equal(strstr(child.err, "pt2db: warning: out.db will need about 9.22 EB, and "), child.err);
    assert_non_null(strstr(child.err, "B is free; --survey, --calls-only, --time"));
    assert_string_equal(strchr(child.err, '\n'), "\nend");
}

static void a_large_conversion_is_told_of_surveys(void **state)
{
    (void)state;
    struct child_result child = sandbox_run(show_progress, &(struct showing){.estimated_size = 3100000000});
    assert_ptr_equal(strstr(child.err, "will need about 3.10 GB"), strstr(child.err, "will need"));
    assert_non_null(strstr(child.err, "--survey"));
    assert_string_equal(strchr(child.err, '\n'), "\nend");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_conversion),
        cmocka_unit_test(losses_are_grouped_and_capped),
        cmocka_unit_test(the_serial_share_is_of_cpu_time),
        SANDBOXED(the_bar_is_for_a_terminal_or_on_request),
        SANDBOXED(a_large_conversion_is_told_of_surveys),
        SANDBOXED(too_little_space_is_warned_of_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
