/* Allocation that never returns NULL (running out is fatal), and arenas for things that die together. */
#pragma once

#include "base/types.h"

#include <stdarg.h>
#include <stdlib.h>

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* All of these are released with free(). */
void *mem_alloc(size_t count, size_t size) NEVER_NULL;
void *mem_zalloc(size_t count, size_t size) NEVER_NULL;
void *mem_resize(void *memory, size_t count, size_t size) NEVER_NULL;
char *mem_strdup(const char *text) NEVER_NULL;
char *mem_printf(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *mem_vprintf(const char *format, va_list arguments) PRINTF_LIKE(1, 0) NEVER_NULL;

/* For a library that reports a failed allocation of its own. */
_Noreturn void mem_exhausted(void);
/* For one that hides it, or reports it like any other failure: malloc() has left ENOMEM in errno. */
void mem_check_errno(void);

/* Zero is an empty arena. Not thread-safe. */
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
