/* A scratch file without a name, for what is too big to keep in memory. Thread-safe; failure is fatal. */
#pragma once

#include "base/types.h"

struct spill *spill_open(const char *directory);
void spill_close(struct spill *spill);

/* Both return the offset of the new bytes. */
u64 spill_append(struct spill *spill, const void *bytes, size_t size);
u64 spill_reserve(struct spill *spill, u64 size);

void spill_write(struct spill *spill, u64 offset, const void *bytes, size_t size);
void spill_read(struct spill *spill, u64 offset, void *bytes, size_t size);
int spill_descriptor(const struct spill *spill);
