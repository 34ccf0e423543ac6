/*
 * Lays out one b-tree page. Private to this folder.
 *
 * Cells fill the page from its end down. The header and the cell pointers are put in last, so whoever writes
 * a cell may overwrite up to 8 bytes below it, as prepend_integer() does.
 */
#pragma once

#include "btree/format.h"

enum { CELL_POINTER_SIZE = 2, SMALLEST_CELL = 4 };

/* A page that is being filled. Zero is a builder with no page and no room. */
struct page_builder {
    u8 *bytes;
    size_t top;  /* the offset of the newest cell */
    size_t room; /* for cells and their pointers */
    size_t cell_count;
    enum page_kind kind;
    u16 pointers[BTREE_PAGE_SIZE / (SMALLEST_CELL + CELL_POINTER_SIZE)]; /* big-endian */
};

/* The room in an empty page. */
size_t page_capacity(enum page_kind kind);

void page_begin(struct page_builder *builder, struct page *page, enum page_kind kind);

static inline bool page_has_room(const struct page_builder *builder, size_t cell_size)
{
    return cell_size + CELL_POINTER_SIZE <= builder->room;
}

/*
 * Sets room aside for `count` cells of one size, which must fit. Returns the end of the first; each later one
 * lies below the one before.
 */
static inline u8 *page_add_cells(struct page_builder *builder, size_t count, size_t cell_size)
{
    size_t top = builder->top;
    u16 *pointers = builder->pointers + builder->cell_count;
    for (size_t i = 0; i < count; i++)
        pointers[i] = htobe16((u16)(top - (i + 1) * cell_size));
    builder->cell_count += count;
    builder->top -= count * cell_size;
    builder->room -= count * (cell_size + CELL_POINTER_SIZE);
    return builder->bytes + top;
}

/*
 * Finishes the page. It sets every byte that is not in a cell, so that the file never holds leftover memory.
 * `last_child` is the rightmost child of an interior page; a leaf ignores it.
 */
void page_end(struct page_builder *builder, u32 last_child);

bool page_is_empty(const struct page *page);
