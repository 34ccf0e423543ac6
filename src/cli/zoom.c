#include "cli/zoom.h"

#include "cli/converting.h"
#include "cli/help.h"
#include "cli/status.h"
#include "cli/time_choice.h"
#include "perfdata/recording.h"
#include "plan/zoom_extents.h"
#include "report/survey.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct zooming {
    struct options options;
    VEC(char *) words; /* that those were parsed from, and point into */
    struct survey_origin origin;
    struct zoom zoom;
};

/* Parses the survey's options and then the user's own, so that those override them. */
static bool add_survey_options(struct zooming *zooming, bool has_time, int argc, char **argv,
                               struct error *error)
{
    const char *survey = zooming->options.survey;
    VEC_PUSH(&zooming->words, argv[0]);
    VEC_EACH (word, &zooming->origin.options) {
        enum option_scope scope = options_scope_of(*word);
        if (scope == OPTION_OF_ONE_RUN)
            return error_set(error, "%s: its `meta` has the option '%.200s', which no survey stores", survey,
                             *word);
        if (scope == OPTION_LASTS || !has_time)
            VEC_PUSH(&zooming->words, *word);
    }
    for (int i = 1; i <= argc; i++)
        VEC_PUSH(&zooming->words, argv[i]);
    struct error cause;
    options_free(&zooming->options);
    if (!options_parse(&zooming->options, COMMAND_ZOOM, (int)zooming->words.count - 1, zooming->words.items,
                       &cause))
        return error_set(error, "%s: with the options that it was made with: %.4096s", survey, cause.message);
    struct itrace_options *itrace = &zooming->options.selection.itrace;
    itrace->skip = 0;                                       /* that was for the start of the trace */
    itrace->events |= itrace->events ? ITRACE_BRANCHES : 0; /* a survey has had no reason to ask for them */
    return true;
}

static bool find_recording(struct zooming *zooming, struct error *error)
{
    struct options *options = &zooming->options;
    if (options->input)
        return true;
    if (!(options->input = zooming->origin.input))
        return error_set(
            error,
            "%s: its recording came from a pipe, so there is none to read again; if you have kept a "
            "copy, name it with --input",
            options->survey);
    return access(options->input, F_OK) == 0 ||
           error_set(error, "%s: its recording %s: %s; if it has moved, name it with --input",
                     options->survey, options->input, strerror(errno));
}

static bool aim(struct zooming *zooming, sqlite3 *database, struct error *error)
{
    struct options *options = &zooming->options;
    struct selection *selection = &options->selection;
    selection->zoom = &zooming->zoom;
    if (options->call_id)
        return survey_aim_at_call(database, options->survey,
                                  (struct span){(i64)options->call_id, (i64)options->until_id}, selection,
                                  &zooming->zoom, error);
    if (selection->windows.items->is_date && !options->quiet)
        time_choice_warn_if_rough(database_date_offset(database), options->survey);
    return survey_aim_at_time(database, options->survey, selection, &zooming->zoom, error);
}

static bool read_survey(struct zooming *zooming, int argc, char **argv, struct error *error)
{
    const char *path = zooming->options.survey;
    sqlite3 *database = database_open(path, error);
    bool is_read = database && survey_read_origin(database, path, &zooming->origin, error) &&
                   add_survey_options(zooming, database_meta(database, "has_time"), argc, argv, error) &&
                   aim(zooming, database, error) && find_recording(zooming, error);
    database_close(database);
    return is_read;
}

static bool check_recording(void *context, const struct recording *recording, struct error *error)
{
    const struct zooming *zooming = context;
    return (recording_digest(recording) == zooming->origin.digest &&
            zoom_has_same_trace(&zooming->options.selection, recording)) ||
           error_set(
               error,
               "%s: is not the recording that %s was made from, or has changed since; name that one with "
               "--input, or survey this one",
               recording_name(recording), zooming->options.survey);
}

int zoom_command(int argc, char **argv)
{
    struct zooming zooming = {0};
    struct error error;
    int status = STATUS_DONE;
    if (!options_parse(&zooming.options, COMMAND_ZOOM, argc, argv, &error))
        status = status_usage(error.message);
    else if (zooming.options.wants_help)
        help_print(stdout);
    else if (zooming.options.wants_version)
        help_print_version(stdout);
    else if (zooming.options.selection.shard_count)
        status = status_usage("zoom does not take --shard");
    else if (zooming.options.call_id && zooming.options.selection.windows.count)
        status = status_usage("zoom takes a call or --time, but not both");
    else if (zooming.options.until_id && !zooming.options.call_id)
        status = status_usage("--until ends the span of a call, so name that too");
    else if (!read_survey(&zooming, argc, argv, &error))
        status = status_failed(error.message);
    else
        status = converting_run(&zooming.options, &(struct recording_check){check_recording, &zooming});
    options_free(&zooming.options);
    VEC_FREE(&zooming.words);
    survey_origin_free(&zooming.origin);
    zoom_free(&zooming.zoom);
    return status;
}
