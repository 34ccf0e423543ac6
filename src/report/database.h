/*
 * Reading a database that pt2db wrote. The connection cannot change the file, make or attach another, or load
 * an extension, whatever SQL it is given.
 */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

/* Refuses, by name, what is no regular file, no database of ours, or of a newer format. */
sqlite3 *database_open(const char *path, struct error *error);
/* NULL is fine. Finalize the statements first. */
void database_close(sqlite3 *database);

/* Checks the file as database_open() does, and attaches it as `schema`. */
bool database_attach(sqlite3 *database, const char *path, const char *schema, struct error *error);

/* `sql` must be exactly one statement, which only reads. */
sqlite3_stmt *database_prepare(sqlite3 *database, const char *sql, struct error *error);

/*
 * Runs our own SQL, with `text` as its parameter unless that is NULL. `number` is its first value, or 0 if it
 * gives no row. After a failure, database_failed() tells the cause.
 */
bool database_ask(sqlite3 *database, const char *sql, const char *text, i64 *number);

/* Tells the connection's last failure, with the file's name if the fault is the file's. Returns false. */
bool database_failed(sqlite3 *database, struct error *error);

/* A number from the table `meta`, such as has_time; 0 if there is none. */
i64 database_meta(sqlite3 *database, const char *key);
