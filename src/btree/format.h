/*
 * The numbers and encodings of SQLite's file format that the writer needs. Private to this folder. The words
 * are SQLite's: a page holds cells, a cell holds a record, which is one row's values, and a varint is a
 * big-endian integer with 7 bits in each byte.
 */
#pragma once

#include "base/types.h"

#include <endian.h>
#include <string.h>

enum {
    BTREE_PAGE_SIZE = 4096,
    /* SQLite takes its file locks on the bytes at 1 GiB, so the page there holds nothing. */
    LOCK_BYTE_PAGE = (1 << 30) / BTREE_PAGE_SIZE + 1,
    PAGE_NUMBER_SIZE = 4,
    OVERFLOW_CAPACITY = BTREE_PAGE_SIZE - PAGE_NUMBER_SIZE,
    LONGEST_VARINT = 9,
};

/* The first byte of a b-tree page. */
enum page_kind { INDEX_INTERIOR = 2, TABLE_INTERIOR = 5, INDEX_LEAF = 10, TABLE_LEAF = 13 };

/*
 * A record's header gives each value a serial type. 1 to 6 are integers of 1, 2, 3, 4, 6 and 8 bytes; the
 * values 0 and 1 take no bytes; text and blobs add twice their size to their number.
 */
enum { SERIAL_NULL = 0, SERIAL_ZERO = 8, SERIAL_ONE = 9, SERIAL_BLOB = 12, SERIAL_TEXT = 13 };

struct page {
    u8 bytes[BTREE_PAGE_SIZE];
};

/* The number of the page that is `count` pages further on, not counting LOCK_BYTE_PAGE. */
static inline u64 page_number_after(u64 number, u64 count)
{
    return number + count + (number < LOCK_BYTE_PAGE && number + count >= LOCK_BYTE_PAGE);
}

/* What a page keeps of a record. Of one over `most`, it is so much that the last overflow page is full, if
 * that fits. */
static inline size_t record_size_in_page(size_t size, size_t most)
{
    enum { LEAST = (BTREE_PAGE_SIZE - 12) * 32 / 255 - 23 };
    if (size <= most)
        return size;
    size_t kept = LEAST + (size - LEAST) % OVERFLOW_CAPACITY;
    return kept <= most ? kept : LEAST;
}

static inline void store_be16(u8 *at, u16 value)
{
    value = htobe16(value);
    memcpy(at, &value, sizeof value);
}

static inline void store_be32(u8 *at, u32 value)
{
    value = htobe32(value);
    memcpy(at, &value, sizeof value);
}

/*
 * Puts the low `width` bytes of the value just below `end`, big-endian, and returns where they begin. For
 * speed it always stores 8 bytes, and so overwrites up to 8 - `width` more below them. That is harmless
 * because cells are written back to front.
 */
static inline u8 *prepend_integer(u8 *end, u64 value, size_t width)
{
    value = htobe64(value);
    memcpy(end - sizeof value, &value, sizeof value);
    return end - width;
}

/* The number of significant bits over 7, rounded up. */
static inline size_t varint_size(u64 value)
{
    return value >> 56 ? LONGEST_VARINT : (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

/* Puts a varint just below `end` and returns where it begins. */
static inline u8 *prepend_varint(u8 *end, u64 value)
{
    if (UNLIKELY(value >> 56)) {
        *--end = (u8)value; /* a ninth byte has all 8 bits */
        value >>= 8;
        for (int i = 1; i < LONGEST_VARINT; i++, value >>= 7)
            *--end = (u8)(value | 0x80);
        return end;
    }
    *--end = value & 0x7f;
    while (value >>= 7)
        *--end = (u8)(value | 0x80);
    return end;
}

/* How an integer is stored. The width is in bytes. */
struct integer_form {
    u8 serial_type, width;
};

/* For integer_form_of(). The index is the top 12 bits of the integer as a double: its sign and exponent. */
extern const struct integer_form INTEGER_FORMS[4096];

/*
 * The shortest form of an integer, except that -2^7, -2^15 and their like get the next wider. Converting to a
 * double finds the highest bit without a branch, and faster than the bit scan of baseline x86-64.
 */
static inline struct integer_form integer_form_of(i64 value)
{
    double real = (double)value;
    u64 bits;
    memcpy(&bits, &real, sizeof bits);
    return INTEGER_FORMS[bits >> 52];
}

/* One form for all values from 0 to `largest`. At least 2, since the forms of 0 and 1 hold no other value. */
static inline struct integer_form integer_form_up_to(u64 largest)
{
    return integer_form_of((i64)max_u64(largest, 2));
}
