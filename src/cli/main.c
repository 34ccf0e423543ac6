/*
 * Picks the command. If the first word names none, it is a conversion; write ./info for a file called info.
 */
#include "base/types.h"
#include "cli/commands.h"
#include "cli/export.h"
#include "cli/pack.h"
#include "cli/process.h"
#include "cli/query.h"
#include "cli/zoom.h"

#include <string.h>

/* Each gets its own name as argv[0], and returns an enum exit_status. */
static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} COMMANDS[] = {
    {"export", export_command}, {"info", info_command},   {"pack", pack_command},
    {"dump", dump_command},     {"query", query_command}, {"zoom", zoom_command},
};

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < COUNT_OF(COMMANDS) && argc > 1; i++)
        if (strcmp(argv[1], COMMANDS[i].name) == 0)
            return COMMANDS[i].run(argc - 1, argv + 1);
    return convert_command(argc, argv);
}

int main(int argc, char **argv)
{
    process_prepare();
    return process_finish(dispatch(argc, argv));
}
