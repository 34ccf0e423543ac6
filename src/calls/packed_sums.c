#include "calls/packed_sums.h"

static ALWAYS_INLINE void fields_of(const struct frame_sums *sums, u32 index, u64 base_ns,
                                    u64 values[SUM_FIELD_COUNT])
{
    const struct frame_sum *sum = &sums->sums[index];
    values[SUM_FUNCTION_AND_KIND] = (u32)sums->keys[index];
    values[SUM_UP] = index - sum_key_parent(sums->keys[index]);
    values[SUM_CALLS] = sum->calls;
    values[SUM_ELAPSED] = sum->elapsed_ns;
    values[SUM_CHILDREN] = sum->children_ns;
    values[SUM_LONGEST] = sum->longest_ns;
    values[SUM_BRANCHES] = sum->tally.branches;
    values[SUM_INSTRUCTIONS] = sum->tally.instructions;
    values[SUM_CYCLES] = sum->tally.cycles;
    values[SUM_LAST_CALL] = max_u64(sum->last_call_ns, base_ns) - base_ns;
    values[SUM_LAST_ELAPSED] = sum->last_elapsed_ns;
}

struct packed_sums packed_sums_write(const struct frame_sums *sums, u64 base_ns, packing_buffer *buffer,
                                     struct spill *spill)
{
    u32 count = sums->tree_start; /* the last tree is empty */
    if (!count)
        return (struct packed_sums){0};
    u64 values[SUM_FIELD_COUNT], largest[SUM_FIELD_COUNT] = {0}, calls = 0;
    for (u32 index = 0; index < count; index++) {
        fields_of(sums, index, base_ns, values);
        calls += values[SUM_CALLS];
#pragma GCC unroll 16
        for (size_t field = 0; field < SUM_FIELD_COUNT; field++)
            largest[field] |= values[field];
    }
    struct packed_records records = packed_records_for(largest, SUM_FIELD_COUNT);
    size_t size = (size_t)count * records.size;
    VEC_RESERVE(buffer, size + PACKED_SLACK);
    u8 *bytes = buffer->items;
    for (u32 index = 0; index < count; index++, bytes += records.size) {
        fields_of(sums, index, base_ns, values);
        pack_record(&records, values, SUM_FIELD_COUNT, bytes);
    }
    records.offset = spill_append(spill, buffer->items, size);
    return (struct packed_sums){records, base_ns, calls / 2 >= count};
}
