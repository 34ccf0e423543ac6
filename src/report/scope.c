#include "report/scope.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

u64 row_amount(sqlite3_stmt *row, int column)
{
    i64 amount = sqlite3_column_int64(row, column);
    return amount < 0 ? 0 : (u64)amount;
}

/* Binding a name that the statement lacks does nothing. */
static void bind(const struct scope *scope, sqlite3_stmt *statement)
{
    const struct {
        const char *name;
        i64 value;
    } numbers[] = {
        {":has_time", scope->has_time},
        {":call", scope->call_id},
        {":from", scope->from_ns},
        {":to", scope->to_ns},
        {":first_sample", scope->first_sample_id},
        {":last_sample", scope->last_sample_id},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, numbers[i].name),
                           numbers[i].value);
    sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, ":tids"), scope->tids, -1,
                      SQLITE_STATIC);
    sqlite3_bind_text(statement, sqlite3_bind_parameter_index(statement, ":threads"), scope->thread_ids, -1,
                      SQLITE_STATIC);
}

static bool run_for_each(const struct scope *scope, const struct scope_subtree *subtrees, size_t count,
                         const char *sql, void (*take)(void *context, sqlite3_stmt *row), void *context,
                         struct error *error)
{
    sqlite3_stmt *statement = database_prepare(scope->database, sql, error);
    if (!statement)
        return false;
    bind(scope, statement);
    int status = SQLITE_DONE;
    for (size_t i = 0; i < count && status == SQLITE_DONE; i++) {
        sqlite3_reset(statement);
        sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":first_row"),
                           subtrees[i].first_id);
        sqlite3_bind_int64(statement, sqlite3_bind_parameter_index(statement, ":last_row"),
                           subtrees[i].last_id);
        while ((status = sqlite3_step(statement)) == SQLITE_ROW)
            take(context, statement);
    }
    bool is_done = status == SQLITE_DONE || database_failed(scope->database, error);
    sqlite3_finalize(statement);
    return is_done;
}

bool scope_each_row(const struct scope *scope, const char *sql,
                    void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error)
{
    return run_for_each(scope, &(struct scope_subtree){0}, 1, sql, take, context, error);
}

bool scope_each_call(const struct scope *scope, const char *sql,
                     void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error)
{
    return run_for_each(scope, scope->subtrees.items, scope->subtrees.count, sql, take, context, error);
}

/* The rows of the call that :call is a row of. There are several if it was suspended. */
#define WITH_ROWS                                                                                           \
    "WITH RECURSIVE entry (id) AS (SELECT coalesce((SELECT first_id FROM resumed_calls WHERE id = :call), " \
    ":call)), "                                                                                             \
    "parts AS (SELECT * FROM calls WHERE id IN "                                                            \
    "          (SELECT id FROM entry UNION ALL SELECT id FROM resumed_calls WHERE first_id IN entry)) "

static const char SUBTREES[] = WITH_ROWS "SELECT id, last_descendant_id FROM parts ORDER BY id";

/* No sample enters or leaves an inlined function, so those of the frame that it lies in bound it. */
static const char BOUNDS[] = WITH_ROWS
    ", up AS (SELECT id IN entry AS is_first, id NOT IN (SELECT continues_id FROM parts) AS is_last, "
    "                kind, parent_id, call_id, return_id FROM parts UNION "
    "         SELECT is_first, is_last, c.kind, c.parent_id, c.call_id, c.return_id "
    "         FROM up CROSS JOIN calls AS c ON c.id = up.parent_id WHERE up.kind = 'inline'), "
    "hosts AS (SELECT * FROM up WHERE kind <> 'inline') "
    "SELECT (SELECT id FROM entry), ',' || group_concat(DISTINCT thread_id) || ',', min(call_time), "
    "       max(return_time), (SELECT min(call_id) FROM hosts WHERE is_first), "
    "       (SELECT max(return_id) FROM hosts WHERE is_last) "
    "FROM parts";

static void take_subtree(void *context, sqlite3_stmt *row)
{
    struct scope *scope = context;
    VEC_PUSH(&scope->subtrees,
             (struct scope_subtree){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)});
}

static void take_bounds(void *context, sqlite3_stmt *row)
{
    struct scope *scope = context;
    scope->call_id = sqlite3_column_int64(row, 0);
    free(scope->thread_ids);
    scope->thread_ids = mem_strdup(database_text(row, 1));
    scope->from_ns = sqlite3_column_int64(row, 2);
    scope->to_ns = sqlite3_column_int64(row, 3);
    scope->first_sample_id = sqlite3_column_int64(row, 4);
    /* return_id is 0 if no stored sample left the call. The scope is then open at that end. */
    if (sqlite3_column_int64(row, 5))
        scope->last_sample_id = sqlite3_column_int64(row, 5);
}

static bool narrow_to_call(struct scope *scope, i64 call_id, struct error *error)
{
    scope->call_id = call_id;
    return scope_each_row(scope, SUBTREES, take_subtree, scope, error) &&
           scope_each_row(scope, BOUNDS, take_bounds, scope, error);
}

/* Ranges for the frames in `firsts (id, last_id)`, and for each of their ancestors. */
#define WITH_ANCESTORS                                                                                 \
    ", ranges (id, last_id) AS (SELECT * FROM firsts UNION ALL "                                       \
    "    SELECT c.parent_id, c.parent_id FROM ranges CROSS JOIN calls AS c ON c.id = ranges.id WHERE " \
    "c.parent_id > 0) "                                                                                \
    "SELECT * FROM ranges ORDER BY id"

/* Ids rise with call_time, so halving finds the last frame to begin before the window, and the last to begin
 * by its end. */
static const char WINDOW_RANGES[] =
    "WITH RECURSIVE search (root, time, low, high) AS ("
    "    SELECT id, iif(column1, :to, :from - 1), id, last_descendant_id FROM calls CROSS JOIN (VALUES (0), "
    "(1)) "
    "    WHERE parent_id = 0 AND id > 0 AND +call_time <= :to AND return_time >= :from "
    "    UNION ALL "
    "    SELECT root, time, iif(c.call_time <= time, c.id, low), iif(c.call_time <= time, high, c.id - 1) "
    "    FROM search CROSS JOIN calls AS c ON c.id = (low + high + 1) / 2 WHERE low < high), "
    "firsts AS (SELECT min(low), max(low) FROM search WHERE low = high GROUP BY root)" WITH_ANCESTORS;

static const char SPAN_RANGES[] =
    "WITH RECURSIVE firsts AS (SELECT ?1, last_descendant_id FROM calls WHERE id = ?2)" WITH_ANCESTORS;

/* A call that ends a span does so with its last row, unless it has moved to another thread. */
static bool narrow_to_span(struct scope *scope, struct span span, struct error *error)
{
    if (!narrow_to_call(scope, span.until_id, error))
        return false;
    i64 ids[] = {span.call_id, span.until_id}, to_ns = scope->to_ns, last_sample_id = scope->last_sample_id;
    VEC_EACH (subtree, &scope->subtrees)
        ids[1] =
            subtree->first_id > ids[1] && !strchr(scope->thread_ids + 1, ',')[1] ? subtree->first_id : ids[1];
    if (!narrow_to_call(scope, span.call_id, error))
        return false;
    scope->to_ns = to_ns;
    scope->last_sample_id = last_sample_id;
    scope->call_id = 0;
    scope->span = span;
    scope->is_clipped = true;
    scope->subtrees.count = 0;
    return database_each_row(scope->database, SPAN_RANGES, ids, COUNT_OF(ids), take_subtree, scope, error);
}

/* Keeps only its time. */
static bool widen_to_all_threads(struct scope *scope, struct error *error)
{
    struct scope narrow = *scope;
    *scope = (struct scope){.database = scope->database,
                            .path = scope->path,
                            .has_time = scope->has_time,
                            .is_clipped = true,
                            .from_ns = scope->from_ns,
                            .to_ns = scope->to_ns,
                            .last_sample_id = INT64_MAX,
                            .tids = scope->tids};
    free(narrow.thread_ids);
    VEC_FREE(&narrow.subtrees);
    return scope->has_time ||
           error_set(error, "%s: has no timestamps, so --around cannot tell what else ran; try --call",
                     scope->path);
}

static bool narrow_to_window(struct scope *scope, struct time_window window, struct error *error)
{
    if (!scope->has_time)
        return error_set(error, "%s: has no timestamps, so --time cannot choose a part; try --call",
                         scope->path);
    struct date_offset offset = database_date_offset(scope->database);
    if (window.is_date && !date_check_offset(offset, scope->path, error))
        return false;
    window =
        time_window_in_ns(time_window_without_dates(window, offset), database_time_covered(scope->database));
    scope->is_clipped = true;
    scope->from_ns = (i64)min_u64(max_u64(window.from, (u64)scope->from_ns), INT64_MAX);
    scope->to_ns = (i64)min_u64(window.to, (u64)scope->to_ns);
    return scope->from_ns <= scope->to_ns || scope_refuse_empty(scope, error);
}

static char *list_tids(const struct scope_choice *choice)
{
    size_t size = choice->tid_count * sizeof ",-2147483648" + sizeof ",";
    char *list = mem_alloc(size, 1);
    size_t length = (size_t)snprintf(list, size, ",");
    for (size_t i = 0; i < choice->tid_count; i++)
        length += (size_t)snprintf(list + length, size - length, "%d,", choice->tids[i]);
    return list;
}

bool scope_open(struct scope *scope, sqlite3 *database, const char *path, const struct scope_choice *choice,
                struct error *error)
{
    *scope = (struct scope){
        .database = database,
        .path = path,
        .has_time = database_meta(database, "has_time"),
        .to_ns = INT64_MAX,
        .last_sample_id = INT64_MAX,
        .tids = choice->tid_count ? list_tids(choice) : NULL,
    };
    struct span span = choice->span;
    if (span.call_id &&
        !(span_check(database, path, span, error) &&
          (span.until_id ? narrow_to_span(scope, span, error) : narrow_to_call(scope, span.call_id, error))))
        return false;
    if ((choice->is_around && !widen_to_all_threads(scope, error)) ||
        (choice->window && !narrow_to_window(scope, *choice->window, error)))
        return false;
    if (scope->subtrees.count)
        return true;
    if (scope->is_clipped)
        return scope_each_row(scope, WINDOW_RANGES, take_subtree, scope, error);
    VEC_PUSH(&scope->subtrees, (struct scope_subtree){1, INT64_MAX});
    return true;
}

void scope_close(struct scope *scope)
{
    VEC_FREE(&scope->subtrees);
    free(scope->thread_ids);
    free(scope->tids);
}

bool scope_refuse_empty(const struct scope *scope, struct error *error)
{
    if (!database_meta(scope->database, "call_count"))
        return error_set(error, "%s: has no calls to show; the query summary tells what it has", scope->path);
    if (!scope->is_clipped)
        return error_set(error, "%s: nothing ran in the part that was chosen", scope->path);
    char *range = database_describe_time(scope->database);
    error_set(error, "%s: nothing ran in the part that was chosen; the trace covers --time %s", scope->path,
              range);
    free(range);
    return false;
}
