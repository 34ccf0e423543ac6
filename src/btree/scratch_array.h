/*
 * An array of bytes without bound, whose start is in memory and whose rest is in scratch files. Private to
 * this folder. Threads may use it at once, on different parts.
 */
#pragma once

#include "base/pool.h"

enum { SCRATCH_MEMORY_SIZE = 8 << 20 };

/* Costs nothing until it is written to. */
struct scratch_array *scratch_array_open(const char *directory);
/* It must have been written without gaps. Main thread. */
void scratch_array_close(struct scratch_array *array, struct pool *pool);

void scratch_array_write(struct scratch_array *array, u64 offset, const void *bytes, size_t size);
void scratch_array_read(struct scratch_array *array, u64 offset, void *bytes, size_t size);

/* These bytes themselves, to save a copy, or NULL unless they are all in memory. */
void *scratch_array_in_memory(struct scratch_array *array, u64 offset, size_t size);
