#include "cli/converting.h"

#include "cli/output.h"
#include "cli/progress.h"
#include "cli/source_warnings.h"
#include "cli/status.h"
#include "cli/summary.h"
#include "cli/time_choice.h"
#include "db/convert.h"
#include "perfdata/dating.h"
#include "perfdata/recording.h"
#include "plan/setup.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static void print_timings(u64 began_ns, u64 waited_ns, unsigned jobs)
{
    struct timespec cpu;
    struct rusage usage;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    getrusage(RUSAGE_SELF, &usage);
    u64 wall_ns = monotonic_ns() - began_ns;
    summary_print_timings(stderr, &(struct timings){
                                      .wall_ns = wall_ns,
                                      .cpu_ns = (u64)cpu.tv_sec * NS_PER_SECOND + (u64)cpu.tv_nsec,
                                      .serial_ns = wall_ns - waited_ns,
                                      .peak_bytes = (u64)usage.ru_maxrss * 1024,
                                      .jobs = jobs,
                                  });
}

/* What a conversion leaves to report. */
struct outcome {
    struct conversion_result result;
    u64 waited_ns;
    unsigned jobs;
};

static void fill_output(const struct options *options, const struct recording *recording,
                        const struct output *output, struct outcome *outcome)
{
    struct progress progress;
    progress_begin(&progress, output->descriptor, output->name,
                   (struct progress_options){.is_quiet = options->quiet,
                                             .is_survey = options->selection.survey.is_wanted,
                                             .wants_bar = options->progress});
    char *input_path = options_lasting_input(options);
    struct timeline_options code = options->code;
    code.pool = pool_open(options->jobs);
    struct conversion conversion = {
        .recording = recording,
        .pool = code.pool,
        .timeline = timeline_build(recording, &code),
        .selection = &options->selection,
        .output = output->descriptor,
        .output_name = output->name,
        .scratch_directory = output->directory,
        .no_source = options->no_source,
        .input_path = input_path,
        .options = &options->lasting,
        .on_progress = progress_update,
        .context = &progress,
    };
    convert(&conversion, &outcome->result);
    progress_erase();
    free(input_path);
    warn_of_absent_functions(&options->selection, &outcome->result);
    if (!options->quiet) {
        time_choice_warn_if_outside(&conversion, &outcome->result);
        warn_of_split_dwarf(conversion.timeline);
        warn_of_absent_inlines(&options->selection, &outcome->result);
    }
    outcome->waited_ns = pool_waited_ns(conversion.pool);
    outcome->jobs = pool_jobs(conversion.pool);
    pool_close(conversion.pool);
    timeline_free(conversion.timeline);
}

static int report(const struct options *options, const struct outcome *outcome, u64 began_ns)
{
    if (!options->quiet)
        summary_print(stderr, options->output, &outcome->result, monotonic_ns() - began_ns);
    if (options->timings)
        print_timings(began_ns, outcome->waited_ns, outcome->jobs);
    if (!options->strict || !outcome->result.errors)
        return STATUS_DONE;
    status_say("--strict: %s is written, but its table `errors` has rows", options->output);
    return STATUS_HOLES;
}

struct recording *converting_open_input(struct options *options, const char *scratch_directory)
{
    struct selection *selection = &options->selection;
    bool has_dates = selection->windows.count && selection->windows.items[0].is_date;
    struct error error;
    struct recording *recording = NULL;
    if (strcmp(options->input, "-") == 0 && isatty(STDIN_FILENO))
        error_set(&error, "standard input is a terminal; pipe a recording into it");
    else
        recording = recording_open(options->input, scratch_directory, &error);
    if (recording && (!setup_can_select(recording, selection, &error) ||
                      !time_choice_settle_dates(selection, recording, &error))) {
        recording_close(recording);
        recording = NULL;
    }
    if (!recording) {
        status_failed(error.message);
    } else if (!options->quiet) {
        options_warn_of_missing_paths(options);
        if (has_dates)
            time_choice_warn_if_rough(recording_dating(recording)->offset, recording_name(recording));
    }
    return recording;
}

/* A zoom that lacks its call is of no use. */
static bool check_zoomed_call(const struct options *options, const struct conversion_result *result,
                              struct error *error)
{
    if (!options->call_id)
        return true;
    const char *loss = result->losses.count ? result->losses.items->message : NULL;
    if (!result->zoomed_call_id || (options->until_id && !result->zoomed_until_id))
        return error_set(
            error,
            "%s: its call %llu does not show in %s now%s%.2048s; --symfs tells where the code is, and "
            "--time converts that time all the same",
            options->survey,
            (unsigned long long)(result->zoomed_call_id ? options->until_id : options->call_id),
            options->input, loss ? ": " : "", loss ? loss : "");
    if (!result->is_zoomed_call_exact)
        status_say(
            "warning: the call does not end here as it does in %s: the code that was found differs, or its "
            "end depends on what came before it",
            options->survey);
    if (!result->has_true_callers)
        status_say("warning: the call's callers here are not all those that it has in %s, which saw how it "
                   "was reached",
                   options->survey);
    return true;
}

static int fill_and_publish(const struct options *options, const struct recording *recording,
                            struct output *output, u64 began_ns)
{
    struct error error;
    struct outcome outcome = {0};
    fill_output(options, recording, output, &outcome);
    int status = check_zoomed_call(options, &outcome.result, &error) && output_publish(output, &error)
                     ? report(options, &outcome, began_ns)
                     : status_failed(error.message);
    conversion_result_free(&outcome.result);
    return status;
}

int converting_run(struct options *options, const struct recording_check *check)
{
    u64 began_ns = monotonic_ns();
    signal(SIGPIPE, SIG_IGN); /* the database matters more than what is said about it */

    /* The output comes first, so that a bad name is refused before a pipe is used up. */
    struct error error;
    struct output output;
    if (!output_open_from_two(&output, options->output, options->input, options->survey, options->force,
                              &error))
        return status_failed(error.message);
    struct recording *recording = converting_open_input(options, output.directory);
    int status = !recording ? STATUS_FAILED
                 : check && !check->run(check->context, recording, &error)
                     ? status_failed(error.message)
                     : fill_and_publish(options, recording, &output, began_ns);
    recording_close(recording);
    output_close(&output);
    return status;
}
