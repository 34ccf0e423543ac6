#include "report/function_arguments.h"

#include "image/name_parts.h"
#include "report/database.h"
#include "report/suggest.h"

#include <string.h>

/* In a database of format 1 the last two are there already, and empty. */
static const char SHADOWS[] =
    "CREATE TEMP TABLE IF NOT EXISTS _meant (typed, name);"
    "CREATE TEMP VIEW IF NOT EXISTS function_names AS SELECT * FROM main.function_names UNION ALL "
    "    SELECT DISTINCT typed, symbol_id FROM main.function_names JOIN _meant USING (name);"
    "CREATE TEMP VIEW IF NOT EXISTS inlined_names AS SELECT * FROM main.inlined_names UNION "
    "    SELECT typed, function FROM main.inlined_names JOIN _meant USING (name);"
    "CREATE TEMP VIEW IF NOT EXISTS inlined_lines AS SELECT * FROM main.inlined_lines UNION ALL "
    "    SELECT typed, source_line_id FROM _meant CROSS JOIN main.inlined_lines USING (name);";

/* Stubs and mangled names have no brief form. Those of inlined functions are here to be found as they are. */
static const char NAMES[] =
    "SELECT name FROM (SELECT name FROM function_names UNION SELECT name FROM inlined_names) "
    "WHERE name NOT GLOB '*@plt' AND (name NOT GLOB '_Z*' OR name IN (SELECT raw_name FROM inlined_totals)) "
    "ORDER BY name";

struct search {
    const char *typed;
    enum name_match best;
    VEC(char *) names; /* that match so well */
    struct suggestion suggestion;
};

static void forget_names(struct search *search)
{
    while (search->names.count)
        free(search->names.items[--search->names.count]);
}

static void consider(void *context, sqlite3_stmt *row)
{
    struct search *search = context;
    const char *name = database_text(row, 0);
    enum name_match match = name_match(search->typed, name);
    if (match > search->best) {
        search->best = match;
        forget_names(search);
    }
    if (match != NAME_DIFFERS && match == search->best) {
        VEC_PUSH(&search->names, mem_strdup(name));
    } else if (!search->names.count) {
        char *brief = name_shorten(name, 0);
        suggestion_consider(&search->suggestion, brief);
        free(brief);
    }
}

static bool add_meanings(sqlite3 *database, const struct search *search)
{
    sqlite3_stmt *insert = NULL;
    bool is_added =
        sqlite3_exec(database, SHADOWS, NULL, NULL, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(database, "INSERT INTO _meant VALUES (?, ?)", -1, &insert, NULL) == SQLITE_OK;
    for (size_t i = 0; is_added && i < search->names.count; i++) {
        sqlite3_bind_text(insert, 1, search->typed, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 2, search->names.items[i], -1, SQLITE_STATIC);
        is_added = sqlite3_step(insert) == SQLITE_DONE && sqlite3_reset(insert) == SQLITE_OK;
    }
    return sqlite3_finalize(insert) == SQLITE_OK && is_added;
}

static void say_if_unlike(const struct query_request *request, const struct search *search)
{
    char *first = name_shorten(search->names.items[0], 0);
    for (size_t i = 1; search->best == NAME_IS_TAIL && i < search->names.count; i++) {
        char *other = name_shorten(search->names.items[i], 0);
        if (strcmp(first, other) != 0) {
            char *line = mem_printf("%s stands for all functions that end so, such as %s and %s",
                                    search->typed, first, other);
            request->say(line);
            free(line);
            i = search->names.count;
        }
        free(other);
    }
    free(first);
}

/* False, with the error set, if nothing matches. */
static bool add_matches(sqlite3 *database, const struct query_request *request, const char *typed,
                        struct error *error)
{
    struct search search = {.typed = typed, .suggestion.typed = typed};
    bool is_added = database_each_row(database, NAMES, NULL, 0, consider, &search, error) &&
                    (search.names.count ||
                     suggestion_refuse(&search.suggestion, "function",
                                       "it was inlined or never ran; see the query `functions`", error)) &&
                    (add_meanings(database, &search) || database_failed(database, error));
    if (is_added)
        say_if_unlike(request, &search);
    forget_names(&search);
    VEC_FREE(&search.names);
    free(search.suggestion.best);
    return is_added;
}

enum function_finding function_argument_find(sqlite3 *database, const struct query_request *request,
                                             const char *typed, struct error *error)
{
    static const char test[] = "SELECT 1 FROM function_names WHERE name = ?";
    i64 is_symbol = 0;
    bool is_answered = database_ask(database, test, typed, &is_symbol);
    if (is_answered && !is_symbol && !add_matches(database, request, typed, error))
        return FUNCTION_NOT_FOUND;
    if (is_answered && (is_symbol || database_ask(database, test, typed, &is_symbol)))
        return is_symbol ? FUNCTION_FOUND : FUNCTION_ONLY_INLINED;
    database_failed(database, error);
    return FUNCTION_NOT_FOUND;
}
