#include "report/spans.h"

#include "report/query_library.h"

#include <inttypes.h>

enum { MOST_TYPICAL = 25 };

static void take_text(void *text, sqlite3_stmt *row)
{
    free(*(char **)text);
    *(char **)text = mem_strdup(database_text(row, 0));
}

/* `*name` stays NULL if there is no such call. */
static bool read_function(sqlite3 *database, i64 call_id, char **name, struct error *error)
{
    return database_each_row(
        database,
        "SELECT raw_name FROM symbols WHERE id = (SELECT symbol_id FROM calls_view WHERE id = ?1 AND id > 0)",
        &call_id, 1, take_text, name, error);
}

static bool check_call(sqlite3 *database, const char *path, i64 call_id, struct error *error)
{
    char *name = NULL;
    bool is_known = read_function(database, call_id, &name, error) &&
                    (name || error_set(error,
                                       "%s: has no call %" PRId64
                                       "; the queries outliers, slowest-calls and spans give ids",
                                       path, call_id));
    free(name);
    return is_known;
}

bool span_check(sqlite3 *database, const char *path, struct span span, struct error *error)
{
    if (!check_call(database, path, span.call_id, error))
        return false;
    if (!span.until_id)
        return true;
    const struct named_value values[] = {{":call", span.call_id, NULL}, {":until", span.until_id, NULL}, {0}};
    return check_call(database, path, span.until_id, error) &&
           database_check_refusal(database, path, query_library_remark("no-span"), values, error);
}

struct ranking {
    struct span own;
    span_list others; /* the slowest first */
    VEC(i64) chosen;  /* by the survey that this is a zoom of */
};

static void take_ranked(void *context, sqlite3_stmt *row)
{
    struct ranking *ranking = context;
    struct span other = {sqlite3_column_int64(row, database_column(row, "id")), 0};
    if (ranking->own.until_id)
        other.until_id = sqlite3_column_int64(row, database_column(row, "until"));
    else if (sqlite3_column_type(row, database_column(row, "unseen")) != SQLITE_NULL)
        return;
    bool is_wanted = !ranking->chosen.count;
    VEC_EACH (id, &ranking->chosen)
        is_wanted |= *id == other.call_id;
    if (is_wanted && other.call_id != ranking->own.call_id)
        VEC_PUSH(&ranking->others, other);
}

static void take_chosen(void *context, sqlite3_stmt *row)
{
    VEC_PUSH(&((struct ranking *)context)->chosen, sqlite3_column_int64(row, 0));
}

static bool rank_others(sqlite3 *database, struct ranking *ranking, struct error *error)
{
    struct span own = ranking->own;
    bool is_zoomed = own.call_id == database_meta(database, "zoomed_call_id") &&
                     own.until_id == database_meta(database, "zoomed_until_id");
    char *from = NULL, *to = NULL;
    bool is_read =
        (!is_zoomed ||
         database_each_row(database, "SELECT id FROM typical_calls", NULL, 0, take_chosen, ranking, error)) &&
        read_function(database, own.call_id, &from, error) &&
        read_function(database, own.until_id, &to, error) &&
        database_each_named(
            database, query_library_sql(own.until_id ? "spans" : "slowest-calls"),
            (struct named_value[]){
                {":function", 0, from}, {":from", 0, from}, {":to", 0, to}, {":limit", -1, NULL}, {0}},
            take_ranked, ranking, error);
    free(from);
    free(to);
    return is_read;
}

bool span_find_typical(sqlite3 *database, struct span span, span_list *typical, struct error *error)
{
    struct ranking ranking = {.own = span};
    bool is_read = rank_others(database, &ranking, error);
    size_t count = ranking.others.count;
    size_t band = ranking.chosen.count ? count : min_u64(count, max_u64(1, min_u64(MOST_TYPICAL, count / 5)));
    for (size_t i = 0; i < band; i++)
        VEC_PUSH(typical, ranking.others.items[count - 1 - (count - band) / 2 - i]);
    VEC_FREE(&ranking.others);
    VEC_FREE(&ranking.chosen);
    return is_read;
}
