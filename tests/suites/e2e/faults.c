/*
 * Preloaded into a program, this makes its Nth call of one kind go wrong. The environment tells how:
 *
 *   FAULT_KIND        "memory" (malloc and its relatives, mmap) or "disk" (making, writing and naming files)
 *   FAULT_AT          N, from 1
 *   FAULT_SIGNAL      the call does not fail, but raises this signal first
 *   FAULT_LOG         a file that gets a line for each such call: a number that stands for its callers
 *   FAULT_NO_TMPFILE  the file system has no unnamed files
 */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CALLERS = 6 };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

#define NEXT(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

static int chosen_error, signal_number, log_descriptor = -1;
static long chosen_call;
static _Atomic long calls;

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void read_environment(void)
{
    const char *kind = getenv("FAULT_KIND"), *log = getenv("FAULT_LOG");
    chosen_call = number_in("FAULT_AT");
    signal_number = (int)number_in("FAULT_SIGNAL");
    if (log)
        log_descriptor = creat(log, 0600);
    chosen_error = kind && strcmp(kind, "disk") == 0 ? ENOSPC : ENOMEM;
}

static void log_callers(void)
{
    void *callers[CALLERS];
    uintptr_t hash = 0;
    for (int left = backtrace(callers, CALLERS); left; left--)
        hash = hash * 1000003 + (uintptr_t)callers[left - 1];
    dprintf(log_descriptor, "%jx\n", (uintmax_t)hash);
}

static bool fails_with(int error)
{
    static _Thread_local bool is_logging;
    if (error != chosen_error || is_logging)
        return false;
    if (log_descriptor >= 0) {
        is_logging = true;
        log_callers();
        is_logging = false;
    }
    if (++calls != chosen_call)
        return false;
    if (signal_number)
        return kill(getpid(), signal_number) != 0;
    errno = error;
    return true;
}

typedef int main_function(int argc, char **argv, char **environment);
int __libc_start_main(main_function *run, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end);
static main_function *real_main;

/* What comes after main(), such as the writing of coverage counts, is not the program's doing. */
static int run_main(int argc, char **argv, char **environment)
{
    int status = real_main(argc, argv, environment);
    chosen_error = 0;
    return status;
}

int __libc_start_main(main_function *run, int argc, char **argv, void *init, void *fini, void *loader_fini,
                      void *stack_end)
{
    real_main = run;
    return NEXT(__libc_start_main)(run_main, argc, argv, init, fini, loader_fini, stack_end);
}

void *malloc(size_t size)
{
    return fails_with(ENOMEM) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return fails_with(ENOMEM) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return size && fails_with(ENOMEM) ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails_with(ENOMEM) ? NULL : __libc_memalign(alignment, size);
}

void *mmap64(void *address, size_t size, int protection, int flags, int descriptor, off64_t offset)
{
    return fails_with(ENOMEM) ? MAP_FAILED
                              : NEXT(mmap64)(address, size, protection, flags, descriptor, offset);
}

int open64(const char *path, int flags, ...)
{
    bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    if (!is_unnamed && !(flags & O_CREAT))
        return NEXT(open64)(path, flags);
    if (is_unnamed && getenv("FAULT_NO_TMPFILE")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);
    return fails_with(ENOSPC) ? -1 : NEXT(open64)(path, flags, mode);
}

int mkostemp64(char *pattern, int flags)
{
    return fails_with(ENOSPC) ? -1 : NEXT(mkostemp64)(pattern, flags);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    return fails_with(ENOSPC) ? -1 : NEXT(pwrite64)(descriptor, bytes, size, offset);
}

int ftruncate64(int descriptor, off64_t size)
{
    return fails_with(ENOSPC) ? -1 : NEXT(ftruncate64)(descriptor, size);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags)
{
    return fails_with(ENOSPC) ? -1 : NEXT(linkat)(from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to)
{
    return fails_with(ENOSPC) ? -1 : NEXT(rename)(from, to);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
