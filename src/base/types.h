/* The integer names and small macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;

#define NS_PER_SECOND INT64_C(1000000000)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

static inline u64 min_u64(u64 a, u64 b)
{
    return a < b ? a : b;
}

static inline u64 max_u64(u64 a, u64 b)
{
    return a > b ? a : b;
}

/* start + size, but UINT64_MAX where damaged input would make that wrap. */
static inline u64 range_end(u64 start, u64 size)
{
    return start + min_u64(size, UINT64_MAX - start);
}

/* For qsort: negative, zero or positive. */
static inline int compare_u64(u64 a, u64 b)
{
    return (a > b) - (a < b);
}

static inline int compare_u64_at(const void *a, const void *b)
{
    return compare_u64(*(const u64 *)a, *(const u64 *)b);
}

/* On x86-64 the kernel has the upper half of the address space. */
static inline bool is_kernel_address(u64 address)
{
    return address >> 63;
}
