/* integrity_check holds an index to its table: the same number of entries, and each row found by a seek. */
#include "base/memory.h"
#include "btree/text_index.h"
#include "btree/time_index.h"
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

/* ---- Times ---- */

struct time_feed {
    struct btree_time_index *index;
    const i64 *keys;
    size_t count;
};

static void add_times(void *context, size_t number)
{
    const struct time_feed *feed = context;
    size_t first = (feed->count / CHUNK_ROWS - number) * CHUNK_ROWS;
    btree_entry_list entries = {0};
    for (size_t i = first; i < min_u64(first + CHUNK_ROWS, feed->count); i++)
        VEC_PUSH(&entries, (struct btree_entry){feed->keys[i], 3 * (i64)i});
    btree_time_index_add(feed->index, &entries);
    VEC_FREE(&entries);
}

/* The keys rise by up to 2 * `step`, and begin again after each `stretch` of rows. */
static void check_times(size_t count, size_t stretch, i64 first, u64 step)
{
    struct pool *pool = pool_open(3);
    struct twins twins = twins_open(SCHEMA);
    struct btree_table *table = btree_table_open(twins.file, "t");
    i64 *keys = mem_alloc(count, sizeof *keys);
    u64 seed = count;
    for (size_t i = 0; i < count; i++) {
        keys[i] = (i64)((u64)(i % stretch ? keys[i - 1] : first) + seeded_next(&seed) % 3 * step);
        btree_table_add_row(table, 3 * (i64)i,
                            (struct btree_value[]){btree_integer(5), btree_integer(keys[i])}, 2);
    }
    btree_table_close(table);
    struct time_feed feed = {btree_time_index_open(twins.file, "by_key", "."), keys, count};
    pool_for_each(pool, count / CHUNK_ROWS + 1, add_times, &feed);
    btree_time_index_write(feed.index, pool);
    pool_close(pool);
    free(keys);
    twins_finish(&twins);
    assert_int_equal(database_number(twins.ours, "SELECT count(c1) FROM t INDEXED BY by_key"), count);
    twins_close(&twins);
}

static void times_in_any_order(void **state)
{
    (void)state;
    check_times(0, 1, 0, 0);
    check_times(30000, SIZE_MAX, 0, 0);
    check_times(30000, SIZE_MAX, (i64)1 << 45, 1);
    check_times(30000, 7, -5, 1);
    check_times(30000, SIZE_MAX, 0, UINT64_MAX / 9999);
    check_times(600000, 110000, (i64)1 << 45, 1); /* several parts, and more than memory holds */
}

/* ---- Text ---- */

static i64 height_with_texts(size_t count, size_t shortest, size_t longest)
{
    struct twins twins =
        twins_open("CREATE TABLE t (c0 TEXT, id INTEGER PRIMARY KEY); CREATE INDEX by_key ON t (c0)");
    struct btree_table *table = btree_table_open(twins.file, "t");
    struct arena arena = {0};
    const char **texts = mem_alloc(count, sizeof *texts);
    u64 seed = count;
    for (size_t i = 0; i < count; i++) {
        size_t size = shortest + seeded_next(&seed) % (longest - shortest + 1);
        char *text = arena_alloc(&arena, size + 1);
        for (size_t at = 0; at < size; at++)
            text[at] = at + 3 < size ? 'a' : "a\xc3"[seeded_next(&seed) % 2];
        texts[i] = text;
        btree_table_add_row(table, (i64)i, (struct btree_value[]){btree_text(text)}, 1);
    }
    btree_table_close(table);
    u64 distinct = btree_text_index_write(twins.file, "by_key", texts, count);
    free(texts);
    arena_free(&arena);
    twins_finish(&twins);
    assert_int_equal(distinct, database_number(twins.ours, "SELECT count(DISTINCT c0) FROM t NOT INDEXED"));
    i64 height = database_tree_height(twins.ours, "by_key");
    twins_close(&twins);
    return height;
}

/* A page keeps up to 1002 bytes of a record, and then holds four. */
static void texts_of_any_length(void **state)
{
    (void)state;
    for (size_t count = 0; count < 30; count++)
        assert_int_equal(height_with_texts(count, 996, 997), 1 + (count > 4) + (count > 24));
    assert_int_equal(height_with_texts(3000, 0, 70), 2);
    assert_true(height_with_texts(300, 990, 1010) > 2);
    assert_true(height_with_texts(300, 0, 14000) > 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(every_height_and_its_edges),  SANDBOXED(keys_of_each_width),
        SANDBOXED(more_rows_than_memory_holds), SANDBOXED(times_in_any_order),
        SANDBOXED(texts_of_any_length),         SANDBOXED(the_index_answers_and_takes_later_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
