/* Rows through the bulk writer equal the same rows through SQLite's API. */
#include "base/memory.h"
#include "support/btree_check.h"
#include "support/sandbox.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_COLUMNS = 140, PAGE_SIZE = 4096 };

static u8 letters[1 << 16];

static char *table_of(const char *before, size_t columns, const char *declaration, const char *after)
{
    char *schema = mem_printf("CREATE TABLE t (%s", before);
    for (size_t i = 0; i < columns; i++) {
        char *longer = mem_printf("%sc%zu %s%s", schema, i, declaration, i + 1 < columns ? ", " : after);
        free(schema);
        schema = longer;
    }
    return schema;
}

/* Of every width, and often on the edge of one. */
static i64 any_integer(u64 *seed)
{
    u64 choice = seeded_next(seed);
    unsigned shift = choice >> 8 & 63;
    u64 value = choice & 1 ? seeded_next(seed) >> shift : ((u64)1 << shift) + (choice >> 16) % 3 - 1;
    return (i64)(choice & 2 ? value : -value);
}

static struct btree_value any_value(u64 *seed, size_t longest)
{
    size_t size = seeded_next(seed) % longest >> seeded_next(seed) % 8;
    return (struct btree_value){seeded_next(seed) % 4, any_integer(seed), letters + seeded_next(seed) % 99,
                                size};
}

static void flush(struct btree_table *table, struct btree_batch *batch)
{
    btree_table_append(table, batch);
    btree_batch_write(batch);
}

static void finish_and_compare(struct twins *twins, struct btree_table *table, struct btree_batch *batch)
{
    flush(table, batch);
    btree_table_close(table);
    twins_finish(twins);
    twins_compare(twins, "SELECT * FROM t");
}

static void take_later_writes(struct twins *twins)
{
    const char *script = "UPDATE t SET c0 = zeroblob(id % 300) WHERE id % 3 = 0;"
                         "DELETE FROM t WHERE id % 5 = 0;"
                         "INSERT OR REPLACE INTO t (id, c0) SELECT id / 2, 'new' FROM t WHERE id % 7 = 1";
    database_run(twins->ours, script);
    database_run(twins->api, script);
    database_check_integrity(twins->ours);
    twins_compare(twins, "SELECT * FROM t");
}

static void any_rows_in_any_batches(void **state)
{
    (void)state;
    struct btree_batch *batch = btree_batch_new();
    for (u64 round = 0; round < 24; round++) {
        u64 seed = round;
        size_t columns = round % 6 == 5 ? MOST_COLUMNS : 1 + round % 6, rows = columns > 9 ? 40 : round * 25;
        char *schema = table_of("", columns, "DEFAULT 7", ", id INTEGER PRIMARY KEY)");
        struct twins twins = twins_open(schema);
        struct btree_table *table = btree_table_open(twins.file, "t");
        i64 rowid = -1;
        for (size_t row = 0; row < rows; row++) {
            struct btree_value values[MOST_COLUMNS];
            size_t count = 1 + seeded_next(&seed) % columns;
            for (size_t i = 0; i < count; i++)
                values[i] = any_value(&seed, round % 4 ? 60 : 20000);
            rowid += 1 + (i64)(seeded_next(&seed) >> (63 - round * 2) >> 1);
            twins_insert(&twins, "t", rowid, values, count);
            if (seeded_next(&seed) % (2 + round * round) == 0) {
                flush(table, batch);
                btree_table_add_row(table, rowid, values, count);
            } else {
                btree_batch_add_row(batch, rowid, values, count);
            }
        }
        finish_and_compare(&twins, table, batch);
        take_later_writes(&twins);
        twins_close(&twins);
        free(schema);
    }
    btree_batch_free(batch);
}

static void records_around_each_overflow_boundary(void **state)
{
    (void)state;
    static const size_t edges[] = {16, 127, 4061, 489 + 4092, 4061 + 4092, 489 + 2 * 4092, 16383};
    struct twins twins = twins_open("CREATE TABLE t (c0, id INTEGER PRIMARY KEY)");
    struct btree_table *table = btree_table_open(twins.file, "t");
    i64 rowid = 0;
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (size_t size = edges[i] - 16; size < edges[i] + 4; size++) {
            struct btree_value value = btree_blob(letters, size);
            btree_table_add_row(table, ++rowid, &value, 1);
            twins_insert(&twins, "t", rowid, &value, 1);
        }
    }
    btree_table_close(table);
    twins_finish(&twins);
    twins_compare(&twins, "SELECT * FROM t");
    twins_close(&twins);
}

static void a_lone_leaf_becomes_the_root_with_its_overflow(void **state)
{
    (void)state;
    struct twins twins = twins_open("CREATE TABLE t (c0, id INTEGER PRIMARY KEY)");
    struct btree_table *table = btree_table_open(twins.file, "t");
    struct btree_batch *batch = btree_batch_new();
    struct btree_value value = btree_blob(letters, 3 * 4092 + 600);
    btree_batch_add_row(batch, INT64_MAX, &value, 1);
    twins_insert(&twins, "t", INT64_MAX, &value, 1);
    assert_int_equal(btree_batch_size(batch), 4 * PAGE_SIZE);
    finish_and_compare(&twins, table, batch);
    assert_int_equal(database_tree_height(twins.ours, "t"), 1);
    twins_close(&twins);
    btree_batch_free(batch);
}

static void integers_without_their_trailing_zeros(void **state)
{
    (void)state;
    static const size_t counts[] = {1, 2, 11, BTREE_MOST_INTEGERS};
    struct btree_batch *batch = btree_batch_new();
    for (u64 round = 0; round < 2 * COUNT_OF(counts); round++) {
        u64 seed = round;
        size_t count = counts[round / 2];
        bool is_id_first = round % 2;
        char *schema =
            table_of(is_id_first ? "id INTEGER PRIMARY KEY, " : "", count, "INTEGER NOT NULL DEFAULT 0",
                     is_id_first ? ")" : ", id INTEGER PRIMARY KEY)");
        struct twins twins = twins_open(schema);
        struct btree_table *table = btree_table_open(twins.file, "t");
        for (i64 rowid = 0; rowid < 700; rowid++) {
            i64 integers[BTREE_MOST_INTEGERS] = {0};
            struct btree_value values[BTREE_MOST_INTEGERS];
            size_t kept = seeded_next(&seed) % (count + 1);
            for (size_t i = 0; i < count; i++)
                values[i] = btree_integer(integers[i] = i < kept ? any_integer(&seed) : 0);
            (is_id_first ? btree_batch_add_id_and_integers : btree_batch_add_integers)(batch, rowid, integers,
                                                                                       count);
            twins_insert(&twins, "t", rowid, values, count);
        }
        finish_and_compare(&twins, table, batch);
        take_later_writes(&twins);
        twins_close(&twins);
        free(schema);
    }
    btree_batch_free(batch);
}

static void a_row_of_zeros_takes_four_bytes(void **state)
{
    (void)state;
    struct twins twins = twins_open("CREATE TABLE t (c0 DEFAULT 0, c1 DEFAULT 0, c2 DEFAULT 0)");
    struct btree_table *table = btree_table_open(twins.file, "t");
    struct btree_batch *batch = btree_batch_new();
    btree_batch_add_integers(batch, 1, (i64[]){0, 0, 0}, 3);
    database_run(twins.api, "INSERT INTO t VALUES (0, 0, 0)");
    finish_and_compare(&twins, table, batch);
    assert_int_equal(database_number(twins.ours, "SELECT unused FROM dbstat WHERE name = 't'"),
                     PAGE_SIZE - 8 - 2 - 4);
    twins_close(&twins);
    btree_batch_free(batch);
}

static void one_column_at_each_width_across_each_rowid_length(void **state)
{
    (void)state;
    enum { ROWS = 1500 };
    static const u32 largest[] = {0, 1, 127, 128, 32767, 32768, 1 << 23, INT32_MAX, 1U << 31, UINT32_MAX};
    struct twins twins = twins_open("CREATE TABLE t (c0 INTEGER, id INTEGER PRIMARY KEY)");
    struct btree_table *table = btree_table_open(twins.file, "t");
    struct btree_batch *batch = btree_batch_new();
    u64 seed = 1;
    for (unsigned length = 1; length <= 9; length++) {
        i64 rowid = length == 1 ? 0 : length == 9 ? INT64_MAX - ROWS : ((i64)1 << 7 * length) - ROWS / 2;
        for (size_t left = ROWS, count; left; left -= count, rowid += (i64)count) {
            u32 values[ROWS], most = largest[seeded_next(&seed) % COUNT_OF(largest)];
            count = min_u64(left, seeded_next(&seed) % 400);
            for (size_t i = 0; i < count; i++) {
                values[i] = i % 5 ? (u32)(seeded_next(&seed) % ((u64)most + 1)) : most;
                twins_insert(&twins, "t", rowid + (i64)i, (struct btree_value[]){btree_integer(values[i])},
                             1);
            }
            btree_batch_add_column(batch, rowid, values, count, most);
        }
    }
    finish_and_compare(&twins, table, batch);
    const char *roomy_leaves =
        "SELECT count(*) FROM dbstat WHERE name = 't' AND pagetype = 'leaf' AND unused >= 20";
    assert_in_range(database_number(twins.ours, roomy_leaves), 0, 1);
    take_later_writes(&twins);
    twins_close(&twins);
    btree_batch_free(batch);
}

/* A leaf for each row, and the longest rowids, make a tall tree of few rows. */
static i64 height_with_leaves(u32 leaves)
{
    const i64 first = (i64)1 << 60;
    struct twins twins = twins_open("CREATE TABLE t (c0 INTEGER, id INTEGER PRIMARY KEY)");
    struct btree_table *table = btree_table_open(twins.file, "t");
    struct btree_batch *batch = btree_batch_new();
    for (u32 i = 0; i < leaves; i++) {
        btree_batch_add_column(batch, first + i, &i, 1, leaves);
        flush(table, batch);
    }
    btree_batch_free(batch);
    btree_table_close(table);
    twins_finish(&twins);
    const char *found_by_seeking = "SELECT count(*) FROM t AS a CROSS JOIN t AS b ON b.id = a.c0 + (1 << 60)";
    assert_int_equal(database_number(twins.ours, found_by_seeking), leaves);
    const char *thin_pages = "SELECT count(*) FROM dbstat WHERE name = 't' AND pagetype = 'internal' AND "
                             "path != '/' AND ncell < 2";
    assert_int_equal(database_number(twins.ours, thin_pages), 0);
    i64 height = database_tree_height(twins.ours, "t");
    twins_close(&twins);
    return height;
}

/* An interior page holds 272 such cells at most. Around its multiples, a last page could get too few. */
static void every_height_and_every_last_interior_page(void **state)
{
    (void)state;
    assert_int_equal(height_with_leaves(0), 1);
    assert_int_equal(height_with_leaves(1), 1);
    assert_int_equal(height_with_leaves(2), 2);
    assert_int_equal(height_with_leaves(270), 2);
    for (u32 leaves = 271; leaves < 277; leaves++) {
        assert_in_range(height_with_leaves(leaves), 2, 3);
        assert_int_equal(height_with_leaves(leaves + 270), 3);
    }
    assert_int_equal(height_with_leaves(273 * 273 + 1), 4);
}

int main(void)
{
    u64 seed = 0;
    for (size_t i = 0; i < sizeof letters; i++)
        letters[i] = (u8)('a' + seeded_next(&seed) % 26);
    const struct CMUnitTest tests[] = {
        SANDBOXED(any_rows_in_any_batches),
        SANDBOXED(records_around_each_overflow_boundary),
        SANDBOXED(a_lone_leaf_becomes_the_root_with_its_overflow),
        SANDBOXED(integers_without_their_trailing_zeros),
        SANDBOXED(a_row_of_zeros_takes_four_bytes),
        SANDBOXED(one_column_at_each_width_across_each_rowid_length),
        SANDBOXED(every_height_and_every_last_interior_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
