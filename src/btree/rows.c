/*
 * Encodes rows as the cells of table leaves: the btree_batch_add_*() of batch.h. A cell is the size of its
 * record, the rowid, and the record: a header (its own size and a serial type for each value), then the
 * values. Everything is written back to front, which lets an integer of any width be a single store.
 */
#include "btree/batch.h"
#include "btree/batch_pages.h"

#include <assert.h>

/* The most of a record that a table's leaf keeps. The file format fixes this formula. */
enum { MOST_IN_LEAF = BTREE_PAGE_SIZE - 35 };

/* Returns the end of a new cell, of which `body_size` bytes come after the rowid. */
static inline u8 *claim_cell(struct btree_batch *batch, i64 rowid, size_t record_size, size_t body_size)
{
    assert(rowid > (batch->leaves.count ? batch->last_rowid : -1));
    size_t cell_size = varint_size(record_size) + varint_size((u64)rowid) + body_size;
    if (UNLIKELY(!page_has_room(&batch->leaf, cell_size)))
        btree_batch_turn_page(batch);
    batch->last_rowid = rowid;
    return page_add_cells(&batch->leaf, 1, cell_size);
}

static inline u8 *prepend_cell_head(u8 *body, i64 rowid, size_t record_size)
{
    return prepend_varint(prepend_varint(body, (u64)rowid), record_size);
}

/* ---- Any values ---- */

struct value_form {
    u64 serial_type;
    size_t size;
};

static struct value_form value_form_of(const struct btree_value *value)
{
    if (value->type == BTREE_NULL)
        return (struct value_form){SERIAL_NULL, 0};
    if (value->type == BTREE_INTEGER) {
        struct integer_form form = integer_form_of(value->integer);
        return (struct value_form){form.serial_type, form.width};
    }
    u64 base = value->type == BTREE_TEXT ? SERIAL_TEXT : SERIAL_BLOB;
    return (struct value_form){base + 2 * (u64)value->size, value->size};
}

struct row_record {
    const struct btree_value *values;
    size_t count, header_size, size;
};

static struct row_record measure_record(const struct btree_value *values, size_t count)
{
    size_t types_size = 0, values_size = 0;
    for (size_t i = 0; i < count; i++) {
        struct value_form form = value_form_of(&values[i]);
        types_size += varint_size(form.serial_type);
        values_size += form.size;
    }
    /* The header's size counts the varint that states it. */
    size_t header_size = types_size + varint_size(types_size + varint_size(types_size));
    return (struct row_record){values, count, header_size, header_size + values_size};
}

static u8 *prepend_record(u8 *end, const struct row_record *record)
{
    for (size_t i = record->count; i--;) {
        const struct btree_value *value = &record->values[i];
        size_t size = value_form_of(value).size;
        if (value->type == BTREE_INTEGER)
            end = prepend_integer(end, (u64)value->integer, size);
        else if (size)
            end = memcpy(end - size, value->bytes, size);
    }
    for (size_t i = record->count; i--;)
        end = prepend_varint(end, value_form_of(&record->values[i]).serial_type);
    return prepend_varint(end, record->header_size);
}

/* Returns how many pages it took. Their links are set when the batch has its place. */
static size_t add_overflow_pages(struct btree_batch *batch, const u8 *bytes, size_t size)
{
    size_t count = (size + OVERFLOW_CAPACITY - 1) / OVERFLOW_CAPACITY;
    VEC_RESERVE(&batch->overflow_pages, count);
    for (size_t done = 0; done < size; done += OVERFLOW_CAPACITY) {
        u8 *content = batch->overflow_pages.items[batch->overflow_pages.count++].bytes + PAGE_NUMBER_SIZE;
        size_t filled = min_u64(size - done, OVERFLOW_CAPACITY);
        memcpy(content, bytes + done, filled);
        memset(content + filled, 0, OVERFLOW_CAPACITY - filled);
    }
    return count;
}

static void add_overflowing_row(struct btree_batch *batch, i64 rowid, const struct row_record *record)
{
    size_t room = record->size + sizeof(u64); /* prepend_integer() writes below its value */
    VEC_RESERVE(&batch->record, room);
    const u8 *bytes = prepend_record(batch->record.items + room, record);

    size_t in_leaf = record_size_in_page(record->size, MOST_IN_LEAF);
    u8 *link = claim_cell(batch, rowid, record->size, in_leaf + PAGE_NUMBER_SIZE) - PAGE_NUMBER_SIZE;
    prepend_cell_head(memcpy(link - in_leaf, bytes, in_leaf), rowid, record->size);

    struct overflow_chain chain = {
        .leaf = batch->leaves.count - 1,
        .link_at = (size_t)(link - batch->leaf.bytes),
        .page_count = add_overflow_pages(batch, bytes + in_leaf, record->size - in_leaf),
    };
    VEC_PUSH(&batch->chains, chain);
}

void btree_batch_add_row(struct btree_batch *batch, i64 rowid, const struct btree_value *values, size_t count)
{
    assert(count);
    struct row_record record = measure_record(values, count);
    if (record.size > MOST_IN_LEAF) {
        add_overflowing_row(batch, rowid, &record);
        return;
    }
    u8 *end = claim_cell(batch, rowid, record.size, record.size);
    prepend_cell_head(prepend_record(end, &record), rowid, record.size);
}

/* ---- Integers ---- */

/*
 * The most room that a cell of prepend_integer_cell() needs, with what is overwritten below it. The terms are
 * the values, the serial types, the id's type and the header's size, the record's size, the rowid, and the
 * cell's pointer.
 */
static inline size_t integer_cell_reach(size_t count)
{
    return sizeof(u64) * count + BTREE_MOST_INTEGERS + 2 + 2 + LONGEST_VARINT + CELL_POINTER_SIZE;
}

/*
 * Returns where the cell begins. No branch depends on a value, as such branches would be mispredicted: zeros
 * take no bytes anyway, and their trailing serial types are dropped by one copy of a fixed size from a padded
 * array, which ends at the last type that is kept.
 */
static ALWAYS_INLINE u8 *prepend_integer_cell(u8 *end, i64 rowid, bool has_id, const i64 *values,
                                              size_t count)
{
    u8 padded_types[2 * BTREE_MOST_INTEGERS] = {0}, *types = padded_types + BTREE_MOST_INTEGERS, *at = end;
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = count; i--;) {
        struct integer_form form = integer_form_of(values[i]);
        at = prepend_integer(at, (u64)values[i], form.width);
        types[i] = form.serial_type;
        kept += (kept | (u64)values[i]) != 0;
    }
    kept += !kept; /* a record cannot be empty */
    memcpy(at - BTREE_MOST_INTEGERS, padded_types + kept, BTREE_MOST_INTEGERS);
    at -= kept;
    if (has_id)
        *--at = SERIAL_NULL;
    *--at = (u8)(1 + has_id + kept);
    return prepend_cell_head(at, rowid, (size_t)(end - at));
}

static ALWAYS_INLINE void add_integers(struct btree_batch *batch, i64 rowid, bool has_id, const i64 *values,
                                       size_t count)
{
    assert(count && count <= BTREE_MOST_INTEGERS && rowid > (batch->leaves.count ? batch->last_rowid : -1));
    /* A cell's size is known only once it is written, so near the end of a page it goes to `spare` first. */
    u8 spare[sizeof(u64) * BTREE_MOST_INTEGERS * 2];
    bool surely_fits = batch->leaf.room >= integer_cell_reach(count);
    u8 *end = surely_fits ? batch->leaf.bytes + batch->leaf.top : spare + sizeof spare;
    size_t size = (size_t)(end - prepend_integer_cell(end, rowid, has_id, values, count));
    if (UNLIKELY(!page_has_room(&batch->leaf, size)))
        btree_batch_turn_page(batch);
    u8 *place = page_add_cells(&batch->leaf, 1, size);
    if (UNLIKELY(!surely_fits))
        memcpy(place - size, end - size, size);
    batch->last_rowid = rowid;
}

void btree_batch_add_integers(struct btree_batch *batch, i64 rowid, const i64 *values, size_t count)
{
    add_integers(batch, rowid, false, values, count);
}

void btree_batch_add_id_and_integers(struct btree_batch *batch, i64 rowid, const i64 *values, size_t count)
{
    add_integers(batch, rowid, true, values, count);
}

/* ---- One column ---- */

enum {
    COLUMN_HEADER_SIZE = 2, /* a byte for its own size, and one serial type */
    ROWIDS_IN_GROUP = 128,  /* rowids whose varints differ only in their last byte */
};

/* All of a cell that comes before its value, as the big-endian halves of a 16-byte number. */
struct cell_prefix {
    u64 high, low;
    size_t size;
};

static struct cell_prefix column_cell_prefix(i64 rowid, struct integer_form form)
{
    u64 halves[2] = {0};
    u8 *end = (u8 *)(halves + 2);
    end[-1] = form.serial_type;
    end[-2] = COLUMN_HEADER_SIZE;
    u8 *start = prepend_cell_head(end - COLUMN_HEADER_SIZE, rowid, COLUMN_HEADER_SIZE + form.width);
    return (struct cell_prefix){be64toh(halves[0]), be64toh(halves[1]), (size_t)(end - start)};
}

/* Within a group of rowids, adding 1 to that byte of the prefix gives the next cell's prefix. */
static void fill_group(u8 *end, struct cell_prefix prefix, const u32 *values, size_t count, size_t width)
{
    const u64 next_rowid = 1 << 8 * COLUMN_HEADER_SIZE;
    for (size_t i = 0; i < count; i++, prefix.low += next_rowid) {
        u8 *value = prepend_integer(end, values[i], width);
        end = prepend_integer(value, prefix.low, prefix.size);
        if (UNLIKELY(prefix.size > sizeof prefix.low))
            prepend_integer(value - sizeof prefix.low, prefix.high, 0);
    }
}

void btree_batch_add_column(struct btree_batch *batch, i64 first_rowid, const u32 *values, size_t count,
                            u32 largest)
{
    assert(!count || first_rowid > (batch->leaves.count ? batch->last_rowid : -1));
    struct integer_form form = integer_form_up_to(largest);
    for (size_t done = 0; done < count;) {
        i64 rowid = first_rowid + (i64)done;
        struct cell_prefix prefix = column_cell_prefix(rowid, form);
        size_t cell_size = prefix.size + form.width;
        if (!page_has_room(&batch->leaf, cell_size))
            btree_batch_turn_page(batch);

        size_t group = min_u64(count - done, ROWIDS_IN_GROUP - (u64)rowid % ROWIDS_IN_GROUP);
        if (group * (cell_size + CELL_POINTER_SIZE) > batch->leaf.room)
            group = batch->leaf.room / (cell_size + CELL_POINTER_SIZE);
        fill_group(page_add_cells(&batch->leaf, group, cell_size), prefix, values + done, group, form.width);
        batch->last_rowid = rowid + (i64)(group - 1);
        done += group;
    }
}
