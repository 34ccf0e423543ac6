/* integrity_check holds an index to its table: the same number of entries, and each row found by a seek. */
#include "base/memory.h"
#include "support/btree_check.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { CHUNK_ROWS = 7001 };

static const char SCHEMA[] =
    "CREATE TABLE t (c0 INTEGER DEFAULT 0, c1 INTEGER DEFAULT 0, id INTEGER PRIMARY KEY);"
    "CREATE INDEX by_key ON t (c1)";

struct feed {
    struct btree_index *index;
    i64 first_rowid;
    u32 *keys;
    size_t count;
};

/* From the last chunk to the first. */
static void add_chunk(void *context, size_t number)
{
    const struct feed *feed = context;
    size_t first = (feed->count / CHUNK_ROWS - number) * CHUNK_ROWS;
    btree_index_add(feed->index, feed->first_rowid + (i64)first, feed->keys + first,
                    min_u64(CHUNK_ROWS, feed->count - first));
}

/* A row whose key is 0 leaves the indexed column out of its record. */
static void write_table(struct btree_file *file, const struct feed *feed)
{
    struct btree_table *table = btree_table_open(file, "t");
    struct btree_batch *batch = btree_batch_new();
    for (size_t i = 0; i < feed->count; i++)
        btree_batch_add_integers(batch, feed->first_rowid + (i64)i, (i64[]){5, feed->keys[i]}, 2);
    btree_table_append(table, batch);
    btree_batch_write(batch);
    btree_batch_free(batch);
    btree_table_close(table);
}

/* Takes the keys. Returns the finished twins. */
static struct twins write_and_check(i64 first_rowid, u32 *keys, size_t count)
{
    struct pool *pool = pool_open(3);
    struct twins twins = twins_open(SCHEMA);
    struct feed feed = {btree_index_open(twins.file, "by_key", first_rowid, "."), first_rowid, keys, count};
    pool_for_each(pool, count / CHUNK_ROWS + 1, add_chunk, &feed);
    write_table(twins.file, &feed);
    u64 distinct = btree_index_write(feed.index, pool);
    pool_close(pool);
    free(keys);
    twins_finish(&twins);
    assert_int_equal(distinct, database_number(twins.ours, "SELECT count(DISTINCT c1) FROM t"));
    assert_string_equal(sandbox_list("."), "out.db");
    return twins;
}

/* Half of them are 0. */
static u32 *skewed_keys(size_t count, unsigned bits, u64 seed)
{
    u32 *keys = mem_alloc(count, sizeof *keys);
    for (size_t i = 0; i < count; i++)
        keys[i] = (u32)(seeded_next(&seed) >> 32 >> (32 - bits) >> seeded_next(&seed) % (2 * bits));
    return keys;
}

static i64 height_with_rows(i64 first_rowid, size_t count, unsigned bits)
{
    struct twins twins = write_and_check(first_rowid, skewed_keys(count, bits, count), count);
    i64 height = database_tree_height(twins.ours, "by_key");
    twins_close(&twins);
    return height;
}

/* With the widest keys and rowids a leaf holds 204 entries, and an interior page 170. */
static void every_height_and_its_edges(void **state)
{
    (void)state;
    const i64 first_rowid = (i64)1 << 60;
    for (size_t count = 0; count < 4; count++)
        assert_int_equal(height_with_rows(1, count, 1), 1);
    assert_int_equal(height_with_rows(first_rowid, 204, 32), 1);
    assert_int_equal(height_with_rows(first_rowid, 205, 32), 2);
    assert_int_equal(height_with_rows(first_rowid, 410, 32), 2);
    assert_int_equal(height_with_rows(first_rowid, 171 * 205 - 1, 32), 2);
    assert_int_equal(height_with_rows(first_rowid, 171 * 205, 32), 3);
}

static void keys_of_each_width(void **state)
{
    (void)state;
    static const unsigned widths[] = {1, 7, 8, 11, 12, 15, 16, 22, 23, 24, 31};
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        assert_int_equal(height_with_rows(i % 2 ? 0 : UINT32_MAX - 100, 17000 + i, widths[i]), 2);
}

/* Keys that nearly rise keep the referee's seeks quick. */
static void more_rows_than_memory_holds(void **state)
{
    (void)state;
    enum { ROWS = 1400000 };
    u32 *keys = mem_alloc(ROWS, sizeof *keys);
    u64 seed = 1;
    for (u32 i = 0; i < ROWS; i++)
        keys[i] = i % 3 ? i + (u32)(seeded_next(&seed) % 600) : 9;
    struct twins twins = write_and_check(1, keys, ROWS);
    twins_close(&twins);
}

static void the_index_answers_and_takes_later_writes(void **state)
{
    (void)state;
    enum { ROWS = 6000 };
    u32 *keys = skewed_keys(ROWS, 9, 1);
    struct twins twins = write_and_check(1, skewed_keys(ROWS, 9, 1), ROWS);
    for (size_t i = 0; i < ROWS; i++)
        twins_insert(&twins, "t", (i64)i + 1,
                     (struct btree_value[]){btree_integer(5), btree_integer(keys[i])}, 2);
    const char *query = "SELECT c1, id FROM t INDEXED BY by_key WHERE c1 < 300 ORDER BY c1, id";
    twins_compare(&twins, query);

    const char *script = "UPDATE t SET c1 = id % 11 WHERE id % 3 = 0; DELETE FROM t WHERE c1 = 1;"
                         "INSERT INTO t (c1) SELECT c1 + 1 FROM t ORDER BY id";
    database_run(twins.ours, script);
    database_run(twins.api, script);
    database_check_integrity(twins.ours);
    twins_compare(&twins, query);
    twins_close(&twins);
    free(keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(every_height_and_its_edges),
        SANDBOXED(keys_of_each_width),
        SANDBOXED(more_rows_than_memory_holds),
        SANDBOXED(the_index_answers_and_takes_later_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
