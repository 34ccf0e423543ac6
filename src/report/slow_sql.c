#include "report/slow_sql.h"

#include "report/database.h"

#include <string.h>

/* With fewer, reading them all takes no time to speak of. */
enum { MANY_CALLS = 1000000 };

struct plan_facts {
    const char *copied; /* the relation that is read whole into a temporary table; or NULL */
    bool reads_all_calls;
};

static void take_step(void *context, sqlite3_stmt *row)
{
    static const char *const large[] = {"samples", "samples_view", "calls", "calls_view", "logical_calls"};
    static const char copies[] = "MATERIALIZE ";
    struct plan_facts *facts = context;
    const char *step = database_text(row, 3);
    for (size_t i = 0; i < COUNT_OF(large); i++)
        if (strncmp(step, copies, strlen(copies)) == 0 && strcmp(step + strlen(copies), large[i]) == 0)
            facts->copied = large[i];
    facts->reads_all_calls |= strcmp(step, "SCAN c") == 0; /* as the view `calls` names its storage */
}

void slow_sql_warn(sqlite3 *database, const struct query_request *request)
{
    const char *sql = request->query->sql;
    struct plan_facts facts = {0};
    struct error ignored; /* the SQL may be an EXPLAIN itself */
    char *explain = mem_printf("EXPLAIN QUERY PLAN %s", sql);
    database_each_row(database, explain, NULL, 0, take_step, &facts, &ignored);
    free(explain);
    if (facts.copied) {
        char *line = mem_printf(
            "SQLite will first copy all of `%s`, as it does for a LEFT JOIN. A plain JOIN is fast, "
            "and so is a subquery such as (SELECT ip FROM samples WHERE id = c.call_id)",
            facts.copied);
        request->say(line);
        free(line);
    } else if (facts.reads_all_calls && strstr(sql, "calls_view") &&
               (strcasestr(sql, "symbol LIKE") || strcasestr(sql, "symbol GLOB")) &&
               database_meta(database, "call_count") > MANY_CALLS) {
        request->say("SQLite will read every call to match its symbol. This is fast: "
                     "WHERE symbol_id IN (SELECT id FROM symbols WHERE name LIKE ...)");
    }
}
