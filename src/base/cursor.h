/*
 * The checked reader that file bytes pass through, so that no damaged size or offset leads outside them.
 * Values are little-endian and may be unaligned.
 *
 * A read past the end gives zero (or NULL, or ""), moves nothing and sets `failed`, which stays set. So a
 * parser reads a whole structure and checks once.
 */
#pragma once

#include "base/types.h"

#include <endian.h>
#include <string.h>

struct cursor {
    const u8 *start;
    size_t at, size;
    bool failed;
};

/* The three loads check nothing: they are for bytes that are known to be there. */
static inline u16 load_u16(const void *bytes)
{
    u16 value;
    memcpy(&value, bytes, sizeof value);
    return le16toh(value);
}

static inline u32 load_u32(const void *bytes)
{
    u32 value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

static inline u64 load_u64(const void *bytes)
{
    u64 value;
    memcpy(&value, bytes, sizeof value);
    return le64toh(value);
}

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){.start = bytes, .size = size};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->size - cursor->at;
}

/* Moves past `size` bytes and returns them. */
static inline const u8 *cursor_bytes(struct cursor *cursor, u64 size)
{
    if (cursor->failed || !cursor->start || size > cursor_left(cursor)) {
        cursor->failed = true;
        return NULL;
    }
    cursor->at += size;
    return cursor->start + cursor->at - size;
}

/* Moves past `size` bytes and returns a cursor for them alone. If they are not there, both have failed. */
static inline struct cursor cursor_slice(struct cursor *cursor, u64 size)
{
    const u8 *bytes = cursor_bytes(cursor, size);
    return (struct cursor){.start = bytes, .size = bytes ? size : 0, .failed = !bytes};
}

static inline void cursor_seek(struct cursor *cursor, u64 at)
{
    if (at > cursor->size)
        cursor->failed = true;
    else
        cursor->at = at;
}

static inline u8 cursor_u8(struct cursor *cursor)
{
    const u8 *bytes = cursor_bytes(cursor, 1);
    return bytes ? *bytes : 0;
}

static inline u16 cursor_u16(struct cursor *cursor)
{
    const u8 *bytes = cursor_bytes(cursor, 2);
    return bytes ? load_u16(bytes) : 0;
}

static inline u32 cursor_u32(struct cursor *cursor)
{
    const u8 *bytes = cursor_bytes(cursor, 4);
    return bytes ? load_u32(bytes) : 0;
}

static inline u64 cursor_u64(struct cursor *cursor)
{
    const u8 *bytes = cursor_bytes(cursor, 8);
    return bytes ? load_u64(bytes) : 0;
}

/* Moves past a NUL-terminated string and returns it, without a copy. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    size_t length = left ? strnlen((const char *)cursor->start + cursor->at, left) : 0;
    const u8 *text = cursor_bytes(cursor, length + 1);
    return text ? (const char *)text : "";
}
