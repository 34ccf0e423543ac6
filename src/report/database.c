#include "report/database.h"

#include "base/memory.h"
#include "report/long_paths.h"
#include "report/shadows.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As schema/10-format.sql sets them. */
enum { APPLICATION_ID = 0x50543244, FORMAT_VERSION = 2 };

/*
 * A path that SQLite takes as it is. Without the "./", ":memory:" and "file:..." would have other meanings.
 */
static char *literal_path(const char *path)
{
    return mem_printf("%s%s", path[0] == '/' ? "" : "./", path);
}

static bool check_file(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return error_set(error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s: not a regular file", path);
    /* SQLite would not say why it cannot open these. */
    char full_path[PATH_MAX];
    if (!realpath(path, full_path) || access(path, R_OK) != 0) {
        mem_check_errno();
        return error_set(error, "%s: %s", path, strerror(errno));
    }
    return true;
}

/* For right after a call whose result looks the same when memory has run out as when there is no value. */
static void check_memory(sqlite3 *database)
{
    if (sqlite3_errcode(database) == SQLITE_NOMEM)
        mem_exhausted();
}

bool database_ask(sqlite3 *database, const char *sql, const char *text, i64 *number)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK)
        return false;
    if (text)
        sqlite3_bind_text(statement, 1, text, -1, SQLITE_STATIC);
    *number = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
    return sqlite3_finalize(statement) == SQLITE_OK;
}

/* The format that its relations show, for a file that has lost its user_version. */
static i64 format_by_relations(sqlite3 *database)
{
    i64 is_second = 0;
    if (!database_ask(database, "SELECT 1 FROM sqlite_schema WHERE name = 'resumed_calls'", NULL, &is_second))
        check_memory(database);
    return is_second ? 2 : 1;
}

/* The text that sqlite3's .dump makes has all the rows, but not the two numbers that mark the file as ours.
 */
static bool refuse_unmarked(sqlite3 *database, const char *path, struct error *error)
{
    i64 is_ours;
    if (!database_ask(database, "SELECT 1 FROM meta WHERE key = 'pt2db_version'", NULL, &is_ours) ||
        !is_ours) {
        check_memory(database);
        return error_set(error, "%s: not a database that pt2db wrote", path);
    }
    return error_set(
        error,
        "%s: has pt2db's tables but not its mark, as after .dump; to put that back, run in sqlite3: "
        "PRAGMA application_id = %#x; PRAGMA user_version = %d;",
        path, APPLICATION_ID, (int)format_by_relations(database));
}

static bool check_format(sqlite3 *database, const char *path, i64 *format, struct error *error)
{
    i64 application, version, relations;
    if (!database_ask(database, "PRAGMA application_id", NULL, &application) ||
        !database_ask(database, "PRAGMA user_version", NULL, &version)) {
        if (sqlite3_errcode(database) == SQLITE_NOTADB)
            return error_set(error, "%s: not a database; if it is a recording, convert it first", path);
        return error_set(error, "%s: %s", path, sqlite3_errmsg(database));
    }
    if (!application)
        return refuse_unmarked(database, path, error);
    if (application != APPLICATION_ID)
        return error_set(error, "%s: not a database that pt2db wrote", path);
    if (version > FORMAT_VERSION)
        return error_set(error, "%s: has format %lld, and this pt2db reads up to %d; use a newer pt2db", path,
                         (long long)version, FORMAT_VERSION);
    /* This reads the schema, so that damage there is reported now, with the file's name. */
    if (!database_ask(database, "SELECT count(*) FROM sqlite_schema", NULL, &relations))
        return error_set(error, "%s: %s", path, sqlite3_errmsg(database));
    /* A mark that was put back by hand may be too low, and shadows would then hide what the file has. */
    i64 least = format_by_relations(database);
    *format = version < least ? least : version;
    return true;
}

/* Shuts the ways by which SQL, the user's or that of a view in the file, could reach beyond this database. */
static void confine(sqlite3 *database)
{
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_db_config(database, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
    sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
}

static sqlite3 *open_checked(const char *path, i64 *format, struct error *error)
{
    if (!check_file(path, error))
        return NULL;
    sqlite3 *database;
    char *literal = literal_path(path);
    int status =
        sqlite3_open_v2(literal, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, long_paths_vfs());
    free(literal);
    if (!database)
        mem_exhausted();
    if (status == SQLITE_OK) {
        confine(database);
        if (check_format(database, path, format, error)) {
            /* 64 MiB in place of the usual 2, for queries that look up rows all over a large table. */
            sqlite3_exec(database, "PRAGMA cache_size = -65536", NULL, NULL, NULL);
            return database;
        }
    } else {
        int code = sqlite3_system_errno(database);
        error_set(error, "%s: %s", path, code ? strerror(code) : sqlite3_errmsg(database));
    }
    database_close(database);
    return NULL;
}

sqlite3 *database_open(const char *path, struct error *error)
{
    i64 format = 0;
    sqlite3 *database = open_checked(path, &format, error);
    if (!database || shadows_create(database, "main", format))
        return database;
    error_set(error, "%s: %s", path, sqlite3_errmsg(database));
    database_close(database);
    return NULL;
}

void database_close(sqlite3 *database)
{
    sqlite3_close(database);
}

bool database_attach(sqlite3 *database, const char *path, const char *schema, struct error *error)
{
    i64 format = 0;
    sqlite3 *alone = open_checked(path, &format, error);
    if (!alone)
        return false;
    database_close(alone);

    char *sql = mem_printf("ATTACH ? AS \"%s\"", schema);
    char *literal = literal_path(path);
    i64 nothing;
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 1);
    bool is_attached =
        database_ask(database, sql, literal, &nothing) && shadows_create(database, schema, format);
    sqlite3_limit(database, SQLITE_LIMIT_ATTACHED, 0);
    free(literal);
    free(sql);
    return is_attached || error_set(error, "%s: %s", path, sqlite3_errmsg(database));
}

struct database_path database_path(sqlite3 *database)
{
    struct database_path path;
    const char *name = sqlite3_db_filename(database, "main"); /* long_paths.c may have shortened it */
    if (!realpath(name, path.text))
        sqlite3_snprintf(sizeof path.text, path.text, "%s", name);
    return path;
}

bool database_failed(sqlite3 *database, struct error *error)
{
    int code = sqlite3_errcode(database);
    if (code != SQLITE_CORRUPT && code != SQLITE_IOERR && code != SQLITE_BUSY)
        return error_set(error, "%s", sqlite3_errmsg(database));
    return error_set(error, "%s: %s", database_path(database).text, sqlite3_errmsg(database));
}

/* Whether the text holds more than spaces and comments. */
static bool has_statement(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *statement;
    bool has_one = sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK || statement;
    sqlite3_finalize(statement);
    return has_one;
}

sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql, struct error *error)
{
    sqlite3_stmt *statement;
    const char *rest;
    if (sqlite3_prepare_v2(database, sql, -1, &statement, &rest) != SQLITE_OK)
        database_failed(database, error);
    else if (!statement)
        error_set(error, "the SQL holds no statement");
    else if (has_statement(database, rest))
        error_set(error, "the SQL holds more than one statement");
    else if (!sqlite3_stmt_readonly(statement))
        error_set(error, "the database is opened read-only, and this statement would write");
    else
        return statement;
    sqlite3_finalize(statement);
    return NULL;
}

/* Finalizes it. */
static bool take_rows(sqlite3_stmt *statement, void (*take)(void *context, sqlite3_stmt *row), void *context,
                      struct error *error)
{
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        take(context, statement);
    bool is_done = status == SQLITE_DONE || database_failed(sqlite3_db_handle(statement), error);
    sqlite3_finalize(statement);
    return is_done;
}

bool database_each_row(sqlite3 *database, const char *sql, const i64 *values, int count,
                       void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error)
{
    sqlite3_stmt *statement = database_prepare(database, sql, error);
    for (int i = 0; statement && i < count; i++)
        sqlite3_bind_int64(statement, i + 1, values[i]);
    return statement && take_rows(statement, take, context, error);
}

bool database_each_named(sqlite3 *database, const char *sql, const struct named_value *values,
                         void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error)
{
    sqlite3_stmt *statement = database_prepare(database, sql, error);
    for (; statement && values->name; values++) {
        int index = sqlite3_bind_parameter_index(statement, values->name);
        if (values->text)
            sqlite3_bind_text(statement, index, values->text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_int64(statement, index, values->number);
    }
    return statement && take_rows(statement, take, context, error);
}

static void take_reason(void *reason, sqlite3_stmt *row)
{
    error_set(reason, "%s", database_text(row, 0));
}

bool database_check_refusal(sqlite3 *database, const char *path, const char *sql,
                            const struct named_value *values, struct error *error)
{
    struct error reason = {0};
    return database_each_named(database, sql, values, take_reason, &reason, error) &&
           (!*reason.message || error_set(error, "%s: %s", path, reason.message));
}

int database_column(sqlite3_stmt *row, const char *name)
{
    for (int column = 0;; column++) {
        const char *own = sqlite3_column_name(row, column);
        if (!own)
            mem_exhausted();
        if (strcmp(own, name) == 0)
            return column;
    }
}

i64 database_meta(sqlite3 *database, const char *key)
{
    i64 number;
    if (database_ask(database, "SELECT value FROM main.meta WHERE key = ?", key, &number))
        return number;
    check_memory(database);
    return 0;
}

struct date_offset database_date_offset(sqlite3 *database)
{
    i64 offset_ns = database_meta(database, "wall_clock_offset_ns");
    return (struct date_offset){offset_ns != 0, offset_ns,
                                (u64)database_meta(database, "wall_clock_error_ns")};
}

struct time_window database_time_covered(sqlite3 *database)
{
    return (struct time_window){.from = (u64)database_meta(database, "first_time"),
                                .to = (u64)database_meta(database, "last_time")};
}

char *database_describe_time(sqlite3 *database)
{
    struct time_window covered = database_time_covered(database);
    return date_describe_range(database_date_offset(database), covered.from, covered.to);
}

const char *database_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    if (!text)
        check_memory(sqlite3_db_handle(row));
    return text ? text : "";
}

const u8 *database_blob(sqlite3_stmt *row, int column)
{
    const u8 *bytes = sqlite3_column_blob(row, column);
    if (!bytes)
        check_memory(sqlite3_db_handle(row));
    return bytes ? bytes : (const u8 *)"";
}
