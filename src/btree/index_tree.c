/*
 * All keys of an index are stored at one width, and so are all rowids. Its cells are then of one size, the
 * shape of the tree follows from the number of rows alone, and any page can be built without the others.
 *
 * An entry stands in the tree only once. A level spreads its entries
 * evenly over its pages, leaving out one between each two pages. Those left out are the entries of the level
 * above. Levels are written from the leaves up, the pages of each in parallel.
 */
#include "btree/index_tree.h"

#include "base/memory.h"
#include "btree/file_pages.h"
#include "btree/page.h"
#include "btree/scratch.h"

#include <stdatomic.h>

enum {
    CELL_HEAD_SIZE = 4, /* a byte each: the record's size, its header's size, two serial types */
    /*
     * A level is written by about TASKS_WANTED tasks, enough to keep all threads busy. The bounds on their
     * rows keep the memory of a task small, and its work worth handing out.
     */
    MOST_TASK_ROWS = 64 << 10,
    FEWEST_TASK_ROWS = 8 << 10,
    TASKS_WANTED = 64,
};

struct building {
    const struct index_tree *tree;
    struct scratch *upper_entries; /* the entries of the levels above the leaves, level after level */
    struct integer_form key_form, rowid_form;
    _Atomic u64 distinct_keys;
};

/* One level of the tree, while it is written. */
struct level {
    struct building *index;
    enum page_kind kind;
    u64 entry_count;
    u64 entries_at, parent_entries_at; /* where its own and its parent's are in `upper_entries` */
    u32 first_child;                   /* the first page of the level below */

    size_t cell_size, pages_per_task;
    u64 page_count;
    u32 first_page;
};

/*
 * The position in its level of a page's first entry. A page's places are its entries and the one left out
 * after it. The last page has none after it, hence the extra place.
 */
static u64 first_entry_of(const struct level *level, u64 page)
{
    u64 places = level->entry_count + 1;
    return page * (places / level->page_count) + min_u64(page, places % level->page_count);
}

/* `rank` is the position of the first entry, and so also that of the child to its left. */
static void build_page(const struct level *level, struct page *page, u64 rank,
                       const struct btree_entry *entries, size_t count)
{
    const struct building *index = level->index;
    const struct integer_form key = index->key_form, rowid = index->rowid_form;
    const u64 record_size = CELL_HEAD_SIZE - 1 + key.width + rowid.width;
    const u64 head =
        record_size << 24 | (CELL_HEAD_SIZE - 1) << 16 | key.serial_type << 8 | rowid.serial_type;
    const bool has_children = level->kind == INDEX_INTERIOR;

    struct page_builder builder;
    page_begin(&builder, page, level->kind);
    u8 *at = page_add_cells(&builder, count, level->cell_size);
    for (size_t i = 0; i < count; i++) {
        at = prepend_integer(at, (u64)entries[i].rowid, rowid.width);
        at = prepend_integer(at, (u64)entries[i].key, key.width);
        at = prepend_integer(at, head, CELL_HEAD_SIZE);
        if (UNLIKELY(has_children))
            at = prepend_integer(at, page_number_after(level->first_child, rank + i), PAGE_NUMBER_SIZE);
    }
    page_end(&builder, (u32)page_number_after(level->first_child, rank + count));
}

static u64 count_key_changes(const struct btree_entry *entries, size_t count)
{
    u64 changes = 0;
    for (size_t i = 1; i < count; i++)
        changes += entries[i].key != entries[i - 1].key;
    return changes;
}

/*
 * Returns the entries from `first` up to `end`, to free(). It reads the one at `end` too, if there is one, so
 * that a change of key between two tasks is counted.
 */
static struct btree_entry *read_entries(const struct level *level, u64 first, u64 end)
{
    struct building *index = level->index;
    size_t count = min_u64(end + 1, level->entry_count) - first;
    struct btree_entry *entries = mem_alloc(count, sizeof *entries);
    if (level->kind == INDEX_LEAF) {
        index->tree->read(index->tree->source, first, entries, count);
        index->distinct_keys += count_key_changes(entries, count);
    } else {
        scratch_read(index->upper_entries, (level->entries_at + first) * sizeof *entries, entries,
                     count * sizeof *entries);
    }
    return entries;
}

static void write_pages(void *context, size_t task)
{
    const struct level *level = context;
    struct building *index = level->index;
    u64 first_page = (u64)task * level->pages_per_task;
    size_t page_count = min_u64(level->pages_per_task, level->page_count - first_page);
    u64 first = first_entry_of(level, first_page);
    struct btree_entry *entries = read_entries(level, first, first_entry_of(level, first_page + page_count));

    struct page *pages = mem_alloc(page_count, sizeof *pages);
    size_t parent_count = 0;
    for (size_t i = 0; i < page_count; i++) {
        u64 rank = first_entry_of(level, first_page + i);
        u64 between = first_entry_of(level, first_page + i + 1) - 1;
        build_page(level, &pages[i], rank, entries + (rank - first), between - rank);
        if (between < level->entry_count)
            entries[parent_count++] =
                entries[between - first]; /* reusing the array, whose start is done with */
    }
    btree_file_write_pages(index->tree->file, (u32)page_number_after(level->first_page, first_page), pages,
                           page_count);
    scratch_write(index->upper_entries, (level->parent_entries_at + first_page) * sizeof *entries, entries,
                  parent_count * sizeof *entries);
    free(pages);
    free(entries);
}

static void write_level(struct level *level, struct pool *pool)
{
    const struct building *index = level->index;
    level->cell_size = (level->kind == INDEX_INTERIOR ? PAGE_NUMBER_SIZE : 0) + CELL_HEAD_SIZE +
                       index->key_form.width + index->rowid_form.width;
    size_t places_per_page = page_capacity(level->kind) / (level->cell_size + CELL_POINTER_SIZE) + 1;
    level->page_count = level->entry_count / places_per_page + 1;
    level->first_page = level->page_count == 1 ? index->tree->root
                                               : btree_file_take_pages(index->tree->file, level->page_count);

    u64 task_rows = min_u64(max_u64(level->entry_count / TASKS_WANTED, FEWEST_TASK_ROWS), MOST_TASK_ROWS);
    level->pages_per_task = task_rows / places_per_page + 1;
    pool_for_each(pool, (level->page_count - 1) / level->pages_per_task + 1, write_pages, level);
}

struct index_tree index_tree_begin(struct btree_file *file, const char *name, const char *scratch_directory,
                                   index_reader *read, const void *source)
{
    return (struct index_tree){.file = file,
                               .root = btree_file_claim_root(file, name, INDEX_LEAF),
                               .scratch_directory = scratch_directory,
                               .read = read,
                               .source = source};
}

u64 index_tree_write(const struct index_tree *tree, struct pool *pool)
{
    if (!tree->entry_count)
        return 0;
    struct building index = {.tree = tree,
                             .upper_entries = scratch_open(tree->scratch_directory),
                             .key_form = integer_form_up_to(min_u64(tree->key_mask, INT64_MAX)),
                             .rowid_form = integer_form_up_to((u64)tree->last_rowid),
                             .distinct_keys = 1}; /* each change of key adds one */
    struct level level = {.index = &index, .kind = INDEX_LEAF, .entry_count = tree->entry_count};
    for (write_level(&level, pool); level.page_count > 1; write_level(&level, pool)) {
        level.kind = INDEX_INTERIOR;
        level.entry_count = level.page_count - 1;
        level.entries_at = level.parent_entries_at;
        level.parent_entries_at += level.entry_count;
        level.first_child = level.first_page;
    }
    scratch_close(index.upper_entries, pool);
    return index.distinct_keys;
}
