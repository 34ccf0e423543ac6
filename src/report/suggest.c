#include "report/suggest.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

/* Few, since is_within() tries up to four ways for each. */
enum { MOST_TYPOS = 3 };

static bool is_same_letter(const char *a, const char *b)
{
    return strncasecmp(a, b, 1) == 0;
}

/* Whether so many typos can turn `a` into `b`. A typo is a letter added, lost or changed, or two swapped. */
static bool is_within(const char *a, const char *b, size_t typos)
{
    while (*a && is_same_letter(a, b))
        a++, b++;
    if (!*a || !*b)
        return strnlen(*a ? a : b, typos + 1) <= typos;
    if (!typos)
        return false;
    return is_within(a + 1, b + 1, typos - 1) || is_within(a + 1, b, typos - 1) ||
           is_within(a, b + 1, typos - 1) ||
           (is_same_letter(a, b + 1) && is_same_letter(a + 1, b) && is_within(a + 2, b + 2, typos - 1));
}

/*
 * Lower is closer, and SIZE_MAX is not close. About one typo in three letters is allowed. A name that only
 * contains what was typed comes after those, the shortest first.
 */
static size_t cost_of(const char *typed, const char *name)
{
    size_t most = min_u64(MOST_TYPOS, (strlen(typed) + 1) / 3);
    for (size_t typos = 0; typos <= most; typos++)
        if (is_within(typed, name, typos))
            return typos;
    return *typed && strcasestr(name, typed) ? MOST_TYPOS + strlen(name) : SIZE_MAX;
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
    size_t cost = cost_of(suggestion->typed, name);
    if (cost >= (suggestion->best ? suggestion->cost : SIZE_MAX))
        return;
    free(suggestion->best);
    suggestion->best = mem_strdup(name);
    suggestion->cost = cost;
}

bool suggestion_refuse(struct suggestion *suggestion, const char *what, const char *hint, struct error *error)
{
    if (suggestion->best)
        error_set(error, "no %s '%.300s'; did you mean '%.600s'?", what, suggestion->typed, suggestion->best);
    else
        error_set(error, "no %s '%.300s'; %s", what, suggestion->typed, hint);
    free(suggestion->best);
    suggestion->best = NULL;
    return false;
}
