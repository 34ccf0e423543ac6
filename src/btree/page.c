#include "btree/page.h"

/* Offsets in a page's header. A leaf's header ends where the last child would be. */
enum { CELL_COUNT_AT = 3, FIRST_CELL_AT = 5, LAST_CHILD_AT = 8 };

static bool is_leaf(enum page_kind kind)
{
    return kind == TABLE_LEAF || kind == INDEX_LEAF;
}

static size_t header_size(enum page_kind kind)
{
    return LAST_CHILD_AT + (is_leaf(kind) ? 0 : PAGE_NUMBER_SIZE);
}

size_t page_capacity(enum page_kind kind)
{
    return BTREE_PAGE_SIZE - header_size(kind);
}

void page_begin(struct page_builder *builder, struct page *page, enum page_kind kind)
{
    builder->bytes = page->bytes;
    builder->top = BTREE_PAGE_SIZE;
    builder->room = page_capacity(kind);
    builder->cell_count = 0;
    builder->kind = kind;
}

void page_end(struct page_builder *builder, u32 last_child)
{
    u8 *bytes = builder->bytes;
    memset(bytes, 0, LAST_CHILD_AT);
    bytes[0] = (u8)builder->kind;
    store_be16(bytes + CELL_COUNT_AT, (u16)builder->cell_count);
    store_be16(bytes + FIRST_CELL_AT, (u16)builder->top);
    if (!is_leaf(builder->kind))
        store_be32(bytes + LAST_CHILD_AT, last_child);
    memcpy(bytes + header_size(builder->kind), builder->pointers, builder->cell_count * CELL_POINTER_SIZE);
    memset(bytes + builder->top - builder->room, 0, builder->room);
    builder->bytes = NULL;
    builder->room = 0;
}

bool page_is_empty(const struct page *page)
{
    return !page->bytes[CELL_COUNT_AT] && !page->bytes[CELL_COUNT_AT + 1];
}
