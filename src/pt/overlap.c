#include "pt/overlap.h"

#include "pt/reader.h"

#include <string.h>

enum {
    MOST_PADDING = 7,           /* perf rounds a buffer's size up to 8 with zeros */
    MOST_LONG_COMPARISONS = 64, /* keeps the time linear where a loop repeats one segment many times */
};

static size_t next_psb(const u8 *bytes, size_t size, size_t from)
{
    return from + pt_find_psb(bytes + from, size - from);
}

bool pt_find_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size,
                     struct overlap *overlap)
{
    /* The old snapshot's tail, from its last whole PSB+ on, is what to look for in the new one. */
    size_t last = old_size, old_end = old_size;
    bool has_tsc = false;
    for (size_t at = 0; (at = next_psb(old_bytes, old_size, at)) < old_size; at += PT_PSB_SIZE) {
        struct pt_status status =
            pt_read_status(&(struct pt_reader){.bytes = old_bytes, .at = at + PT_PSB_SIZE, .size = old_size});
        if (status.end != PT_TRUNCATED) {
            last = at;
            has_tsc = status.tsc.type;
        }
    }
    if (last == old_size)
        return false;
    while (old_size - old_end < MOST_PADDING && !old_bytes[old_end - 1])
        old_end--;

    size_t tail = old_end - last, comparisons = 0;
    bool is_found = false;
    for (size_t at = 0; (at = next_psb(new_bytes, new_size, at)) + tail <= new_size; at += PT_PSB_SIZE) {
        if (memcmp(old_bytes + last, new_bytes + at, tail) != 0)
            continue;
        /* Without a TSC a loop can repeat a whole segment, so all that the two share must agree. */
        size_t before = has_tsc ? 0 : min_u64(last, at);
        if (memcmp(old_bytes + last - before, new_bytes + at - before, before) == 0) {
            *overlap = (struct overlap){old_end, at + tail};
            is_found = true;
        }
        if (has_tsc || ++comparisons == MOST_LONG_COMPARISONS)
            break;
    }
    return is_found;
}
