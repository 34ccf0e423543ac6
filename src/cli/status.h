/* How a command ends: its exit status, and the line that tells why. */
#pragma once

#include "base/types.h"

enum exit_status {
    STATUS_DONE = 0, /* holes or not */
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_HOLES = 3, /* with --strict */
};

/* Prints "pt2db: MESSAGE" on standard error, as one line that is safe for a terminal. */
void status_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* Says the message, and returns STATUS_FAILED. */
int status_failed(const char *message);
/* Says the message and where to find help, and returns STATUS_USAGE. */
int status_usage(const char *message);
