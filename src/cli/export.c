#include "cli/export.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cli/status.h"
#include "cli/time_choice.h"
#include "report/flame_svg.h"
#include "report/perfetto.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MANY_CALLS = 1000000 }; /* some 200 MB of timeline, above which the user is warned */

enum format { FORMAT_FLAMEGRAPH, FORMAT_FOLDED, FORMAT_PERFETTO, FORMATS };

static const char *const FORMAT_NAMES[] = {"flamegraph", "folded", "perfetto"};

struct request {
    enum format format;
    const char *database, *output;
    bool wants_help, force, has_measure;
    enum flame_measure measure;
    u64 call_id, shortest_ns;
    struct selection selection; /* only its windows and tids */
};

/* ---- The command line ---- */

/* Ids for getopt_long(), above those of the options that have a letter. */
enum { BY = 256, CALL, TIME, TID, MIN_NS };

static const struct option OPTIONS[] = {
    {"help", no_argument, NULL, 'h'},
    {"force", no_argument, NULL, 'f'},
    {"by", required_argument, NULL, BY},
    {"call", required_argument, NULL, CALL},
    {"time", required_argument, NULL, TIME},
    {"tid", required_argument, NULL, TID},
    {"min-ns", required_argument, NULL, MIN_NS},
    {0},
};

/* The index of the word among the names, or `count` if it is none of them. */
static unsigned position_of(const char *word, const char *const *names, unsigned count)
{
    unsigned at = 0;
    while (at < count && strcmp(word, names[at]) != 0)
        at++;
    return at;
}

static bool set_option(struct request *request, int id, const char *text, struct error *error)
{
    switch (id) {
    case 'h':
        request->wants_help = true;
        return true;
    case 'f':
        request->force = true;
        return true;
    case BY:
        request->has_measure = true;
        request->measure = position_of(text, FLAME_MEASURE_NAMES, FLAME_MEASURES);
        return request->measure < FLAME_MEASURES ||
               error_set(error, "expected time, instructions or branches");
    case CALL:
        return arguments_number(text, 1, INT64_MAX, &request->call_id, error);
    case TIME:
        return arguments_time(text, &request->selection, error) &&
               (request->selection.windows.count == 1 || error_set(error, "export takes one range"));
    case TID:
        return arguments_tids(text, &request->selection, error);
    default:
        return arguments_number(text, 0, INT64_MAX, &request->shortest_ns, error);
    }
}

static bool set_words(struct request *request, int count, char **words, struct error *error)
{
    request->format = count ? position_of(words[0], FORMAT_NAMES, FORMATS) : FORMATS;
    if (request->format == FORMATS)
        return error_set(error, "expected flamegraph, folded or perfetto after export");
    if (count > 3)
        return error_set(error, "unexpected argument '%s'", words[3]);
    if (count < 3)
        return error_set(error, "expected a database, and a file to write or - for standard output");
    request->database = words[1];
    request->output = words[2];
    return (*request->database && *request->output) || error_set(error, "a path is empty");
}

static bool check_combination(const struct request *request, struct error *error)
{
    if (request->format == FORMAT_PERFETTO)
        return !request->has_measure || error_set(error, "--by is for flamegraph and folded");
    if (request->shortest_ns)
        return error_set(error, "--min-ns is for perfetto");
    if (request->selection.windows.count && request->measure != FLAME_TIME)
        return error_set(error, "--time cuts through calls, so it goes only with --by time");
    return true;
}

static bool parse(struct request *request, int argc, char **argv, struct error *error)
{
    optind = 0; /* makes getopt_long() start afresh */
    for (int id; (id = getopt_long(argc, argv, ":hf", OPTIONS, NULL)) != -1;) {
        const struct option *option = options_find(OPTIONS, id);
        struct error cause;
        if (!option)
            return options_explain_refusal(OPTIONS, argv[optind - 1], error);
        if (!set_option(request, id, optarg, &cause))
            return error_set(error, "--%s '%.200s': %s", option->name, optarg, cause.message);
    }
    return request->wants_help ||
           (set_words(request, argc - optind, argv + optind, error) && check_combination(request, error));
}

/* ---- Writing ---- */

static bool print_flame(FILE *out, const struct request *request, const struct scope *scope,
                        struct error *error)
{
    struct flame flame;
    bool is_built = flame_build(&flame, scope, request->measure, error);
    if (is_built && flame.measure != request->measure)
        status_say("%s has no %s for these calls, so the amounts are %s", scope->path,
                   FLAME_MEASURE_NAMES[request->measure], FLAME_MEASURE_NAMES[flame.measure]);
    if (is_built)
        (request->format == FORMAT_FOLDED ? flame_print_folded : flame_print_svg)(out, &flame);
    flame_free(&flame);
    return is_built;
}

static bool print_timeline(FILE *out, const struct request *request, const struct scope *scope,
                           struct error *error)
{
    u64 call_count;
    if (!perfetto_print(out, scope, request->shortest_ns, &call_count, error))
        return false;
    if (!scope->has_time)
        status_say("%s has no time, so a nanosecond of the timeline stands for a branch", scope->path);
    if (call_count > MANY_CALLS)
        status_say(
            "warning: %s calls may be too many for a viewer; --time, --call, --tid and --min-ns keep fewer",
            text_count(call_count).text);
    return true;
}

/* A flame graph of the whole is made from the totals, which a survey has exactly. */
static bool reads_short_calls(const struct request *request, const struct scope *scope)
{
    if (request->format != FORMAT_PERFETTO)
        return scope->call_id || scope->is_clipped;
    return !scope->has_time || request->shortest_ns < (u64)database_meta(scope->database, "survey_threshold");
}

static void say_what_survey_lacks(void *context, sqlite3_stmt *row)
{
    const struct scope *scope = context;
    char *path = text_shell_word(scope->path);
    char *part = scope->is_clipped ? mem_printf("--time %s,%s", text_instant((u64)scope->from_ns).text,
                                                text_instant((u64)scope->to_ns).text)
                 : scope->call_id  ? mem_printf("%lld", (long long)scope->call_id)
                                   : mem_strdup("CALL");
    status_say("this survey has only calls of %s or more, so the shorter ones show as their callers' own; "
               "for those: "
               "pt2db zoom %s %s detail.db",
               database_text(row, 0), path, part);
    free(part);
    free(path);
}

static bool print(FILE *out, const struct request *request, const struct scope *scope, struct error *error)
{
    /* It is said first, since it may be why there is nothing to show. */
    return (!reads_short_calls(request, scope) ||
            scope_each_row(scope, "SELECT duration FROM survey WHERE EXISTS (SELECT 1 FROM unstored_calls)",
                           say_what_survey_lacks, (void *)scope, error)) &&
           (request->format == FORMAT_PERFETTO ? print_timeline : print_flame)(out, request, scope, error);
}

static bool fill_output(const struct output *output, const struct request *request, const struct scope *scope,
                        struct error *error)
{
    /* A copy, since fclose() closes it and the output needs its own until it is published. */
    int descriptor = dup(output->descriptor);
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!out) {
        mem_check_errno();
        fatal("%s: cannot write: %s", output->name, strerror(errno));
    }
    bool is_printed = print(out, request, scope, error);
    bool has_failed = ferror(out);
    if ((fclose(out) != 0 || has_failed) && is_printed)
        return error_set(error, "%s: cannot write: %s", output->name, strerror(errno));
    return is_printed;
}

static bool deliver(const struct request *request, const struct scope *scope, struct error *error)
{
    if (strcmp(request->output, "-") == 0)
        return print(stdout, request, scope, error);
    /* A database called - is a file of that name, but output_open() would take it for standard input. */
    const char *input = strcmp(request->database, "-") == 0 ? "./-" : request->database;
    struct output output;
    if (!output_open(&output, request->output, input, request->force, error))
        return false;
    bool is_written = fill_output(&output, request, scope, error) && output_publish(&output, error);
    output_close(&output);
    return is_written;
}

static bool carry_out(const struct request *request, struct error *error)
{
    sqlite3 *database = database_open(request->database, error);
    if (!database)
        return false;
    struct scope_choice choice = {
        .call_id = request->call_id,
        .window = request->selection.windows.items,
        .tids = request->selection.tids.items,
        .tid_count = request->selection.tids.count,
    };
    if (choice.window && choice.window->is_date)
        time_choice_warn_if_rough(database_date_offset(database), request->database);
    struct scope scope;
    bool is_done =
        scope_open(&scope, database, request->database, &choice, error) && deliver(request, &scope, error);
    scope_close(&scope);
    database_close(database);
    return is_done;
}

int export_command(int argc, char **argv)
{
    struct request request = {.database = "", .output = ""};
    struct error error;
    int status = STATUS_DONE;
    if (!parse(&request, argc, argv, &error))
        status = status_usage(error.message);
    else if (request.wants_help)
        help_print(stdout);
    else if (!carry_out(&request, &error))
        status = status_failed(error.message);
    arguments_free(&request.selection);
    return status;
}
