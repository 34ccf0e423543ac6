#include "cli/options.h"

#include "base/duration.h"
#include "cli/arguments.h"
#include "cli/progress.h"
#include "cli/status.h"
#include "image/debuginfod.h"
#include "plan/trace_scan.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each job takes a thread and its buffers, so a mistyped number is refused rather than tried. */
enum { MOST_JOBS = 1024 };

/* Ids for getopt_long(). An option that has a letter has that as its id, so these start above all letters. */
enum {
    SYMFS = 256,
    BUILDID_DIR,
    KALLSYMS,
    GUEST_KALLSYMS,
    GUEST_VMLINUX,
    GUEST_MOUNT,
    DEBUGINFOD,
    GUEST_CODE,
    ITRACE,
    TIME,
    PID,
    TID,
    SHARD,
    SURVEY,
    FUNCTION,
    CALLS_ONLY,
    NO_SOURCE,
    INLINES,
    VM_TIME,
    PROGRESS,
    STRICT,
    TIMINGS,
    VERSION,
    UNTIL,
};

static const char USUAL_THRESHOLD[] = "10us";

static const char LETTERS[] = ":hk:C:c:fj:qi:";

/*
 * The order matters: dump takes the first group, info and pack the first two, and a conversion all but the
 * last. See takes_option().
 */
static const struct option OPTIONS[] = {
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, VERSION},

    {"symfs", required_argument, NULL, SYMFS},
    {"buildid-dir", required_argument, NULL, BUILDID_DIR},
    {"vmlinux", required_argument, NULL, 'k'},
    {"kallsyms", required_argument, NULL, KALLSYMS},
    {"guestkallsyms", required_argument, NULL, GUEST_KALLSYMS},
    {"guestvmlinux", required_argument, NULL, GUEST_VMLINUX},
    {"guestmount", required_argument, NULL, GUEST_MOUNT},
    {"debuginfod", no_argument, NULL, DEBUGINFOD},
    {"guest-code", no_argument, NULL, GUEST_CODE},

    {"itrace", optional_argument, NULL, ITRACE},
    {"time", required_argument, NULL, TIME},
    {"cpu", required_argument, NULL, 'C'},
    {"pid", required_argument, NULL, PID},
    {"tid", required_argument, NULL, TID},
    {"comms", required_argument, NULL, 'c'},
    {"shard", required_argument, NULL, SHARD},
    {"survey", optional_argument, NULL, SURVEY},
    {"function", required_argument, NULL, FUNCTION},
    {"calls-only", no_argument, NULL, CALLS_ONLY},
    {"no-source", no_argument, NULL, NO_SOURCE},
    {"inlines", optional_argument, NULL, INLINES},
    {"vm-time-correlation", optional_argument, NULL, VM_TIME},
    {"force", no_argument, NULL, 'f'},
    {"jobs", required_argument, NULL, 'j'},
    {"quiet", no_argument, NULL, 'q'},
    {"progress", no_argument, NULL, PROGRESS},
    {"strict", no_argument, NULL, STRICT},
    {"timings", no_argument, NULL, TIMINGS},

    {"input", required_argument, NULL, 'i'},
    {"until", required_argument, NULL, UNTIL},
    {0},
};

const struct option *options_find(const struct option *table, int id)
{
    const struct option *option = table;
    while (option->name && option->val != id)
        option++;
    return option->name ? option : NULL;
}

static bool takes_option(enum recording_command command, const struct option *option)
{
    if (command == COMMAND_PACK && option->val == 'q')
        return true;
    if (command == COMMAND_ZOOM)
        return option->val != SURVEY && option->val != FUNCTION;
    static const int last[] = {[COMMAND_DUMP] = VERSION,
                               [COMMAND_INFO] = GUEST_CODE,
                               [COMMAND_PACK] = GUEST_CODE,
                               [COMMAND_CONVERT] = TIMINGS};
    return option <= options_find(OPTIONS, last[command]);
}

static bool *flag_of(struct options *options, int id)
{
    switch (id) {
    case 'h':
        return &options->wants_help;
    case VERSION:
        return &options->wants_version;
    case DEBUGINFOD:
        return &options->code.use_debuginfod;
    case GUEST_CODE:
        return &options->code.guest_code;
    case CALLS_ONLY:
        return &options->selection.calls_only;
    case NO_SOURCE:
        return &options->no_source;
    case 'f':
        return &options->force;
    case 'q':
        return &options->quiet;
    case PROGRESS:
        return &options->progress;
    case STRICT:
        return &options->strict;
    default:
        return &options->timings;
    }
}

/* NULL for an option that is no path. */
static const char **path_of(struct timeline_options *code, int id)
{
    switch (id) {
    case SYMFS:
        return &code->symfs;
    case BUILDID_DIR:
        return &code->buildid_dir;
    case 'k':
        return &code->vmlinux;
    case KALLSYMS:
        return &code->kallsyms;
    case GUEST_KALLSYMS:
        return &code->guest_kallsyms;
    case GUEST_VMLINUX:
        return &code->guest_vmlinux;
    case GUEST_MOUNT:
        return &code->guest_mount;
    default:
        return NULL;
    }
}

static bool set_jobs(struct options *options, const char *text, struct error *error)
{
    u64 jobs;
    if (!arguments_number(text, 1, MOST_JOBS, &jobs, error))
        return false;
    options->jobs = (unsigned)jobs;
    return true;
}

static bool set_value(struct options *options, int id, const char *text, struct error *error)
{
    struct selection *selection = &options->selection;
    switch (id) {
    case ITRACE:
        return arguments_itrace(text, selection, error);
    case TIME:
        return arguments_time(text, selection, error);
    case 'C':
        return arguments_cpus(text, selection, error);
    case PID:
        return arguments_pids(text, selection, error);
    case TID:
        return arguments_tids(text, selection, error);
    case 'c':
        return arguments_comms(text, selection, error);
    case SHARD:
        return arguments_shard(text, selection, error);
    case SURVEY:
        return arguments_survey(text, selection, error);
    case FUNCTION:
        return arguments_functions(text, selection, error);
    case INLINES:
        return arguments_inlines(text, selection, error);
    case VM_TIME:
        return arguments_vm_time(text, selection, &options->is_dry_run, error);
    case 'i':
        options->input = text;
        return *text || error_set(error, "the path is empty");
    case UNTIL:
        return arguments_number(text, 1, INT64_MAX, &options->until_id, error);
    case 'j':
        return set_jobs(options, text, error);
    default:
        *path_of(&options->code, id) = text;
        return *text || error_set(error, "the path is empty");
    }
}

/* ---- What a survey stores for its zooms ---- */

static enum option_scope scope_of(const struct option *option)
{
    if (option->val == TIME || option->val == SHARD)
        return OPTION_CHOOSES_TIME;
    bool is_in_range = option >= options_find(OPTIONS, SYMFS) && option <= options_find(OPTIONS, VM_TIME);
    return is_in_range && option->val != SURVEY && option->val != FUNCTION && option->val != CALLS_ONLY
               ? OPTION_LASTS
               : OPTION_OF_ONE_RUN;
}

enum option_scope options_scope_of(const char *word)
{
    for (const struct option *option = OPTIONS; option->name && strncmp(word, "--", 2) == 0; option++) {
        size_t length = strlen(option->name);
        if (strncmp(word + 2, option->name, length) == 0 &&
            (word[2 + length] == '=' || (!word[2 + length] && option->has_arg != required_argument)))
            return scope_of(option);
    }
    return OPTION_OF_ONE_RUN;
}

/* NULL if there is no such file. */
static char *full_path_of(const char *path)
{
    errno = 0;
    char *full = realpath(path, NULL);
    if (!full)
        mem_check_errno();
    return full;
}

/* Once it has been set. A file of names is read now, since it may be gone by the time of a zoom. */
static void note_lasting(struct options *options, const struct option *option, const char *text,
                         size_t old_comms)
{
    if (scope_of(option) == OPTION_OF_ONE_RUN)
        return;
    const name_list *comms = &options->selection.comms;
    for (size_t i = old_comms; i < comms->count; i++)
        VEC_PUSH(&options->lasting, mem_printf("--%s=%s", option->name, comms->items[i]));
    if (comms->count > old_comms)
        return;
    char *full = text && path_of(&options->code, option->val) ? full_path_of(text) : NULL;
    VEC_PUSH(&options->lasting, mem_printf("--%s%s%s", option->name, text ? "=" : "",
                                           full   ? full
                                           : text ? text
                                                  : ""));
    free(full);
}

char *options_lasting_input(const struct options *options)
{
    struct stat status;
    char *path = full_path_of(strcmp(options->input, "-") == 0 ? "/dev/stdin" : options->input);
    if (path && stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
        return path;
    free(path);
    return NULL;
}

/* ---- The command line ---- */

static bool set_option(struct options *options, const struct option *option, const char *text,
                       struct error *error)
{
    if (option->has_arg == no_argument) {
        *flag_of(options, option->val) = true;
        return true;
    }
    if (option->val == INLINES && !text) {
        options->inlines_all = options->selection.follows_inlines = true;
        return true;
    }
    text = text ? text : option->val == SURVEY ? USUAL_THRESHOLD : "";
    struct error cause;
    return set_value(options, option->val, text, &cause) ||
           error_set(error, "--%s '%.200s': %s", option->name, text, cause.message);
}

bool options_explain_refusal(const struct option *table, const char *word, struct error *error)
{
    const struct option *option = options_find(table, optopt);
    if (option)
        return error_set(error, "--%s %s", option->name,
                         option->has_arg ? "needs a value" : "takes no value");
    if (optopt)
        return error_set(error, "unknown option -%c", optopt);
    return error_set(error, "unknown option %s", word);
}

static bool set_paths(struct options *options, enum recording_command command, int count, char **paths,
                      struct error *error)
{
    const char *output = command == COMMAND_CONVERT ? "a database"
                         : command == COMMAND_PACK  ? "a folder"
                                                    : NULL;
    int most = output ? 2 : 1;
    i64 duration;
    for (int i = 0; i < count && count > most && options->selection.survey.is_wanted; i++)
        if (duration_read(paths[i], &duration))
            return error_set(error, "unexpected argument '%s'; a duration is given as --survey=%s", paths[i],
                             paths[i]);
    if (count > most && options->inlines_all)
        return error_set(error, "unexpected argument '%s'; names are given as --inlines=NAME", paths[most]);
    if (count > most)
        return error_set(error, "unexpected argument '%s'", paths[most]);
    if (!count)
        return output ? error_set(error, "expected a recording and %s to write", output)
                      : error_set(error, "expected a recording");
    if (count < most && !options->is_dry_run)
        return error_set(error, "expected %s to write, after '%s'", output, paths[0]);
    options->input = paths[0];
    options->output = count == 2 ? paths[1] : NULL;
    if (!*options->input || (options->output && !*options->output))
        return error_set(error, "a path is empty");
    if (options->output && strcmp(options->output, "-") == 0)
        return error_set(error, "%s cannot go to standard output", output);
    return true;
}

static bool set_zoom_words(struct options *options, int count, char **words, struct error *error)
{
    struct error cause;
    if (count > 3)
        return error_set(error, "unexpected argument '%s'", words[3]);
    if (count < 2 || (count == 2 && !options->selection.windows.count))
        return error_set(error, "expected a survey, the id of a call or --time, and a database to write");
    if (count == 3 && !arguments_number(words[1], 1, INT64_MAX, &options->call_id, &cause))
        return error_set(error, "'%.200s' is not the id of a call; the query slowest-calls gives ids",
                         words[1]);
    if (options->is_dry_run)
        return error_set(error, "zoom has no dry run");
    options->survey = words[0];
    options->output = words[count - 1];
    if (!*options->survey || !*options->output)
        return error_set(error, "a path is empty");
    return strcmp(options->output, "-") != 0 || error_set(error, "a database cannot go to standard output");
}

static unsigned usable_cpus(void)
{
    cpu_set_t set;
    long count =
        sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : sysconf(_SC_NPROCESSORS_ONLN);
    return count < 1 ? 1 : (unsigned)min_u64((u64)count, MOST_JOBS);
}

bool options_parse(struct options *options, enum recording_command command, int argc, char **argv,
                   struct error *error)
{
    *options = (struct options){
        .jobs = usable_cpus(),
        .code.scan_trace = command == COMMAND_CONVERT || command == COMMAND_ZOOM ? trace_scan : NULL};
    optind = 0; /* makes getopt_long() start afresh */
    for (int id; (id = getopt_long(argc, argv, LETTERS, OPTIONS, NULL)) != -1;) {
        const struct option *option = options_find(OPTIONS, id);
        if (!option)
            return options_explain_refusal(OPTIONS, argv[optind - 1], error);
        if (!takes_option(command, option))
            return error_set(error, "%s does not take --%s", argv[0], option->name);
        size_t old_comms = options->selection.comms.count;
        if (!set_option(options, option, optarg, error))
            return false;
        note_lasting(options, option, optarg, old_comms);
    }
    if (options->inlines_all)
        arguments_forget_inline_names(&options->selection);
    if (options->selection.follows_inlines && options->no_source)
        return error_set(error, "--inlines needs the debug information that --no-source leaves unread");
    if (options->selection.survey.functions.count && !options->selection.survey.is_wanted)
        return error_set(
            error, "--function goes with --survey; other conversions store the calls of every function");
    return options->wants_help || options->wants_version ||
           (command == COMMAND_ZOOM ? set_zoom_words(options, argc - optind, argv + optind, error)
                                    : set_paths(options, command, argc - optind, argv + optind, error));
}

void options_free(struct options *options)
{
    arguments_free(&options->selection);
    VEC_EACH (word, &options->lasting)
        free(*word);
    VEC_FREE(&options->lasting);
}

static void warn_of_debuginfod(const char *cause)
{
    progress_erase();
    status_say("warning: --debuginfod: %s", cause);
}

void options_warn_of_missing_paths(const struct options *options)
{
    debuginfod_on_failure(warn_of_debuginfod);
    struct timeline_options code = options->code;
    for (const struct option *option = OPTIONS; option->name; option++) {
        const char **path = path_of(&code, option->val);
        bool may_be_in_symfs = code.symfs && (path == &code.vmlinux || path == &code.guest_vmlinux);
        if (path && *path && !may_be_in_symfs && access(*path, R_OK) != 0)
            status_say("warning: --%s %s: %s", option->name, *path, strerror(errno));
    }
}
