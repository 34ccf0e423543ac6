/*
 * The interior pages of a table's tree, built from left to right with one open page on each level.
 *
 * The schema fixes the root's page number. So while the table has only one leaf, that is not written: it may
 * turn out to be the root.
 *
 * The format wants two cells or more in an interior page, which is three children. So each level holds back
 * its newest three, to have enough for its last page. Only a root with two children has a single cell, as in
 * the files that SQLite writes.
 */
#include "btree/table.h"

#include "btree/batch_pages.h"

#include <assert.h>

enum {
    MOST_LEVELS = 5, /* 2^32 pages need no more, at over 200 children a page */
    LONGEST_CELL = PAGE_NUMBER_SIZE + LONGEST_VARINT,
    HELD_CHILDREN = 3,
    OWN_BATCH_SIZE = 96 << 10, /* about how much btree_table_add_row() collects before it writes */
};

struct child {
    u32 page; /* 0 for none */
    i64 last_rowid;
};

/* One level of interior pages. Its open page always has room for the held children. */
struct level {
    struct child held[HELD_CHILDREN]; /* the newest is last */
    struct page_builder builder;
    struct page page;
};

struct btree_table {
    struct btree_file *file;
    u32 root;
    i64 last_rowid; /* -1 while it is empty */
    struct btree_batch *own_batch;
    bool holds_lone_leaf;
    struct page lone_leaf;
    size_t level_count;
    struct level *levels[MOST_LEVELS]; /* from the leaves' parents up */
};

struct btree_table *btree_table_open(struct btree_file *file, const char *name)
{
    struct btree_table *table = mem_zalloc(1, sizeof *table);
    table->file = file;
    table->root = btree_file_claim_root(file, name, TABLE_LEAF);
    table->last_rowid = -1;
    table->own_batch = btree_batch_new();
    return table;
}

static u32 write_new_page(struct btree_table *table, const struct page *page)
{
    u32 number = btree_file_take_pages(table->file, 1);
    btree_file_write_pages(table->file, number, page, 1);
    return number;
}

static struct level *level_at(struct btree_table *table, size_t height)
{
    if (height == table->level_count) {
        assert(height < MOST_LEVELS);
        struct level *level = table->levels[table->level_count++] = mem_zalloc(1, sizeof *level);
        page_begin(&level->builder, &level->page, TABLE_INTERIOR);
    }
    return table->levels[height];
}

static void add_cell(struct level *level, struct child child)
{
    u8 *end = page_add_cells(&level->builder, 1, PAGE_NUMBER_SIZE + varint_size((u64)child.last_rowid));
    prepend_integer(prepend_varint(end, (u64)child.last_rowid), child.page, PAGE_NUMBER_SIZE);
}

/* Height 0 is the level above the leaves. A page that fills is written, and becomes a child of the next. */
static void add_child(struct btree_table *table, size_t height, struct child child)
{
    for (;; height++) {
        struct level *level = level_at(table, height);
        struct child due = level->held[0];
        memmove(level->held, level->held + 1, (HELD_CHILDREN - 1) * sizeof child);
        level->held[HELD_CHILDREN - 1] = child;
        if (!due.page)
            return;
        if (level->builder.room >= (size_t)HELD_CHILDREN * (LONGEST_CELL + CELL_POINTER_SIZE)) {
            add_cell(level, due);
            return;
        }
        page_end(&level->builder, due.page);
        child = (struct child){write_new_page(table, &level->page), due.last_rowid};
        page_begin(&level->builder, &level->page, TABLE_INTERIOR);
    }
}

static void append(struct btree_table *table, struct btree_batch *batch)
{
    if (!batch->leaves.count)
        return;
    btree_batch_seal(batch, table->file);
    assert(batch->last_rowids.items[0] > table->last_rowid);

    if (table->holds_lone_leaf)
        add_child(table, 0, (struct child){write_new_page(table, &table->lone_leaf), table->last_rowid});
    table->holds_lone_leaf = table->last_rowid < 0 && batch->leaves.count == 1;
    if (table->holds_lone_leaf)
        table->lone_leaf = batch->leaves.items[--batch->leaves.count];
    table->last_rowid = batch->last_rowid;

    batch->first_leaf = btree_file_take_pages(table->file, batch->leaves.count);
    for (size_t i = 0; i < batch->leaves.count; i++) {
        u32 leaf = (u32)page_number_after(batch->first_leaf, i);
        add_child(table, 0, (struct child){leaf, batch->last_rowids.items[i]});
    }
}

static void flush_own_batch(struct btree_table *table)
{
    append(table, table->own_batch);
    btree_batch_write(table->own_batch);
}

void btree_table_append(struct btree_table *table, struct btree_batch *batch)
{
    flush_own_batch(table);
    append(table, batch);
}

void btree_table_add_row(struct btree_table *table, i64 rowid, const struct btree_value *values, size_t count)
{
    enum { SMALL_GAP = BTREE_PAGE_SIZE / 16 };
    struct btree_batch *batch = table->own_batch;
    btree_batch_add_row(batch, rowid, values, count);
    /*
     * The room left in a batch's last leaf is wasted, so flush when that is little, but do not wait for ever.
     */
    size_t size = btree_batch_size(batch);
    if (size >= 2 * (size_t)OWN_BATCH_SIZE || (size >= OWN_BATCH_SIZE && batch->leaf.room < SMALL_GAP))
        flush_own_batch(table);
}

void btree_table_close(struct btree_table *table)
{
    flush_own_batch(table);
    btree_batch_free(table->own_batch);
    if (table->holds_lone_leaf)
        btree_file_write_pages(table->file, table->root, &table->lone_leaf, 1);

    for (size_t height = 0; height < table->level_count; height++) {
        struct level *level = table->levels[height];
        for (size_t i = 0; i + 1 < HELD_CHILDREN; i++)
            if (level->held[i].page)
                add_cell(level, level->held[i]);
        page_end(&level->builder, level->held[HELD_CHILDREN - 1].page);
        if (height + 1 == table->level_count)
            btree_file_write_pages(table->file, table->root, &level->page, 1);
        else
            add_child(table, height + 1,
                      (struct child){write_new_page(table, &level->page), table->last_rowid});
        free(level);
    }
    free(table);
}
