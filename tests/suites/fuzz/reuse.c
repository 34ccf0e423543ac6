/*
 * Two things cost a small conversion most of its time under ASan, and neither depends on the input: running
 * the schema, and allocating the indexes' scratch memory. The linker's --wrap lets both be done only once.
 */
#include "btree/scratch.h"

#include "base/vec.h"

#include <sqlite3.h>

__typeof__(sqlite3_open_v2) __real_sqlite3_open_v2, __wrap_sqlite3_open_v2;
__typeof__(sqlite3_exec) __real_sqlite3_exec, __wrap_sqlite3_exec;
__typeof__(sqlite3_close) __wrap_sqlite3_close;
__typeof__(scratch_open) __real_scratch_open, __wrap_scratch_open;
__typeof__(scratch_close) __wrap_scratch_close;

static sqlite3 *with_schema;
static VEC(struct scratch *) spare;

int __wrap_sqlite3_open_v2(const char *name, sqlite3 **database, int flags, const char *file_system)
{
    *database = with_schema;
    return with_schema ? SQLITE_OK : __real_sqlite3_open_v2(name, database, flags, file_system);
}

int __wrap_sqlite3_exec(sqlite3 *database, const char *sql, int (*callback)(void *, int, char **, char **),
                        void *context, char **message)
{
    return with_schema ? SQLITE_OK : __real_sqlite3_exec(database, sql, callback, context, message);
}

int __wrap_sqlite3_close(sqlite3 *database)
{
    with_schema = database;
    return SQLITE_OK;
}

struct scratch *__wrap_scratch_open(const char *directory)
{
    return spare.count ? spare.items[--spare.count] : __real_scratch_open(directory);
}

void __wrap_scratch_close(struct scratch *scratch, struct pool *pool)
{
    (void)pool;
    VEC_PUSH(&spare, scratch);
}
