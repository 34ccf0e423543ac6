#include "base/error.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void (*_Atomic fatal_cleanup)(void);

bool error_set(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

void fatal_set_cleanup(void (*cleanup)(void))
{
    fatal_cleanup = cleanup;
}

/*
 * A message may hold a path from a recording, and so terminal escape codes. This escapes as text_print()
 * does, but without stdio, which a signal handler cannot use. What does not fit in `room` is left out.
 */
static size_t append_printable(char *line, size_t length, size_t room, const char *text)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t left = strlen(text); left && length + sizeof "\\xff" <= room;) {
        size_t used = utf8_printable_prefix(text, min_u64(left, room - length));
        memcpy(line + length, text, used);
        length += used;
        if (!used) {
            const char escape[] = {'\\', 'x', digits[(u8)*text >> 4], digits[*text & 15]};
            memcpy(line + length, escape, sizeof escape);
            length += sizeof escape;
            used = 1;
        }
        text += used;
        left -= used;
    }
    return length;
}

void fatal_from_signal(const char *subject, const char *cause)
{
    static atomic_flag is_dying = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_dying))
        pause(); /* another thread is already reporting, and will exit */

    char line[8192]; /* room for a path of PATH_MAX bytes, and the cause */
    size_t length = 0;
    const char *texts[] = {"pt2db: ", subject, *subject ? ": " : "", cause};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        length = append_printable(line, length, sizeof line - 1, texts[i]);
    line[length++] = '\n';

    void (*cleanup)(void) = fatal_cleanup;
    if (cleanup)
        cleanup();
    (void)!write(STDERR_FILENO, line, length);
    _exit(1);
}

void fatal(const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    fatal_from_signal("", error.message);
}
