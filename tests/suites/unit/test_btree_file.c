/* The bulk writer's file as a whole: its schema, its size, its sameness and its failures. */
#include "base/memory.h"
#include "btree/file_pages.h"
#include "support/btree_check.h"
#include "support/sandbox.h"

#include <fcntl.h>
#include <malloc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

static const char SCHEMA[] = "PRAGMA application_id = 77; PRAGMA user_version = 3;"
                             "CREATE TABLE t (c0 INTEGER, id INTEGER PRIMARY KEY);"
                             "CREATE INDEX by_value ON t (c0);"
                             "CREATE TABLE notes (c0, id INTEGER PRIMARY KEY);"
                             "CREATE TABLE kinds (name); INSERT INTO kinds VALUES ('a'), (zeroblob(9000));"
                             "CREATE VIEW doubled AS SELECT 2 * c0 FROM t";

static void the_schema_and_its_rows_stay_and_statistics_can_be_added(void **state)
{
    (void)state;
    struct twins twins = twins_open(SCHEMA);
    struct btree_table *table = btree_table_open(twins.file, "sqlite_stat1");
    btree_table_add_row(
        table, 1, (struct btree_value[]){btree_text("t"), btree_text("by_value"), btree_text("9 3")}, 3);
    btree_table_close(table);
    twins_finish(&twins);

    twins_compare(&twins, "SELECT * FROM kinds");
    twins_compare(&twins, "SELECT name, sql FROM sqlite_master WHERE name != 'sqlite_stat1'");
    twins_compare(&twins, "SELECT * FROM pragma_application_id, pragma_user_version");
    assert_int_equal(database_number(twins.ours, "SELECT sum(stat = '9 3') = count(*) FROM sqlite_stat1"), 1);
    database_run(twins.ours, "ANALYZE; VACUUM");
    database_check_integrity(twins.ours);
    twins_close(&twins);
}

/* ---- Large files ---- */

/* Takes pages up to `end` and makes them SQLite's list of free pages, of which few need to be written. */
static void skip_to_page(const struct twins *twins, u32 end, u8 *free_list_fields)
{
    enum { LEAVES_OF_A_TRUNK = 1000 };
    u32 trunk = 0, total = 0;
    for (u32 next; (next = (u32)(btree_file_size(twins->file) / BTREE_PAGE_SIZE) + 1) < end;) {
        u32 leaves = (u32)min_u64(end - next - 1, LEAVES_OF_A_TRUNK);
        struct page page = {0};
        store_be32(page.bytes, trunk);
        store_be32(page.bytes + 4, leaves);
        trunk = btree_file_take_pages(twins->file, 1);
        for (size_t i = 0; i < leaves; i++)
            store_be32(page.bytes + 8 + 4 * i, btree_file_take_pages(twins->file, 1));
        btree_file_write_pages(twins->file, trunk, &page, 1);
        total += 1 + leaves;
    }
    store_be32(free_list_fields, trunk);
    store_be32(free_list_fields + 4, total);
}

/* About 25 pages: overflow pages first, then a table's leaves, its index's, and their roots. */
static void write_from_page(u32 first_page)
{
    enum { ROWS = 3000, FREE_LIST_AT = 32 };
    const i64 first_rowid = (i64)UINT32_MAX - 1000;
    static u32 values[ROWS];
    for (u32 i = 0; i < ROWS; i++)
        values[i] = i * i % 1009;
    struct twins twins = twins_open(SCHEMA);
    u8 free_list_fields[8];
    skip_to_page(&twins, first_page, free_list_fields);

    struct btree_value note = btree_blob(values, sizeof values);
    struct btree_table *notes = btree_table_open(twins.file, "notes");
    btree_table_add_row(notes, 1, &note, 1);
    twins_insert(&twins, "notes", 1, &note, 1);
    btree_table_close(notes);

    struct btree_table *table = btree_table_open(twins.file, "t");
    struct btree_batch *batch = btree_batch_new();
    btree_batch_add_column(batch, first_rowid, values, ROWS, 1008);
    btree_table_append(table, batch);
    btree_table_close(table);
    btree_batch_write(batch);
    btree_batch_free(batch);

    struct pool *pool = pool_open(1);
    struct btree_index *index = btree_index_open(twins.file, "by_value", first_rowid, ".");
    btree_index_add(index, first_rowid, values, ROWS);
    btree_index_write(index, pool);
    pool_close(pool);

    assert_true(btree_file_finish(twins.file) > (u64)(first_page + 20) * BTREE_PAGE_SIZE);
    assert_int_equal(pwrite(twins.descriptor, free_list_fields, 8, FREE_LIST_AT), 8);
    close(twins.descriptor);
    assert_int_equal(sqlite3_open("out.db", &twins.ours), SQLITE_OK);
    database_check_integrity(twins.ours);
    twins_compare(&twins, "SELECT * FROM notes");
    const char *right_rows = "SELECT sum(c0 = (id - 4294966295) * (id - 4294966295) % 1009) FROM t";
    assert_int_equal(database_number(twins.ours, right_rows), ROWS);
    twins_close(&twins);
}

static void the_lock_byte_page_is_skipped_wherever_it_falls(void **state)
{
    (void)state;
    for (u32 before = 0; before < 27; before++)
        write_from_page((1 << 30) / BTREE_PAGE_SIZE + 1 - before);
}

static void a_file_passes_four_gibibytes(void **state)
{
    (void)state;
    write_from_page(((u64)1 << 32) / BTREE_PAGE_SIZE - 8);
}

/* ---- Threads ---- */

enum { BATCHES = 64, BATCH_ROWS = 5000 };

struct work {
    struct btree_batch *batches[BATCHES];
    struct btree_index *index;
};

static void fill_batch(void *context, size_t number)
{
    struct work *work = context;
    u32 values[BATCH_ROWS];
    u64 seed = number;
    for (size_t i = 0; i < BATCH_ROWS; i++)
        values[i] = (u32)(seeded_next(&seed) % 30000);
    work->batches[number] = btree_batch_new();
    btree_batch_add_column(work->batches[number], 1 + (i64)number * BATCH_ROWS, values, BATCH_ROWS, 30000);
    btree_index_add(work->index, 1 + (i64)number * BATCH_ROWS, values, BATCH_ROWS);
}

static void write_batch(void *context, size_t number)
{
    struct work *work = context;
    btree_batch_write(work->batches[number]);
    btree_batch_free(work->batches[number]);
}

static u64 write_in_parallel(int descriptor, unsigned jobs)
{
    struct pool *pool = pool_open(jobs);
    struct btree_file *file = btree_file_open(descriptor, "out.db", SCHEMA);
    struct btree_table *table = btree_table_open(file, "t");
    struct work work = {.index = btree_index_open(file, "by_value", 1, ".")};
    pool_for_each(pool, BATCHES, fill_batch, &work);
    for (size_t i = 0; i < BATCHES; i++)
        btree_table_append(table, work.batches[i]);
    btree_table_close(table);
    pool_for_each(pool, BATCHES, write_batch, &work);
    btree_index_write(work.index, pool);
    pool_close(pool);
    return btree_file_finish(file);
}

/* A memfd is on tmpfs, where threads write in two ways. Fresh memory differs, so an unset byte would show. */
static void the_bytes_depend_on_neither_threads_nor_file_system(void **state)
{
    (void)state;
    int plain = open("out.db", O_CREAT | O_RDWR, 0600), in_memory = memfd_create("out.db", 0);
    mallopt(M_PERTURB, 0x11);
    u64 size = write_in_parallel(plain, 1);
    mallopt(M_PERTURB, 0x22);
    assert_int_equal(write_in_parallel(in_memory, 8), size);
    mallopt(M_PERTURB, 0);
    assert_int_equal(lseek(in_memory, 0, SEEK_END), size);

    void *expected = mmap(NULL, size, PROT_READ, MAP_PRIVATE, plain, 0);
    void *actual = mmap(NULL, size, PROT_READ, MAP_PRIVATE, in_memory, 0);
    assert_true(memcmp(expected, actual, size) == 0);
    munmap(expected, size);
    munmap(actual, size);
    close(plain);
    close(in_memory);
}

/* ---- Failures ---- */

static int write_past_a_size_limit(void *context)
{
    (void)context;
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
    write_in_parallel(memfd_create("out.db", 0), 2);
    return 0;
}

static int open_bad_schema(void *context)
{
    btree_file_open(memfd_create("out.db", 0), "out.db", context);
    return 0;
}

static int open_table_twice(void *name)
{
    struct btree_file *file = btree_file_open(memfd_create("out.db", 0), "out.db", SCHEMA);
    btree_table_close(btree_table_open(file, name));
    btree_table_open(file, name);
    return 0;
}

static void expect_fatal(int (*run)(void *context), const char *context, const char *message)
{
    struct child_result child = sandbox_run(run, (void *)context);
    assert_string_equal(child.err, message);
    assert_int_equal(child.status, 1);
}

static void failures_are_fatal_by_name(void **state)
{
    (void)state;
    expect_fatal(write_past_a_size_limit, NULL, "pt2db: out.db: cannot write: File too large\n");
    expect_fatal(open_bad_schema, "DROP TABLE t",
                 "pt2db: out.db: cannot create the schema: no such table: t\n");
    expect_fatal(open_table_twice, "t", "pt2db: out.db: the schema has no empty table named t\n");
    expect_fatal(open_table_twice, "kinds", "pt2db: out.db: the schema has no empty table named kinds\n");
    expect_fatal(open_table_twice, "by_value",
                 "pt2db: out.db: the schema has no empty table named by_value\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(the_schema_and_its_rows_stay_and_statistics_can_be_added),
        SANDBOXED(the_lock_byte_page_is_skipped_wherever_it_falls),
        SANDBOXED(a_file_passes_four_gibibytes),
        SANDBOXED(the_bytes_depend_on_neither_threads_nor_file_system),
        SANDBOXED(failures_are_fatal_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
