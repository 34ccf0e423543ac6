#include "calls/named_functions.h"

#include "image/naming.h"
#include "trace/graph.h"

enum answer { NOT_ASKED, NOT_NAMED, NAMED };

static bool is_named(const struct selection *selection, const struct symbol *symbol)
{
    VEC_EACH (name, &selection->survey.functions)
        if (symbol && symbol_is_named(symbol, *name))
            return true;
    return false;
}

bool named_functions_has(struct named_functions *named, const struct setup *setup, u32 function_index)
{
    if (!setup->selection->survey.functions.count)
        return false;
    while (named->answers.count <= function_index)
        VEC_PUSH(&named->answers, NOT_ASKED);
    u8 *answer = &named->answers.items[function_index];
    if (*answer == NOT_ASKED)
        *answer = is_named(setup->selection, graph_function_by_index(setup->graph, function_index)->symbol)
                      ? NAMED
                      : NOT_NAMED;
    return *answer == NAMED;
}
