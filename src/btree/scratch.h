/*
 * A scratch array: bytes without bound, whose start is in memory and whose rest is in scratch files. So a
 * small index touches no file, and a large one needs no more memory. Private to this folder. Threads may use
 * it at once, on different bytes.
 */
#pragma once

#include "base/pool.h"

/* How much is in memory: enough to sort an index of a million rows. */
enum { SCRATCH_MEMORY_SIZE = 8 << 20 };

/* Takes only address space until it is written to. */
struct scratch *scratch_open(const char *directory);
/* It must have been written without gaps: if the first file was never used, none is closed. Main thread. */
void scratch_close(struct scratch *scratch, struct pool *pool);

void scratch_write(struct scratch *scratch, u64 offset, const void *bytes, size_t size);
void scratch_read(struct scratch *scratch, u64 offset, void *bytes, size_t size);

/* These bytes themselves, to save a copy, or NULL unless they are all in memory. */
void *scratch_in_memory(struct scratch *scratch, u64 offset, size_t size);
