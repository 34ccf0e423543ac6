/*
 * Growable arrays of any type. Zero is an empty one. Growing moves the items, so a pointer to one is valid
 * only until the next addition. The macros evaluate `vec` more than once.
 */
#pragma once

#include "base/memory.h"

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* For VEC_RESERVE() alone. */
void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) NEVER_NULL;

/* Makes room for `more` items past the count. Even for none, `items` is then not NULL. */
#define VEC_RESERVE(vec, more)                                                                   \
    ((vec)->capacity - (vec)->count < (more) || !(vec)->items                                    \
         ? (void)((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (more), \
                                          sizeof(__typeof__(*(vec)->items))))                    \
         : (void)0)

/* The item's expression must not read the vector, which may already have moved or counted it. */
#define VEC_PUSH(vec, ...) (VEC_RESERVE(vec, 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

#define VEC_LAST(vec) (&(vec)->items[(vec)->count - 1])

/* `item` is a pointer to each item in turn. */
#define VEC_EACH(item, vec)                                                                                \
    for (__typeof__((vec)->items + 0) item = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; \
         (item)++)

#define VEC_SORT(vec, compare)                                                                        \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) \
                      : (void)0)

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))
