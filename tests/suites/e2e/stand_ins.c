/*
 * Preloaded into a program, this stands in for what a test cannot arrange. The environment tells how:
 *
 *   STAND_IN_PERF_PAGE  a file that holds the first page of every perf event; without one, they are forbidden
 *   STAND_IN_NTP_PPM    by how much NTP has sped up the system clock; without it, not at all
 *   STAND_IN_SQLITE     the version that SQLite claims, such as 3.34.1
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timex.h>

long syscall(long number, ...);
const char *sqlite3_libversion(void);
unsigned long long read_tsc(void);

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

long syscall(long number, ...)
{
    if (number == SYS_perf_event_open) {
        const char *page = getenv("STAND_IN_PERF_PAGE");
        errno = EACCES;
        return page ? open(page, O_RDONLY) : -1;
    }
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

/* As chrony does it: 100 ppm for each microsecond of the tick, and the rest by the frequency. */
int adjtimex(struct timex *steering) /* NOLINT(readability-inconsistent-declaration-parameter-name) */
{
    const char *text = getenv("STAND_IN_NTP_PPM");
    long ppm = text ? strtol(text, NULL, 10) : 0;
    *steering = (struct timex){.tick = 10000 + ppm / 100, .freq = ppm % 100 * 65536};
    return TIME_OK;
}

const char *sqlite3_libversion(void)
{
    const char *claimed = getenv("STAND_IN_SQLITE");
    return claimed ? claimed : NEXT(sqlite3_libversion)();
}

/* For the tests themselves, as Python cannot. */
unsigned long long read_tsc(void)
{
    return __builtin_ia32_rdtsc();
}
