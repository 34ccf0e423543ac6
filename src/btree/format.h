/* The parts of SQLite's file format that the writer needs. Private to this folder. */
#pragma once

#include "base/types.h"

#include <endian.h>
#include <string.h>

enum {
    BTREE_PAGE_SIZE = 4096,
    /* SQLite takes its file locks on the bytes at 1 GiB, so the page there holds nothing. */
    LOCK_BYTE_PAGE = (1 << 30) / BTREE_PAGE_SIZE + 1,
    PAGE_NUMBER_SIZE = 4,
    LONGEST_VARINT = 9,
};

/* The first byte of a b-tree page. */
enum page_kind { INDEX_INTERIOR = 2, TABLE_INTERIOR = 5, INDEX_LEAF = 10, TABLE_LEAF = 13 };

/* A record's header gives each value one of these. Text and blobs add twice their size. */
enum { SERIAL_NULL = 0, SERIAL_ZERO = 8, SERIAL_ONE = 9, SERIAL_BLOB = 12, SERIAL_TEXT = 13 };

struct page {
    u8 bytes[BTREE_PAGE_SIZE];
};

/* The page that is `count` usable pages further on. */
static inline u64 page_number_after(u64 number, u64 count)
{
    return number + count + (number < LOCK_BYTE_PAGE && number + count >= LOCK_BYTE_PAGE);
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
 * Puts the low `width` bytes of the value just below `end` and returns where they begin. It is one store, so
 * it spoils the rest of the 8 bytes below `end`: cells are written back to front.
 */
static inline u8 *prepend_integer(u8 *end, u64 value, size_t width)
{
    value = htobe64(value);
    memcpy(end - sizeof value, &value, sizeof value);
    return end - width;
}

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

struct integer_form {
    u8 serial_type, width;
};

/* By the sign and exponent of the integer as a double. */
extern const struct integer_form INTEGER_FORMS[4096];

/*
 * The shortest form of an integer, but for -2^7, -2^15 and their like, which get the next. A conversion finds
 * the highest bit without a branch, and is faster than the bit scan that plain x86-64 has.
 */
static inline struct integer_form integer_form_of(i64 value)
{
    double real = (double)value;
    u64 bits;
    memcpy(&bits, &real, sizeof bits);
    return INTEGER_FORMS[bits >> 52];
}

/* One form for all values from 0 to `largest`. */
static inline struct integer_form integer_form_up_to(u64 largest)
{
    return integer_form_of((i64)max_u64(largest, 2));
}
