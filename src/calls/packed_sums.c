#include "calls/packed_sums.h"

static ALWAYS_INLINE void fields_of(const struct frame_sums *sums, u32 index, u64 base_ns,
                                    u64 values[SUM_FIELD_COUNT])
{
    const struct frame_sum *sum = &sums->sums[index];
    values[SUM_FUNCTION_AND_KIND] = (u32)sums->keys[index];
    values[SUM_UP] =
        2 * (u64)(index - sum_key_parent(sums->keys[index])) + ((sum->elapsed_ns | sum->tally.cycles) != 0);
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

/* Gives all but the `size`, and the records' `offset`. */
static struct packed_sums layout_for(const struct frame_sums *sums, u64 base_ns)
{
    u64 values[SUM_FIELD_COUNT], largest[SUM_FIELD_COUNT] = {0}, calls = 0;
    for (u32 index = 0; index < sums->end; index++) {
        fields_of(sums, index, base_ns, values);
        calls += values[SUM_CALLS];
#pragma GCC unroll 16
        for (size_t field = 0; field < SUM_FIELD_COUNT; field++)
            largest[field] |= values[field];
    }
    return (struct packed_sums){.records = packed_records_for(largest, SUM_FIELD_COUNT),
                                .base_ns = base_ns,
                                .has_repeats = calls / 2 >= sums->end};
}

struct packed_sums packed_sums_write(const struct frame_sums *sums, struct paired_piece *piece,
                                     packing_buffer *buffer, struct spill *spill)
{
    if (!sums->tree_start) /* the last tree is empty */
        return (struct packed_sums){0};
    struct packed_sums packed = layout_for(sums, piece->runs.items->time_ns);
    const struct packed_records records = packed.records;
    if ((u64)sums->end * records.size > UINT32_MAX)
        mem_exhausted();
    VEC_RESERVE(buffer, (size_t)sums->end * records.size + PACKED_SLACK);
    u8 *bytes = buffer->items;
    VEC_EACH (step, &piece->steps) {
        if (step->kind != STEP_SUMS)
            continue;
        u32 index = step->paired.first, end = index + step->paired.count;
        step->paired.first = (u32)(bytes - buffer->items);
        for (u64 values[SUM_FIELD_COUNT]; index < end; index++) {
            fields_of(sums, index, packed.base_ns, values);
            pack_record(&records, values, SUM_FIELD_COUNT, bytes);
            bytes += packed_sum_size(&records, values[SUM_UP] & 1);
        }
    }
    packed.size = (u32)(bytes - buffer->items);
    packed.records.offset = spill_append(spill, buffer->items, packed.size);
    return packed;
}
