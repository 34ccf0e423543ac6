/* How a command ends: its exit status, and the line that tells why. Scripts rely on the numbers. */
#pragma once

#include "base/types.h"

enum exit_status {
    STATUS_DONE = 0, /* even if some of the trace was lost */
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_HOLES = 3, /* with --strict: the database is written, but something was lost */
};

/* Prints "pt2db: MESSAGE" on standard error, as one line that is safe for a terminal. */
void status_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says the message, and returns STATUS_FAILED. */
int status_failed(const char *message);
/* Says the message and where to find help, and returns STATUS_USAGE. */
int status_usage(const char *message);
