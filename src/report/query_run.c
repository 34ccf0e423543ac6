#include "report/query_run.h"

#include "base/text.h"
#include "report/database.h"
#include "report/function_arguments.h"
#include "report/query_bind.h"
#include "report/query_library.h"
#include "report/shadows.h"
#include "report/slow_sql.h"

#include <string.h>

/*
 * What a query may list after "Needs:", the SQL that tests for it, and what to say if it is lacking. The
 * first that fails is reported, so the more basic come first. The one with no name goes with any need,
 * and is all that "trace" asks for.
 */
static const struct {
    const char *need, *test, *reason;
} NEEDS[] = {
    {NULL, "SELECT value <> 'none' FROM meta WHERE key = 'trace'",
     "the recording has no Intel PT or BTS trace"},
    {"calls", "SELECT 1 FROM function_totals LIMIT 1",
     "the database has no calls: no code was found (see the query `holes`), or the options left them out"},
    {"code", "SELECT 1 FROM instructions LIMIT 1",
     "the database has no instructions: no code was found (see the query `holes`), or the options left them "
     "out"},
    {"markers", "SELECT 1 FROM ptwrite LIMIT 1",
     "the database has no PTWRITE values: record with -e intel_pt/ptw=1/"},
    {"time", "SELECT value FROM meta WHERE key = 'has_time'",
     "the trace has no timestamps: it is BTS, was recorded with tsc=0, or was converted with --itrace=Z"},
    {"cycles", "SELECT value FROM meta WHERE key = 'has_cycles'",
     "the trace has no cycle counts: record with -e intel_pt/cyc=1/"},
};

/* Sets `*holds` to whether the SQL's first value is true. `value` is its parameter, or NULL. */
static bool ask(sqlite3 *database, const char *test, const char *value, bool *holds, struct error *error)
{
    i64 number = 0;
    bool is_answered = database_ask(database, test, value, &number);
    *holds = number;
    return is_answered || database_failed(database, error);
}

/* A "profile" is calls, or failing those ordinary samples. */
static bool has_need(const struct query *query, const char *need)
{
    return query_words_have(&query->needs, need) ||
           (strcmp(need, "calls") == 0 && query_words_have(&query->needs, "profile"));
}

static bool check_needs(sqlite3 *database, const struct query *query, struct error *error)
{
    bool has_samples = false;
    if (has_need(query, "profile") &&
        !ask(database, "SELECT 1 FROM sample_totals LIMIT 1", NULL, &has_samples, error))
        return false;
    for (size_t i = 0; !has_samples && i < COUNT_OF(NEEDS); i++) {
        bool is_met = true;
        bool applies = NEEDS[i].need ? has_need(query, NEEDS[i].need) : query->needs.count > 0;
        if (applies && !ask(database, NEEDS[i].test, NULL, &is_met, error))
            return false;
        if (!is_met)
            return error_set(error, "%s", NEEDS[i].reason);
    }
    return true;
}

/* For a function that has no frames. The remark gives its totals, and the option that would make some. */
static bool refuse_inlined(sqlite3 *database, const char *name, struct error *error)
{
    sqlite3_stmt *remark = database_prepare(database, query_library_remark("inlined-runs"), error);
    if (!remark)
        return false;
    sqlite3_bind_text(remark, 1, name, -1, SQLITE_STATIC);
    if (sqlite3_step(remark) == SQLITE_ROW)
        error_set(error, "%s", database_text(remark, 0));
    else
        database_failed(database, error);
    sqlite3_finalize(remark);
    return false;
}

static bool check_function(sqlite3 *database, const struct query_request *request, const char *name,
                           struct error *error)
{
    enum function_finding finding = function_argument_find(database, request, name, error);
    if (finding == FUNCTION_ONLY_INLINED && has_need(request->query, "calls"))
        return refuse_inlined(database, name, error);
    return finding != FUNCTION_NOT_FOUND;
}

/* `id` has been bound already, so it is a whole number. */
static bool check_call(sqlite3 *database, const char *id, struct error *error)
{
    i64 number;
    query_read_integer(id, &number);
    char *test = mem_printf("SELECT id FROM calls WHERE id = %lld", (long long)number);
    bool is_known, is_answered = ask(database, test, NULL, &is_known, error);
    free(test);
    return is_answered &&
           (is_known ||
            error_set(error, "no call has the id %s; the queries `outliers` and `slowest-calls` give ids",
                      id));
}

/* Whether the functions and calls that the arguments name exist, and their dates can be placed. */
static bool check_subjects(sqlite3 *database, const struct query_request *request, struct error *error)
{
    VEC_EACH (parameter, &request->query->parameters) {
        const char *value = query_argument(request, parameter->name);
        if (value && parameter->unit == UNIT_FUNCTION && !check_function(database, request, value, error))
            return false;
        if (value && parameter->unit == UNIT_CALL && !check_call(database, value, error))
            return false;
        if (value && query_is_date(parameter, value) &&
            !date_check_offset(database_date_offset(database), database_path(database).text, error))
            return false;
    }
    return true;
}

static bool check_library(const struct query *query, struct error *error)
{
    const char *lacked = query_lacked_sqlite(query);
    return !lacked ||
           error_set(
               error,
               "this query needs SQLite %s or later, and pt2db is running with %s; name the folder of a "
               "newer libsqlite3.so.0 in LD_LIBRARY_PATH, or query the database on another machine",
               lacked, sqlite3_libversion());
}

static bool attach_others(sqlite3 *database, const struct query_request *request, struct error *error)
{
    VEC_EACH (parameter, &request->query->parameters) {
        const char *path = query_argument(request, parameter->name);
        if (path && parameter->unit == UNIT_DATABASE &&
            !database_attach(database, path, parameter->name, error))
            return false;
    }
    return true;
}

/* `sql` is the query's own, or that of one of its remarks. */
static sqlite3_stmt *prepare(sqlite3 *database, const struct query *query, const char *sql,
                             struct error *error)
{
    bool names_schemas = false;
    VEC_EACH (parameter, &query->parameters)
        names_schemas |= parameter->unit == UNIT_DATABASE;
    char *redirected = names_schemas ? shadows_redirect(database, sql) : NULL;
    sqlite3_stmt *statement = database_prepare(database, redirected ? redirected : sql, error);
    free(redirected);
    return statement;
}

/* A remark's parameter :_database is the database's path, as a word for a shell. */
static sqlite3_stmt *prepare_remark(sqlite3 *database, const struct query_request *request, const char *sql,
                                    struct error *error)
{
    sqlite3_stmt *statement = prepare(database, request->query, sql, error);
    if (!statement || !query_bind_used(statement, request, error)) {
        sqlite3_finalize(statement);
        return NULL;
    }
    int index = sqlite3_bind_parameter_index(statement, ":_database");
    if (index)
        sqlite3_bind_text(statement, index, text_shell_word(request->path), -1, free);
    return statement;
}

static bool check_refusals(sqlite3 *database, const struct query_request *request, struct error *error)
{
    VEC_EACH (name, &request->query->refusals) {
        if (!query_library_remark(*name)) /* the user's own comment may have any words there */
            continue;
        sqlite3_stmt *statement = prepare_remark(database, request, query_library_remark(*name), error);
        int status = statement ? sqlite3_step(statement) : SQLITE_ERROR;
        if (status == SQLITE_ROW)
            error_set(error, "%s", database_text(statement, 0));
        else if (statement && status != SQLITE_DONE)
            database_failed(database, error);
        sqlite3_finalize(statement);
        if (status != SQLITE_DONE)
            return false;
    }
    return true;
}

static enum query_outcome run_prepared(FILE *out, sqlite3_stmt *statement,
                                       const struct query_request *request, struct error *error)
{
    sqlite3 *database = sqlite3_db_handle(statement);
    if (!query_bind(statement, request, error))
        return QUERY_MISUSED;
    if (!check_needs(database, request->query, error) || !check_subjects(database, request, error) ||
        !check_refusals(database, request, error))
        return QUERY_FAILED;
    if (!request->query->name)
        slow_sql_warn(database, request);
    u64 count;
    if (!rows_print(out, statement, request->query, request->format, &count, error))
        return QUERY_FAILED;
    return count ? QUERY_ANSWERED : QUERY_EMPTY;
}

enum query_outcome query_run(FILE *out, sqlite3 *database, const struct query_request *request,
                             struct error *error)
{
    if (!query_check_arguments(request, error))
        return QUERY_MISUSED;
    if (!check_library(request->query, error) || !attach_others(database, request, error))
        return QUERY_FAILED;
    sqlite3_stmt *statement = prepare(database, request->query, request->query->sql, error);
    if (!statement)
        return QUERY_FAILED;
    enum query_outcome outcome = run_prepared(out, statement, request, error);
    sqlite3_finalize(statement);
    return outcome;
}

static bool say_remark(sqlite3 *database, const struct query_request *request, const char *name,
                       struct error *error)
{
    if (!query_library_remark(name)) /* the user's own comment may have any words there */
        return true;
    sqlite3_stmt *statement = prepare_remark(database, request, query_library_remark(name), error);
    if (!statement)
        return false;
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        request->say(database_text(statement, 0));
    bool is_said = status == SQLITE_DONE || database_failed(database, error);
    sqlite3_finalize(statement);
    return is_said;
}

static int note_thinned_table(void *reads_one, int action, const char *table, const char *column,
                              const char *schema, const char *view)
{
    (void)column, (void)schema, (void)view;
    *(bool *)reads_one |=
        action == SQLITE_READ && (strcmp(table, "_calls") == 0 || strcmp(table, "_samples") == 0);
    return SQLITE_OK;
}

/* Whether the SQL reads a table that a survey leaves rows out of. */
static bool reads_thinned_table(sqlite3 *database, const struct query *query)
{
    bool reads_one = false;
    struct error ignored;
    sqlite3_set_authorizer(database, note_thinned_table, &reads_one);
    sqlite3_finalize(prepare(database, query, query->sql, &ignored));
    sqlite3_set_authorizer(database, NULL, NULL);
    return reads_one;
}

bool query_remark(sqlite3 *database, const struct query_request *request, struct error *error)
{
    VEC_EACH (name, &request->query->remarks)
        if (!say_remark(database, request, *name, error))
            return false;
    return request->query->name || !reads_thinned_table(database, request->query) ||
           say_remark(database, request, "own-sql", error);
}
