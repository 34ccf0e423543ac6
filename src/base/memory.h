/*
 * Allocation that never returns NULL, so that no caller has to check: running out is fatal. Also arenas, for
 * many small things that are freed together.
 */
#pragma once

#include "base/types.h"

#include <stdarg.h>
#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* All of these are released with free(). */
void *mem_alloc(size_t count, size_t size) NEVER_NULL;
void *mem_zalloc(size_t count, size_t size) NEVER_NULL;
/* The same for a table that is read at random: it is aligned to cache lines, and if large to huge pages. */
void *mem_zalloc_table(size_t count, size_t size) NEVER_NULL;
void *mem_resize(void *memory, size_t count, size_t size) NEVER_NULL;
char *mem_strdup(const char *text) NEVER_NULL;
char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *mem_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0) NEVER_NULL;

/* Ends the program with "out of memory". For when a library reports that an allocation of its own failed. */
_Noreturn void mem_exhausted(void);
/*
 * The same, but only if errno is ENOMEM. For a library that hides a failed allocation, or reports it like bad
 * input. Set errno to 0 before the library's call, unless that call is known to have failed.
 */
void mem_check_errno(void);

/* Memory that is handed out bit by bit and freed at once. Zero is an empty arena. Not thread-safe. */
struct arena {
    struct arena_chunk *chunks;
    u8 *next;
    size_t room, chunk_size;
};

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL;
void *arena_copy(struct arena *arena, const void *bytes, size_t size) NEVER_NULL;
char *arena_strdup(struct arena *arena, const char *text) NEVER_NULL;
/* Copies up to `most` bytes, stopping at a NUL, and terminates the copy. */
char *arena_strndup(struct arena *arena, const char *text, size_t most) NEVER_NULL;
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;
void arena_free(struct arena *arena);
