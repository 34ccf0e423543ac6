#include "btree/file_pages.h"

#include "base/error.h"

/* The highest page number that SQLite's format allows. */
static const u64 MOST_PAGES = UINT32_MAX - 1;

u32 btree_file_claim_root(struct btree_file *file, const char *name, enum page_kind kind)
{
    VEC_EACH (tree, &file->empty_trees) {
        u32 root = tree->root;
        if (root && tree->kind == kind && strcmp(tree->name, name) == 0) {
            tree->root = 0;
            return root;
        }
    }
    fatal("%s: the schema has no empty %s named %s", sink_name(file->sink),
          kind == TABLE_LEAF ? "table" : "index", name);
}

u32 btree_file_take_pages(struct btree_file *file, u64 count)
{
    u64 first = page_number_after(file->last_page, 1);
    file->last_page = page_number_after(file->last_page, count);
    if (file->last_page > MOST_PAGES)
        fatal("%s: the database would pass SQLite's limit of 2^32 pages", sink_name(file->sink));
    return (u32)first;
}

static void write_adjacent(struct btree_file *file, u64 first, const struct page *pages, size_t count)
{
    sink_write(file->sink, (first - 1) * BTREE_PAGE_SIZE, pages, count * BTREE_PAGE_SIZE);
}

void btree_file_write_pages(struct btree_file *file, u32 first, const struct page *pages, size_t count)
{
    size_t adjacent = first < LOCK_BYTE_PAGE ? min_u64(count, LOCK_BYTE_PAGE - first) : count;
    write_adjacent(file, first, pages, adjacent);
    if (adjacent < count)
        write_adjacent(file, LOCK_BYTE_PAGE + 1, pages + adjacent, count - adjacent);
}
