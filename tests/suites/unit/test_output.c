/*
 * The output file appears whole or not at all, whatever the file system lacks and however the process ends.
 */
#include "cli/output.h"
#include "cli/process.h"
#include "support/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

/* Each lacks what those before it lack. These three functions stand in for the C library's. */
static enum { LACKS_NOTHING, LACKS_UNNAMED_FILES, LACKS_NOREPLACE, LACKS_LINKS, SYSTEM_COUNT } system_kind;

static int refuse(int code)
{
    errno = code;
    return -1;
}

int access(const char *name, int type)
{
    bool is_hidden = system_kind >= LACKS_UNNAMED_FILES && strncmp(name, "/proc/", 6) == 0;
    return is_hidden ? refuse(ENOENT) : faccessat(AT_FDCWD, name, type, 0);
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags)
{
    return system_kind >= LACKS_NOREPLACE ? refuse(EINVAL)
                                          : (int)syscall(SYS_renameat2, oldfd, old, newfd, new, flags);
}

int link(const char *from, const char *to)
{
    return system_kind >= LACKS_LINKS ? refuse(EPERM) : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

static struct output output;
static struct error error;

static bool begin(const char *name, bool may_replace)
{
    return output_open(&output, name, "in", may_replace, &error) && write(output.descriptor, "new", 3) == 3;
}

static void publish(const char *name, bool may_replace)
{
    assert_true(begin(name, may_replace));
    assert_true(output_publish(&output, &error));
    output_close(&output);
    assert_string_equal(sandbox_read(name), "new");
}

static void expect_refused(const char *name, const char *input, bool may_replace, const char *cause)
{
    assert_false(output_open(&output, name, input, may_replace, &error));
    if (!strstr(error.message, cause))
        fail_msg("\"%s\" lacks \"%s\"", error.message, cause);
}

static void it_appears_when_published(void **state)
{
    (void)state;
    for (system_kind = 0; system_kind < SYSTEM_COUNT; system_kind++) {
        assert_true(begin("out.db", false));
        assert_int_equal(sandbox_list(".")[0], system_kind == LACKS_NOTHING ? '\0' : '.');
        output_close(&output);
        assert_string_equal(sandbox_list("."), "");

        publish("out.db", false);
        sandbox_write("out.db", "earlier");
        expect_refused("out.db", "in", false, "out.db: already exists; pass -f");
        publish("out.db", true);
        assert_string_equal(sandbox_list("."), "out.db");
        unlink("out.db");
    }
}

static void of_two_conversions_to_one_name_the_later_fails(void **state)
{
    (void)state;
    for (system_kind = 0; system_kind < SYSTEM_COUNT; system_kind++) {
        assert_true(begin("out.db", false));
        sandbox_write("out.db", "the other's");
        assert_false(output_publish(&output, &error));
        assert_non_null(strstr(error.message, "already exists"));
        output_close(&output);
        assert_string_equal(sandbox_list("."), "out.db");
        assert_string_equal(sandbox_read("out.db"), "the other's");
        unlink("out.db");
    }
}

static void the_input_is_never_the_output(void **state)
{
    (void)state;
    sandbox_write("in", "recording");
    assert_false(symlink("in", "soft") || linkat(AT_FDCWD, "in", AT_FDCWD, "x-wal", 0));
    expect_refused("./in", "in", true, "is the input");
    expect_refused("soft", "in", true, "is the input");
    expect_refused("x-wal", "soft", true, "is the input");
    expect_refused("x", "in", true, "for its journal");

    assert_false(mkdir("dir", 0700) || mkdir("dir/kcore_dir", 0700) || symlink("../in", "dir/data"));
    expect_refused("dir/out.db", "dir", true, "lies in it");
    expect_refused("dir/kcore_dir/kcore", "dir/", true, "lies in it");
    expect_refused("in", "dir", true, "lies in it");
    assert_true(output_open(&output, "out.db", "dir", false, &error));
    output_close(&output);

    assert_non_null(freopen("in", "r", stdin));
    expect_refused("in", "-", true, "is the input");
}

static void only_a_regular_file_is_replaced(void **state)
{
    (void)state;
    assert_false(mkdir("dir", 0700) || mkfifo("fifo", 0600) || symlink("nowhere", "dangling"));
    expect_refused("dir", "in", true, "dir: is a directory");
    expect_refused("fifo", "in", true, "fifo: is not a regular file");
    expect_refused("dangling", "in", true, "not a regular file");
    expect_refused("absent/out.db", "in", true, "absent/out.db: cannot create it: No such file");
    expect_refused("absent/", "in", true, "cannot create it");

    sandbox_write("dir/real.db", "earlier");
    assert_false(symlink("dir/real.db", "link.db"));
    publish("link.db", true);
    assert_string_equal(sandbox_read("dir/real.db"), "new");
}

static void stale_journals_never_meet_the_new_file(void **state)
{
    (void)state;
    sandbox_write("out.db-journal", "stale");
    expect_refused("out.db", "in", false, "out.db-journal: is left from an earlier database");
    sandbox_write("out.db-wal", "stale");
    sandbox_write("out.db-shm", "stale");
    assert_true(begin("out.db", true));
    output_close(&output);
    assert_string_equal(sandbox_list("."), "out.db-journal out.db-shm out.db-wal");
    publish("out.db", true);
    assert_string_equal(sandbox_list("."), "out.db");

    sandbox_write("out.db", "earlier");
    assert_false(mkdir("out.db-wal", 0700));
    assert_true(begin("out.db", true));
    assert_false(output_publish(&output, &error));
    output_close(&output);
    assert_string_equal(sandbox_list("."), "out.db out.db-wal");
    assert_string_equal(sandbox_read("out.db"), "earlier");
}

/* SIGXFSZ comes from a real limit. */
static int die_while_writing(void *context)
{
    int number = *(int *)context;
    signal(number, SIG_DFL);
    process_prepare();
    begin("out.db", true);
    if (number != SIGXFSZ)
        raise(number);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, 1000});
    if (pwrite(output.descriptor, "x", 1, 2000) < 0)
        fatal("%s", strerror(errno));
    return 0;
}

static void expect_clean_death(int number, int status, const char *message)
{
    struct child_result child = sandbox_run(die_while_writing, &number);
    assert_int_equal(child.status, status);
    assert_string_equal(child.err, message);
    assert_string_equal(sandbox_list("."), "out.db");
    assert_string_equal(sandbox_read("out.db"), "earlier");
}

static void a_death_leaves_only_the_earlier_file(void **state)
{
    (void)state;
    sandbox_write("out.db", "earlier");
    expect_clean_death(SIGKILL, -SIGKILL, "");
    for (system_kind = 0; system_kind <= LACKS_UNNAMED_FILES; system_kind++) {
        expect_clean_death(SIGINT, -SIGINT, "pt2db: interrupted\n");
        expect_clean_death(SIGTERM, -SIGTERM, "pt2db: stopped by SIGTERM\n");
        expect_clean_death(SIGPIPE, -SIGPIPE, "");
        expect_clean_death(SIGXFSZ, 1, "pt2db: File too large\n");
    }
}

static int print_to_closed_output(void *context)
{
    (void)context;
    close(STDOUT_FILENO);
    signal(SIGHUP, SIG_IGN);
    process_prepare();
    raise(SIGHUP);
    begin("out.db", false);
    puts("this must not land in out.db");
    return process_finish(0);
}

static void closed_streams_and_ignored_signals_stay_so(void **state)
{
    (void)state;
    struct child_result child = sandbox_run(print_to_closed_output, NULL);
    assert_int_equal(child.status, 1);
    assert_non_null(strstr(child.err, "pt2db: standard output: "));
}

static int enter(void **state)
{
    system_kind = LACKS_NOTHING;
    return sandbox_enter(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(it_appears_when_published, enter, sandbox_leave),
        cmocka_unit_test_setup_teardown(of_two_conversions_to_one_name_the_later_fails, enter, sandbox_leave),
        cmocka_unit_test_setup_teardown(the_input_is_never_the_output, enter, sandbox_leave),
        cmocka_unit_test_setup_teardown(only_a_regular_file_is_replaced, enter, sandbox_leave),
        cmocka_unit_test_setup_teardown(stale_journals_never_meet_the_new_file, enter, sandbox_leave),
        cmocka_unit_test_setup_teardown(a_death_leaves_only_the_earlier_file, enter, sandbox_leave),
        cmocka_unit_test_setup_teardown(closed_streams_and_ignored_signals_stay_so, enter, sandbox_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
