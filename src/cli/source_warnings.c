#include "cli/source_warnings.h"

#include "calls/frame.h"
#include "cli/status.h"
#include "image/demangle.h"
#include "image/name_parts.h"
#include "image/naming.h"
#include "image/source.h"
#include "report/suggest.h"
#include "trace/edge.h"

#include <string.h>

void warn_of_split_dwarf(struct timeline *timeline)
{
    size_t count;
    struct image *const *images = timeline_images(timeline, &count);
    for (size_t i = 0; i < count; i++) {
        char *problem = source_split_problem(images[i]);
        if (problem)
            status_say(
                "warning: %s lacks split DWARF, so inlined functions are missing: %s. To have them, %s",
                images[i]->long_name, problem, SOURCE_SPLIT_REMEDY);
        free(problem);
    }
}

/* Each way to write it that is worth suggesting. */
static void consider_function(struct suggestion *suggestion, const struct symbol *symbol)
{
    char *readable = symbol_demangle(symbol->name),
         *name = name_shorten(readable ? readable : symbol->name, 0);
    suggestion_consider(suggestion, name);
    for (const char *at = name; *at; at = name_part_end(name, at))
        if (strncmp(at, "::", 2) == 0)
            suggestion_consider(suggestion, at + 2);
    free(name);
    free(readable);
}

static bool has_named(const symbol_list *symbols, const char *name)
{
    VEC_EACH (symbol, symbols)
        if (symbol_is_named(*symbol, name))
            return true;
    return false;
}

static void warn_with_suggestion(const char *option, const char *name, const symbol_list *symbols,
                                 const char *what, const char *hint)
{
    struct suggestion suggestion = {.typed = name};
    VEC_EACH (symbol, symbols)
        if (*symbol && !symbol_is_stub(*symbol))
            consider_function(&suggestion, *symbol);
    struct error error;
    suggestion_refuse(&suggestion, what, hint, &error);
    status_say("warning: %s: %s", option, error.message);
}

static bool is_placeholder(const char *name)
{
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++)
        if (frame_kind_placeholder(kind) && strcmp(name, frame_kind_placeholder(kind)) == 0)
            return true;
    return false;
}

void warn_of_absent_functions(const struct selection *selection, const struct conversion_result *result)
{
    VEC_EACH (name, &selection->survey.functions) {
        if (has_named(&result->called, *name) || is_placeholder(*name))
            continue;
        if (has_named(&result->inlined, *name))
            status_say("warning: --function: '%.300s' ran only inlined; to make calls of it, add it to "
                       "--inlines=NAME",
                       *name);
        else
            warn_with_suggestion("--function", *name, &result->called, "function that ran is called",
                                 "the query `functions` lists them");
    }
}

void warn_of_absent_inlines(const struct selection *selection, const struct conversion_result *result)
{
    if (selection->follows_inlines && !result->inlined.count) {
        status_say(
            "warning: --inlines: no inlined function is known to have run; that takes every branch, and "
            "code that was built with -g");
        return;
    }
    VEC_EACH (name, &selection->inline_names)
        if (!has_named(&result->inlined, *name))
            warn_with_suggestion("--inlines", *name, &result->inlined, "inlined function that ran is called",
                                 "the table inlined_totals lists them");
}
