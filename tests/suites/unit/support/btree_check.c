#include "support/btree_check.h"

#include "base/memory.h"

#include <fcntl.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static sqlite3_stmt *prepare(sqlite3 *database, const char *query)
{
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(database, query, -1, &statement, NULL) != SQLITE_OK)
        fail_msg("%s: %s", query, sqlite3_errmsg(database));
    return statement;
}

void database_run(sqlite3 *database, const char *script)
{
    if (sqlite3_exec(database, script, NULL, NULL, NULL) != SQLITE_OK)
        fail_msg("%s: %s", script, sqlite3_errmsg(database));
}

i64 database_number(sqlite3 *database, const char *query)
{
    sqlite3_stmt *statement = prepare(database, query);
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    i64 number = sqlite3_column_int64(statement, 0);
    sqlite3_finalize(statement);
    return number;
}

void database_check_integrity(sqlite3 *database)
{
    sqlite3_stmt *statement = prepare(database, "PRAGMA integrity_check");
    assert_int_equal(sqlite3_step(statement), SQLITE_ROW);
    assert_string_equal(sqlite3_column_text(statement, 0), "ok");
    sqlite3_finalize(statement);
}

i64 database_tree_height(sqlite3 *database, const char *name)
{
    /* A page's path is "/" and four characters for each level down. */
    char *query =
        mem_printf("SELECT length(path) / 4 + 1 FROM dbstat WHERE name = '%s' AND pagetype = 'leaf'", name);
    i64 height = database_number(database, query);
    free(query);
    return height;
}

struct twins twins_open(const char *schema)
{
    unlink("out.db"); /* truncating would make ext4 flush it */
    struct twins twins = {.descriptor = open("out.db", O_CREAT | O_RDWR, 0600)};
    twins.file = btree_file_open(twins.descriptor, "out.db", schema);
    assert_int_equal(sqlite3_open(":memory:", &twins.api), SQLITE_OK);
    database_run(twins.api, schema);
    return twins;
}

static void bind(sqlite3_stmt *statement, int place, const struct btree_value *value)
{
    if (value->type == BTREE_INTEGER)
        sqlite3_bind_int64(statement, place, value->integer);
    else if (value->type == BTREE_TEXT)
        sqlite3_bind_text(statement, place, value->bytes, (int)value->size, SQLITE_STATIC);
    else if (value->type == BTREE_BLOB)
        sqlite3_bind_blob(statement, place, value->bytes, (int)value->size, SQLITE_STATIC);
}

void twins_insert(struct twins *twins, const char *table, i64 rowid, const struct btree_value *values,
                  size_t count)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "INSERT INTO %s (id", table);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendf(text, ", c%d", (int)i);
    sqlite3_str_appendf(text, ") VALUES (%lld", (long long)rowid);
    for (size_t i = 0; i < count; i++)
        sqlite3_str_appendall(text, ", ?");
    sqlite3_str_appendall(text, ")");
    sqlite3_stmt *statement = prepare(twins->api, sqlite3_str_value(text));
    for (size_t i = 0; i < count; i++)
        bind(statement, (int)i + 1, &values[i]);
    assert_int_equal(sqlite3_step(statement), SQLITE_DONE);
    sqlite3_finalize(statement);
    sqlite3_free(sqlite3_str_finish(text));
}

void twins_finish(struct twins *twins)
{
    u64 size = btree_file_finish(twins->file);
    struct stat status;
    assert_int_equal(fstat(twins->descriptor, &status), 0);
    assert_int_equal(status.st_size, size);
    close(twins->descriptor);
    assert_int_equal(sqlite3_open("out.db", &twins->ours), SQLITE_OK);
    database_run(twins->ours, "PRAGMA cell_size_check = ON; PRAGMA synchronous = OFF");
    database_check_integrity(twins->ours);
}

static void compare_column(sqlite3_stmt *ours, sqlite3_stmt *api, int column)
{
    int type = sqlite3_column_type(api, column);
    assert_int_equal(sqlite3_column_type(ours, column), type);
    if (type == SQLITE_INTEGER) {
        assert_int_equal(sqlite3_column_int64(ours, column), sqlite3_column_int64(api, column));
        return;
    }
    int size = sqlite3_column_bytes(api, column);
    assert_int_equal(sqlite3_column_bytes(ours, column), size);
    assert_true(!size ||
                !memcmp(sqlite3_column_blob(ours, column), sqlite3_column_blob(api, column), (size_t)size));
}

void twins_compare(const struct twins *twins, const char *query)
{
    sqlite3_stmt *ours = prepare(twins->ours, query), *api = prepare(twins->api, query);
    while (sqlite3_step(api) == SQLITE_ROW) {
        assert_int_equal(sqlite3_step(ours), SQLITE_ROW);
        for (int column = 0; column < sqlite3_column_count(api); column++)
            compare_column(ours, api, column);
    }
    assert_int_equal(sqlite3_step(ours), SQLITE_DONE);
    sqlite3_finalize(ours);
    sqlite3_finalize(api);
}

void twins_close(struct twins *twins)
{
    assert_int_equal(sqlite3_close(twins->ours), SQLITE_OK);
    assert_int_equal(sqlite3_close(twins->api), SQLITE_OK);
}
