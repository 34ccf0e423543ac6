#include "image/naming.h"

#include "image/demangle.h"
#include "image/name_parts.h"

#include <stdlib.h>
#include <string.h>

static bool means(const char *typed, const char *raw_name)
{
    if (strcmp(raw_name, typed) == 0)
        return true;
    char *readable = symbol_demangle(raw_name);
    bool is_meant = name_match(typed, readable ? readable : raw_name) != NAME_DIFFERS;
    free(readable);
    return is_meant;
}

bool symbol_is_named(const struct symbol *symbol, const char *typed)
{
    for (const char *const *alias = symbol->aliases; alias && *alias; alias++)
        if (means(typed, *alias))
            return true;
    return means(typed, symbol->name);
}
