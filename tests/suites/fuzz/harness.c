/* Turns fatal() and a hang into crashes, which libFuzzer keeps, and hides this machine's files. */
#include "harness.h"

#include "base/file.h"
#include "base/lines.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

/* Of CPU time: libFuzzer's own limit goes by the clock, and so fires on a busy machine. */
enum { MOST_SECONDS = 20 };

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);

static void on_hang(int number)
{
    (void)number;
    static const char line[] = "this input takes too long\n";
    (void)!write(STDERR_FILENO, line, sizeof line - 1);
    abort();
}

__attribute__((constructor)) static void prepare(void)
{
    signal(SIGPROF, on_hang);
    fatal_set_cleanup(abort);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MOST_SECONDS}, NULL);
    fuzz(cursor_over(bytes, size));
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return 0;
}

static volatile size_t touched;

void touch_bytes(const void *bytes, size_t size)
{
    if (size)
        touched += ((const u8 *)bytes)[0] + ((const u8 *)bytes)[size - 1];
}

void touch_text(const char *text)
{
    if (text)
        touched += strlen(text);
}

const char *fuzz_files(void)
{
    const char *folder = getenv("FUZZ_FILES");
    return folder ? folder : "/nonexistent";
}

static bool may_read(const char *path, struct error *error)
{
    if (strncmp(path, fuzz_files(), strlen(fuzz_files())) == 0 && !strstr(path, "/.."))
        return true;
    error_set(error, "%s: %s", path, strerror(ENOENT));
    errno = ENOENT;
    return false;
}

/* The linker's --wrap sends the two ways of reading a file here. */
__typeof__(file_map) __real_file_map, __wrap_file_map;
__typeof__(lines_read_file) __real_lines_read_file, __wrap_lines_read_file;

bool __wrap_file_map(struct mapped_file *file, const char *path, struct error *error)
{
    return may_read(path, error) && __real_file_map(file, path, error);
}

bool __wrap_lines_read_file(struct text *text, const char *path, struct error *error)
{
    return may_read(path, error) && __real_lines_read_file(text, path, error);
}
