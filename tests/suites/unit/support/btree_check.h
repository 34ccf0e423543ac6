/* For tests of the bulk writer: seeded numbers, and the SQLite library as referee. Use within a sandbox. */
#pragma once

#include "btree/index.h"
#include "btree/table.h"

#include <sqlite3.h>

/* splitmix64. */
static inline u64 seeded_next(u64 *seed)
{
    u64 value = *seed += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}

/* "out.db", written by us, and a database in memory that has the same schema, to fill through the API. */
struct twins {
    int descriptor;
    struct btree_file *file;
    sqlite3 *api;
    sqlite3 *ours; /* once it is finished */
};

struct twins twins_open(const char *schema);
/* Inserts through the API. The columns are `id`, c0, c1...; those past `count` keep their defaults. */
void twins_insert(struct twins *twins, const char *table, i64 rowid, const struct btree_value *values,
                  size_t count);
/* Finishes our file, opens it and holds it to integrity_check. */
void twins_finish(struct twins *twins);
/* The same rows in the same order, with the same types. */
void twins_compare(const struct twins *twins, const char *query);
void twins_close(struct twins *twins);

void database_run(sqlite3 *database, const char *script);
i64 database_number(sqlite3 *database, const char *query);
void database_check_integrity(sqlite3 *database);
/* The number of levels of a table or index. */
i64 database_tree_height(sqlite3 *database, const char *name);
