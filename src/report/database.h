/*
 * Opens and reads a database that pt2db wrote. Both the SQL and the file may come from someone else, so the
 * connection cannot change the file, make or attach another, or load an extension.
 */
#pragma once

#include "base/time_window.h"

#include <limits.h>
#include <sqlite3.h>

/*
 * Refuses what is not a regular file, not a database of pt2db's, or of a newer format, and says which. An
 * older format reads as the current one (shadows.h).
 */
sqlite3 *database_open(const char *path, struct error *error);
/* NULL is fine. Finalize the statements first. */
void database_close(sqlite3 *database);

/* Checks the file as database_open() does, and attaches it as `schema`. */
bool database_attach(sqlite3 *database, const char *path, const char *schema, struct error *error);

/* `sql` must be exactly one statement, which only reads. */
sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql, struct error *error);

/*
 * For our own SQL that gives one number: its first value, or 0 if it gives no row. `text`, unless NULL, is
 * its parameter. After a failure, database_failed() tells the cause.
 */
bool database_ask(sqlite3 *database, const char *sql, const char *text, i64 *number);

/* Likewise for SQL that gives rows: calls `take` for each. `values` are its first `count` parameters. */
bool database_each_row(sqlite3 *database, const char *sql, const i64 *values, int count,
                       void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error);

/* A value for a parameter such as ":call": the text, unless that is NULL. */
struct named_value {
    const char *name;
    i64 number;
    const char *text;
};

/* The same for SQL with named parameters, such as a ready query. The values end with one that has no name. */
bool database_each_named(sqlite3 *database, const char *sql, const struct named_value *values,
                         void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error);

/* For SQL from queries/remarks/ whose row is a reason to refuse. The error has `path` before that reason. */
bool database_check_refusal(sqlite3 *database, const char *path, const char *sql,
                            const struct named_value *values, struct error *error);

/* The index of a column that the statement is known to have. */
int database_column(sqlite3_stmt *row, const char *name);

/* The file's full path, for messages. Lives to the end of the statement. */
struct database_path {
    char text[PATH_MAX];
};

struct database_path database_path(sqlite3 *database);

/* Sets the error to the connection's last failure, naming the file if that is at fault. Returns false. */
bool database_failed(sqlite3 *database, struct error *error);

/* A number from the table `meta`, such as has_time; 0 if there is none. */
i64 database_meta(sqlite3 *database, const char *key);

struct date_offset database_date_offset(sqlite3 *database);
/* The first and the last time that it holds. */
struct time_window database_time_covered(sqlite3 *database);
/* The same as date_describe_range() gives it. To free(). */
char *database_describe_time(sqlite3 *database);

/* A column of the current row, and "" for NULL. It lives until the next row. Running out of memory is fatal.
 */
const char *database_text(sqlite3_stmt *row, int column);
const u8 *database_blob(sqlite3_stmt *row, int column);
