/*
 * A scratch file, for what is too big to keep in memory. It has no name, so it is gone however the program
 * ends. Threads may use it at once, on different bytes. Any failure is fatal.
 */
#pragma once

#include "base/types.h"

struct spill *spill_open(const char *directory);
void spill_close(struct spill *spill);

/* Both make the file longer, and return the offset of the new bytes. Reserved bytes are for spill_write(). */
u64 spill_append(struct spill *spill, const void *bytes, size_t size);
u64 spill_reserve(struct spill *spill, u64 size);

void spill_write(struct spill *spill, u64 offset, const void *bytes, size_t size);
void spill_read(struct spill *spill, u64 offset, void *bytes, size_t size);
/* For mapping the file. It stays the spill's own. */
int spill_descriptor(const struct spill *spill);
