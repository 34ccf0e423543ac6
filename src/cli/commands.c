#include "cli/commands.h"

#include "cli/converting.h"
#include "cli/dump.h"
#include "cli/help.h"
#include "cli/info.h"
#include "cli/status.h"
#include "perfdata/recording.h"
#include "plan/guest_clocks.h"

static int print_recording(enum recording_command command, struct options *options)
{
    struct recording *recording = converting_open_input(options, NULL);
    if (!recording)
        return STATUS_FAILED;
    if (command == COMMAND_INFO) {
        struct timeline *timeline = timeline_build(recording, &options->code);
        info_print(stdout, recording, timeline);
        timeline_free(timeline);
    } else if (command == COMMAND_DUMP) {
        dump_print(stdout, recording);
    } else {
        guest_clocks_print(stdout, recording, &options->selection);
    }
    recording_close(recording);
    return STATUS_DONE;
}

static int run(enum recording_command command, int argc, char **argv)
{
    struct options options;
    struct error error;
    int status = STATUS_DONE;
    if (!options_parse(&options, command, argc, argv, &error))
        status = status_usage(error.message);
    else if (options.wants_help)
        help_print(stdout);
    else if (options.wants_version)
        help_print_version(stdout);
    else if (command == COMMAND_CONVERT && !options.is_dry_run)
        status = converting_run(&options, NULL);
    else
        status = print_recording(command, &options);
    options_free(&options);
    return status;
}

int convert_command(int argc, char **argv)
{
    return run(COMMAND_CONVERT, argc, argv);
}

int info_command(int argc, char **argv)
{
    return run(COMMAND_INFO, argc, argv);
}

int dump_command(int argc, char **argv)
{
    return run(COMMAND_DUMP, argc, argv);
}
