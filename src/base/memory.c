#include "base/memory.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { FIRST_CHUNK_SIZE = 512, LARGEST_CHUNK_SIZE = 256 << 10 };

struct arena_chunk {
    struct arena_chunk *next;
    u64 words[];
};

void mem_exhausted(void)
{
    fatal("out of memory");
}

void mem_check_errno(void)
{
    if (errno == ENOMEM)
        mem_exhausted();
}

void *mem_resize(void *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || !(memory = realloc(memory, bytes ? bytes : 1)))
        mem_exhausted();
    return memory;
}

void *mem_alloc(size_t count, size_t size)
{
    return mem_resize(NULL, count, size);
}

void *mem_zalloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        mem_exhausted();
    return memory;
}

void *mem_zalloc_table(size_t count, size_t size)
{
    enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };
    size_t bytes;
    void *memory;
    if (__builtin_mul_overflow(count, size, &bytes) ||
        posix_memalign(&memory, bytes < HUGE_PAGE ? CACHE_LINE : HUGE_PAGE, bytes) != 0)
        mem_exhausted();
    if (bytes >= HUGE_PAGE)
        madvise(memory, bytes, MADV_HUGEPAGE); /* only advice, which the kernel may not take */
    return memset(memory, 0, bytes);
}

char *mem_strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(mem_alloc(size, 1), text, size);
}

char *mem_vprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        mem_exhausted();
    return text;
}

char *mem_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    return text;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    /* So that the sums below cannot wrap. */
    if (size > SIZE_MAX / 2)
        mem_exhausted();
    size = size ? (size + 7) & ~(size_t)7 : 8;
    if (size > arena->room) {
        /* Chunks start small and double, because there can be many thousand arenas with little in each. */
        arena->chunk_size = min_u64(max_u64(arena->chunk_size * 2, FIRST_CHUNK_SIZE), LARGEST_CHUNK_SIZE);
        arena->room = max_u64(size, arena->chunk_size);
        struct arena_chunk *chunk = mem_zalloc(1, sizeof *chunk + arena->room);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->next = (u8 *)chunk->words;
    }
    void *memory = arena->next;
    arena->next += size;
    arena->room -= size;
    return memory;
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

char *arena_strndup(struct arena *arena, const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

void arena_free(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
