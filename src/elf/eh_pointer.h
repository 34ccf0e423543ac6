/*
 * Reads numbers and pointers as .eh_frame, its header and LSDAs encode them. A bad encoding fails the cursor,
 * as a read past the end does, so a caller need check only once, after its last read.
 */
#pragma once

#include "base/cursor.h"

struct eh_reader {
    struct cursor cursor;
    u64 address;   /* of the cursor's first byte */
    unsigned bits; /* of a pointer */
};

u64 eh_read_uleb(struct eh_reader *reader);

/* `encoding` is a DW_EH_PE value. 0 if it says that the pointer is left out, or if the pointer is null. */
u64 eh_read_pointer(struct eh_reader *reader, u8 encoding);

/* As eh_read_pointer(), but ignores what the value is relative to. */
u64 eh_read_number(struct eh_reader *reader, u8 encoding);

/* Skips `size` bytes and returns a reader for them alone. */
struct eh_reader eh_read_slice(struct eh_reader *reader, u64 size);
