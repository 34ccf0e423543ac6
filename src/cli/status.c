#include "cli/status.h"

#include "base/text.h"

void status_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = mem_vprintf(format, arguments);
    va_end(arguments);
    char *safe = text_escape(message);
    fprintf(stderr, "pt2db: %s\n", safe);
    free(safe);
    free(message);
}

int status_failed(const char *message)
{
    status_say("%s", message);
    return STATUS_FAILED;
}

int status_usage(const char *message)
{
    status_say("%s (see pt2db --help)", message);
    return STATUS_USAGE;
}
