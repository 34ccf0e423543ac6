#include "cli/export_request.h"

#include "cli/arguments.h"
#include "cli/options.h"

#include <string.h>

static const char *const FORMAT_NAMES[] = {"flamegraph", "folded", "perfetto", "pftrace"};

/* Ids for getopt_long(), above those of the options that have a letter. */
enum { BY = 256, CALL, UNTIL, AROUND, TIME, TID, MIN_NS, MAX_SLICES, EVENT, VS_TYPICAL };

static const struct option OPTIONS[] = {
    {"help", no_argument, NULL, 'h'},
    {"force", no_argument, NULL, 'f'},
    {"by", required_argument, NULL, BY},
    {"call", required_argument, NULL, CALL},
    {"time", required_argument, NULL, TIME},
    {"tid", required_argument, NULL, TID},
    {"min-ns", required_argument, NULL, MIN_NS},
    {"until", required_argument, NULL, UNTIL},
    {"around", required_argument, NULL, AROUND},
    {"max-slices", required_argument, NULL, MAX_SLICES},
    {"event", required_argument, NULL, EVENT},
    {"vs-typical", no_argument, NULL, VS_TYPICAL},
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

static bool set_option(struct export_request *request, int id, const char *text, struct error *error)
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
        request->measure = position_of(text, FLAME_MEASURE_NAMES, FLAME_EVENTS);
        return request->measure < FLAME_EVENTS ||
               error_set(error, "expected time, cpu-time, instructions or branches");
    case CALL:
        return arguments_number(text, 1, INT64_MAX, &request->call_id, error);
    case UNTIL:
        return arguments_number(text, 1, INT64_MAX, &request->until_id, error);
    case AROUND:
        return arguments_number(text, 1, INT64_MAX, &request->around_id, error);
    case MAX_SLICES:
        return arguments_number(text, 1, INT64_MAX, &request->most_slices, error);
    case EVENT:
        request->event = text;
        return true;
    case VS_TYPICAL:
        request->wants_typical = true;
        return true;
    case TIME:
        return arguments_time(text, &request->selection, error) &&
               (request->selection.windows.count == 1 || error_set(error, "export takes one range"));
    case TID:
        return arguments_tids(text, &request->selection, error);
    default:
        return arguments_number(text, 0, INT64_MAX, &request->shortest_ns, error);
    }
}

static bool set_words(struct export_request *request, int count, char **words, struct error *error)
{
    request->format = count ? position_of(words[0], FORMAT_NAMES, FORMATS) : FORMATS;
    if (request->format == FORMATS)
        return error_set(error, "expected flamegraph, folded, perfetto or pftrace after export");
    if (count > 3)
        return error_set(error, "unexpected argument '%s'", words[3]);
    if (count < 3)
        return error_set(error, "expected a database, and a file to write or - for standard output");
    request->database = words[1];
    request->output = words[2];
    return (*request->database && *request->output) || error_set(error, "a path is empty");
}

static bool check_combination(const struct export_request *request, struct error *error)
{
    bool is_timeline = request->format >= FORMAT_PERFETTO, has_window = request->selection.windows.count;
    bool has_call = request->call_id || request->around_id;
    const struct {
        bool is_wrong;
        const char *reason;
    } rules[] = {
        {is_timeline && request->has_measure, "--by is for flamegraph and folded"},
        {is_timeline && request->event, "--event is for flamegraph and folded"},
        {!is_timeline && request->shortest_ns, "--min-ns is for perfetto and pftrace"},
        {request->most_slices && request->format != FORMAT_PFTRACE, "--max-slices is for pftrace"},
        {request->call_id && request->around_id, "--around takes the place of --call"},
        {request->until_id && !has_call,
         "--until ends the span of a call, so name that with --call or --around"},
        {request->wants_typical && (request->format != FORMAT_FLAMEGRAPH || !request->call_id || has_window),
         "--vs-typical is for flamegraph with --call, and without --time"},
        {request->event && (request->has_measure || has_call || has_window),
         "--event goes by the totals of samples, so only --tid goes with it"},
        {(has_window || request->until_id || request->around_id) && request->measure > FLAME_TIME,
         "--time, --until and --around cut through calls, so they go only with --by time or cpu-time"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (rules[i].is_wrong)
            return error_set(error, "%s", rules[i].reason);
    return true;
}

bool export_request_parse(struct export_request *request, int argc, char **argv, struct error *error)
{
    *request = (struct export_request){.database = "", .output = "", .measure = FLAME_TIME};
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
