#include "cli/process.h"

#include "cli/output.h"
#include "cli/progress.h"
#include "cli/status.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The signals that ask a program to stop, and what is said for each. */
static const struct {
    int number;
    const char *line;
} STOPS[] = {
    {SIGINT, "pt2db: interrupted\n"},
    {SIGTERM, "pt2db: stopped by SIGTERM\n"},
    {SIGHUP, "pt2db: stopped by SIGHUP\n"},
    {SIGQUIT, "pt2db: stopped by SIGQUIT\n"},
    {SIGXCPU, "pt2db: stopped by the limit on CPU time\n"},
    {SIGPIPE, ""},
};

static void clean_up(void)
{
    output_remove_hidden_name();
    progress_erase();
}

/* It ends by the signal itself, not by exit(): only then does a shell stop the loop that ran the program. */
static void stop(int number)
{
    clean_up();
    for (size_t i = 0; i < COUNT_OF(STOPS); i++)
        if (STOPS[i].number == number)
            (void)!write(STDERR_FILENO, STOPS[i].line, strlen(STOPS[i].line));
    signal(number, SIG_DFL);
    raise(number);
}

static struct sigaction earlier_crash_action;

/*
 * Turns a library's crash for lack of memory into the message "out of memory". Two libraries use the result
 * of malloc() unchecked, so they fault near address 0 while errno still holds ENOMEM:
 *
 * - libdw 0.188, on any binary with DWARF. When dwarf_getaranges() or another call first meets a compilation
 *   unit, it allocates a table for the unit's abbreviations. If that fails, the next dwarf_attr() on the unit
 *   crashes. The handler of dwarf_new_oom_handler() is not called for that table, and libdw takes no other
 *   allocator.
 * - Capstone 4.0.2, in cs_open() and in the first cs_disasm_iter(). CS_OPT_MEM would mend these, but libdw
 *   would still need this handler.
 *
 * In tests/suites, e2e/test_faults.py and slow/test_every_allocation.py make these allocations fail.
 *
 * Any other crash is only cleaned up after. It happens again when this returns, and then takes its usual
 * course: a core dump, or a sanitizer's report.
 */
static void on_crash(int number, siginfo_t *info, void *context)
{
    enum { NULL_POINTER_REACH = 64 << 10 }; /* Linux commonly maps nothing below this */
    (void)context;
    if (errno == ENOMEM && (uintptr_t)info->si_addr < NULL_POINTER_REACH)
        fatal_from_signal("", "out of memory");
    clean_up();
    sigaction(number, &earlier_crash_action, NULL);
    if (info->si_code <= 0)
        raise(number); /* sent by kill(), so it would not come again by itself */
}

/*
 * If descriptor 0, 1 or 2 were closed, the next file opened would get it, and messages would land in that
 * file.
 */
static void occupy_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            fatal("/dev/null: %s", strerror(errno));
}

void process_prepare(void)
{
    occupy_standard_descriptors();
    fatal_set_cleanup(clean_up);
    signal(SIGXFSZ, SIG_IGN);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK},
              &earlier_crash_action);

    struct sigaction action = {.sa_handler = stop};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(STOPS); i++) {
        /*
         * A signal that nohup or a shell's & has set to be ignored stays so. Not SIGPIPE: printing should
         * stop when nobody reads.
         */
        struct sigaction before;
        sigaction(STOPS[i].number, NULL, &before);
        if (before.sa_handler != SIG_IGN || STOPS[i].number == SIGPIPE)
            sigaction(STOPS[i].number, &action, NULL);
    }
}

int process_finish(int status)
{
    bool is_flushed = fflush(stdout) == 0;
    if (is_flushed && !ferror(stdout))
        return status;
    status_say("standard output: %s", is_flushed ? "a write failed" : strerror(errno));
    return STATUS_FAILED;
}
