/*
 * An array of bytes of any length, whose start is in memory and whose rest is in scratch files. So a small
 * index touches no file, and a large one needs no more memory. Private to this folder. Threads may use it at
 * once, on different bytes.
 */
#pragma once

#include "base/pool.h"

/* How much is in memory: enough to sort an index of a million rows. */
enum { SCRATCH_MEMORY_SIZE = 8 << 20 };

/* Takes only address space until it is written to. */
struct scratch_array *scratch_array_open(const char *directory);
/* It must have been written without gaps: if the first file was never used, none is closed. Main thread. */
void scratch_array_close(struct scratch_array *array, struct pool *pool);

void scratch_array_write(struct scratch_array *array, u64 offset, const void *bytes, size_t size);
void scratch_array_read(struct scratch_array *array, u64 offset, void *bytes, size_t size);

/* These bytes themselves, to save a copy, or NULL unless they are all in memory. */
void *scratch_array_in_memory(struct scratch_array *array, u64 offset, size_t size);
