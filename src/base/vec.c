#include "base/vec.h"

void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = max_u64(max_u64(wanted, *capacity * 2), 4);
    return mem_resize(items, *capacity, item_size);
}
