/*
 * Levels are written from the leaves up. Each fills its pages in turn, and leaves out one entry between each
 * two pages for the level above.
 */
#include "btree/text_index.h"

#include "btree/file_pages.h"
#include "btree/page.h"

/* The most of a record that a page of an index keeps. The file format fixes this formula. */
enum { MOST_IN_PAGE = (BTREE_PAGE_SIZE - 12) * 64 / 255 - 23 };

struct entry {
    const char *text;
    u32 rowid;
    u32 child; /* the page to its left, above the leaves */
};

typedef VEC(struct entry) entry_list;

struct record_shape {
    size_t text_size, header_size, size, in_page;
};

static int compare_entries(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    int order = strcmp(left->text, right->text);
    return order ? order : compare_u64(left->rowid, right->rowid);
}

static struct record_shape shape_of(const struct entry *entry)
{
    size_t text_size = strlen(entry->text), header_size = 2 + varint_size(SERIAL_TEXT + 2 * (u64)text_size);
    size_t size = header_size + text_size + integer_form_of(entry->rowid).width;
    return (struct record_shape){text_size, header_size, size, record_size_in_page(size, MOST_IN_PAGE)};
}

static size_t cell_size_of(const struct entry *entry, enum page_kind kind)
{
    struct record_shape shape = shape_of(entry);
    size_t links = (size_t)(kind == INDEX_INTERIOR) + (shape.in_page < shape.size);
    return links * PAGE_NUMBER_SIZE + varint_size(shape.size) + shape.in_page;
}

/* Returns the first page. */
static u32 write_overflow(struct btree_file *file, const u8 *bytes, size_t size)
{
    size_t count = (size + OVERFLOW_CAPACITY - 1) / OVERFLOW_CAPACITY;
    u32 first = btree_file_take_pages(file, count);
    struct page *pages = mem_zalloc(count, sizeof *pages);
    for (size_t i = 0, done = 0; i < count; i++, done += OVERFLOW_CAPACITY) {
        store_be32(pages[i].bytes, i + 1 < count ? (u32)page_number_after(first, i + 1) : 0);
        memcpy(pages[i].bytes + PAGE_NUMBER_SIZE, bytes + done, min_u64(size - done, OVERFLOW_CAPACITY));
    }
    btree_file_write_pages(file, first, pages, count);
    free(pages);
    return first;
}

static void add_cell(struct btree_file *file, struct page_builder *builder, const struct entry *entry)
{
    struct record_shape shape = shape_of(entry);
    struct integer_form rowid = integer_form_of(entry->rowid);
    u8 *room = mem_alloc(sizeof(u64) + shape.size, 1); /* prepend_integer() writes below its value */
    u8 *record = prepend_integer(room + sizeof(u64) + shape.size, entry->rowid, rowid.width);
    record = memcpy(record - shape.text_size, entry->text, shape.text_size);
    record =
        prepend_varint(prepend_varint(record, rowid.serial_type), SERIAL_TEXT + 2 * (u64)shape.text_size);
    record = prepend_varint(record, shape.header_size);

    u8 *at = page_add_cells(builder, 1, cell_size_of(entry, builder->kind));
    if (shape.in_page < shape.size)
        at = prepend_integer(at, write_overflow(file, record + shape.in_page, shape.size - shape.in_page),
                             PAGE_NUMBER_SIZE);
    at = prepend_varint(memcpy(at - shape.in_page, record, shape.in_page), shape.size);
    if (builder->kind == INDEX_INTERIOR)
        prepend_integer(at, entry->child, PAGE_NUMBER_SIZE);
    free(room);
}

/* Past the entries of the page that begins at `first`. Four always fit, so two can be left for the last page.
 */
static size_t end_of_page(const entry_list *entries, size_t first, enum page_kind kind)
{
    size_t end = first;
    for (size_t used = 0; end < entries->count; end++) {
        used += cell_size_of(&entries->items[end], kind) + CELL_POINTER_SIZE;
        if (used > page_capacity(kind))
            return min_u64(end, entries->count - 3);
    }
    return end;
}

/* Leaves the entries of the level above in the list, and returns its own last page. */
static u32 write_level(struct btree_file *file, u32 root, entry_list *entries, enum page_kind kind,
                       u32 last_child)
{
    size_t kept = 0;
    for (size_t first = 0;;) {
        size_t end = end_of_page(entries, first, kind);
        bool is_last = end == entries->count;
        struct page page;
        struct page_builder builder;
        page_begin(&builder, &page, kind);
        for (size_t i = first; i < end; i++)
            add_cell(file, &builder, &entries->items[i]);
        page_end(&builder, is_last ? last_child : entries->items[end].child);
        u32 number = is_last && !first ? root : btree_file_take_pages(file, 1);
        btree_file_write_pages(file, number, &page, 1);
        if (is_last) {
            entries->count = kept;
            return number;
        }
        entries->items[kept] = entries->items[end];
        entries->items[kept++].child = number;
        first = end + 1;
    }
}

u64 btree_text_index_write(struct btree_file *file, const char *name, const char *const *texts, size_t count)
{
    entry_list entries = {0};
    for (u32 rowid = 0; rowid < count; rowid++)
        VEC_PUSH(&entries, (struct entry){texts[rowid], rowid, 0});
    VEC_SORT(&entries, compare_entries);
    u64 distinct = 0;
    for (size_t i = 0; i < count; i++)
        distinct += !i || strcmp(entries.items[i - 1].text, entries.items[i].text) != 0;

    u32 root = btree_file_claim_root(file, name, INDEX_LEAF);
    u32 last = write_level(file, root, &entries, INDEX_LEAF, 0);
    while (entries.count)
        last = write_level(file, root, &entries, INDEX_INTERIOR, last);
    VEC_FREE(&entries);
    return distinct;
}
