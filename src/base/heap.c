#include "base/heap.h"

void heap_push(heap *entries, struct heap_entry entry)
{
    VEC_RESERVE(entries, 1);
    size_t at = entries->count++;
    for (; at && heap_entry_less(entry, entries->items[(at - 1) / 2]); at = (at - 1) / 2)
        entries->items[at] = entries->items[(at - 1) / 2];
    entries->items[at] = entry;
}

void heap_replace(heap *entries, struct heap_entry entry)
{
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < entries->count; at = child) {
        child +=
            child + 1 < entries->count && heap_entry_less(entries->items[child + 1], entries->items[child]);
        if (!heap_entry_less(entries->items[child], entry))
            break;
        entries->items[at] = entries->items[child];
    }
    entries->items[at] = entry;
}

void heap_pop(heap *entries)
{
    heap_replace(entries, entries->items[--entries->count]);
}
