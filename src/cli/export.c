#include "cli/export.h"

#include "base/text.h"
#include "cli/arguments.h"
#include "cli/export_request.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/status.h"
#include "cli/time_choice.h"
#include "report/flame_svg.h"
#include "report/perfetto.h"
#include "report/pftrace.h"
#include "report/query_library.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MANY_CALLS = 1000000 }; /* some 200 MB of timeline, above which the user is warned */

enum { USUAL_MOST_SLICES = 1000000 };

static struct span span_of(const struct export_request *request)
{
    return (struct span){(i64)(request->around_id ? request->around_id : request->call_id),
                         (i64)request->until_id};
}

static void take_remark(void *context, sqlite3_stmt *row)
{
    (void)context;
    status_say("%s", database_text(row, 0));
}

/* Refuses an event that has no samples, and says of the others that they give an estimate. */
static bool check_event(const struct export_request *request, const struct scope *scope, struct error *error)
{
    const struct named_value values[] = {{request->event ? ":event" : NULL, 0, request->event}, {0}};
    return database_check_refusal(scope->database, scope->path, query_library_remark("no-event"), values,
                                  error) &&
           database_each_named(scope->database, query_library_remark("estimates"), values, take_remark, NULL,
                               error);
}

static bool has_row(const struct scope *scope, const char *sql, bool *has_one, struct error *error)
{
    i64 number = 0;
    bool is_answered = database_ask(scope->database, sql, NULL, &number);
    *has_one = number;
    return is_answered || database_failed(scope->database, error);
}

static bool find_typical(const struct export_request *request, const struct scope *scope, span_list *typical,
                         struct error *error)
{
    bool is_thinned;
    struct span span = {scope->call_id ? scope->call_id : scope->span.call_id, scope->span.until_id};
    if (!request->wants_typical)
        return true;
    return has_row(scope, "SELECT 1 FROM survey CROSS JOIN unstored_calls", &is_thinned, error) &&
           (!is_thinned ||
            error_set(error, "%s: a survey lacks the typical calls; use --vs-typical on a zoom",
                      scope->path)) &&
           span_find_typical(scope->database, span, typical, error) &&
           (typical->count ||
            error_set(error, "%s: has no other such call to compare this one with", scope->path));
}

static bool choose_source(const struct export_request *request, const struct scope *scope,
                          struct flame_options *options, struct error *error)
{
    bool has_default, has_switches;
    if (!has_row(scope, "SELECT 1 FROM sampled_events WHERE is_default", &has_default, error) ||
        !has_row(scope, "SELECT 1 FROM context_switches WHERE id > 0", &has_switches, error))
        return false;
    options->uses_samples = request->event || (has_default && !scope->is_clipped);
    if (options->uses_samples)
        return check_event(request, scope, error);
    if (request->measure == FLAME_CPU_TIME && scope->has_time && !has_switches)
        status_say("%s has no context switches, so any time off the CPU counts too; if the whole recording "
                   "has none, record with --switch-events",
                   scope->path);
    return true;
}

static bool print_flame(FILE *out, const struct export_request *request, const struct scope *scope,
                        struct error *error)
{
    struct flame flame = {0};
    span_list typical = {0};
    struct flame_options options = {.measure = request->measure,
                                    .event = request->event,
                                    .typical = request->wants_typical ? &typical : NULL};
    bool is_built = choose_source(request, scope, &options, error) &&
                    find_typical(request, scope, &typical, error) &&
                    flame_build(&flame, scope, &options, error);
    if (is_built && flame.measure != request->measure && (!options.uses_samples || request->has_measure))
        status_say("%s has no %s for these calls, so the amounts are %s", scope->path,
                   FLAME_MEASURE_NAMES[request->measure], FLAME_MEASURE_NAMES[flame.measure]);
    if (is_built)
        (request->format == FORMAT_FOLDED ? flame_print_folded : flame_print_svg)(out, &flame);
    flame_free(&flame);
    VEC_FREE(&typical);
    return is_built;
}

static bool print_json(FILE *out, const struct export_request *request, const struct scope *scope,
                       struct error *error)
{
    u64 call_count;
    if (!perfetto_print(out, scope, request->shortest_ns, &call_count, error))
        return false;
    if (call_count > MANY_CALLS)
        status_say("warning: %s calls may be too many for a viewer; export pftrace, or keep fewer with "
                   "--time, --call, --tid or --min-ns",
                   text_count(call_count).text);
    return true;
}

static bool print_pftrace(FILE *out, const struct export_request *request, const struct scope *scope,
                          struct error *error)
{
    struct pftrace_limits limits = {request->shortest_ns,
                                    request->most_slices ? request->most_slices : USUAL_MOST_SLICES};
    struct pftrace_omissions left_out;
    if (isatty(fileno(out)))
        return error_set(error, "pftrace is binary, so it is not written to a terminal; name a file");
    if (!pftrace_write(out, scope, limits, &left_out, error))
        return false;
    if (left_out.short_slices)
        status_say("left out the %s slices shorter than %s, to keep within %s; --around, --call, --time and "
                   "--max-slices keep more",
                   text_count(left_out.short_slices).text, text_duration(left_out.shortest_kept_ns).text,
                   text_count(limits.slices).text);
    if (left_out.instants)
        status_say("left out %s instants (samples first, then wake-ups, markers and holes), to keep them "
                   "within a quarter of %s slices",
                   text_count(left_out.instants).text, text_count(limits.slices).text);
    if (left_out.deep_calls)
        status_say("left out %s calls that are over %d deep, which Perfetto does not show; --call begins "
                   "further down",
                   text_count(left_out.deep_calls).text, PFTRACE_DEEPEST);
    if (left_out.lacks_arrows)
        status_say("left out the wake-ups, since this SQLite is too old for the query woken-by");
    return true;
}

static bool print_timeline(FILE *out, const struct export_request *request, const struct scope *scope,
                           struct error *error)
{
    if (!(request->format == FORMAT_PFTRACE ? print_pftrace : print_json)(out, request, scope, error))
        return false;
    if (!scope->has_time)
        status_say("%s has no time, so a nanosecond of the timeline stands for a branch", scope->path);
    return true;
}

/* A flame graph of the whole is made from the totals, which a survey has exactly. */
static bool reads_short_calls(const struct export_request *request, const struct scope *scope)
{
    if (request->format < FORMAT_PERFETTO)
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

static bool print(FILE *out, const struct export_request *request, const struct scope *scope,
                  struct error *error)
{
    /* It is said first, since it may be why there is nothing to show. */
    return (!reads_short_calls(request, scope) ||
            scope_each_row(scope, "SELECT duration FROM survey WHERE EXISTS (SELECT 1 FROM unstored_calls)",
                           say_what_survey_lacks, (void *)scope, error)) &&
           (request->format >= FORMAT_PERFETTO ? print_timeline : print_flame)(out, request, scope, error);
}

static bool fill_output(const struct output *output, const struct export_request *request,
                        const struct scope *scope, struct error *error)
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

static bool deliver(const struct export_request *request, const struct scope *scope, struct error *error)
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

static bool carry_out(const struct export_request *request, struct error *error)
{
    sqlite3 *database = database_open(request->database, error);
    if (!database)
        return false;
    struct scope_choice choice = {
        .span = span_of(request),
        .is_around = request->around_id,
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
    struct export_request request;
    struct error error;
    int status = STATUS_DONE;
    if (!export_request_parse(&request, argc, argv, &error))
        status = status_usage(error.message);
    else if (request.wants_help)
        help_print(stdout);
    else if (!carry_out(&request, &error))
        status = status_failed(error.message);
    arguments_free(&request.selection);
    return status;
}
