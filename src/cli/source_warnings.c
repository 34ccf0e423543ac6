#include "cli/source_warnings.h"

#include "cli/status.h"
#include "image/demangle.h"
#include "image/name_parts.h"
#include "image/naming.h"
#include "image/source.h"
#include "report/suggest.h"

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
    char *readable = symbol_demangle(symbol->name), *name = name_shorten(readable ? readable : symbol->name);
    suggestion_consider(suggestion, name);
    for (const char *at = name; *at; at = name_part_end(name, at))
        if (strncmp(at, "::", 2) == 0)
            suggestion_consider(suggestion, at + 2);
    free(name);
    free(readable);
}

static void warn_if_absent(const char *name, const struct conversion_result *result)
{
    VEC_EACH (symbol, &result->inlined)
        if (symbol_is_named(*symbol, name))
            return;
    struct suggestion suggestion = {.typed = name};
    VEC_EACH (symbol, &result->inlined)
        consider_function(&suggestion, *symbol);
    struct error error;
    suggestion_refuse(&suggestion, "inlined function that ran is called",
                      "the table inlined_totals lists them", &error);
    status_say("warning: --inlines: %s", error.message);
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
        warn_if_absent(*name, result);
}
