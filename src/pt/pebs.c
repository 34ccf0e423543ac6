#include "pt/pebs.h"

#include <string.h>

enum { NOT_KEPT = -1 };
enum { BASIC_IP, BASIC_COUNTERS };
enum { MEMORY_ADDRESS, MEMORY_SOURCE, MEMORY_LATENCY, MEMORY_TRANSACTION };

static int group_of(u64 type)
{
    enum { GENERAL_REGISTERS = 1, BASIC = 4, MEMORY = 5, FIRST_LBR = 8 };
    if (type >= FIRST_LBR && type < FIRST_LBR + PEBS_GROUP_COUNT - PEBS_LBR)
        return PEBS_LBR + (int)(type - FIRST_LBR);
    return type == GENERAL_REGISTERS ? PEBS_REGISTERS
           : type == BASIC           ? PEBS_BASIC
           : type == MEMORY          ? PEBS_MEMORY
                                     : NOT_KEPT;
}

void pebs_begin_group(struct pt_pebs *pebs, u64 type)
{
    if (!pebs->has_sample)
        memset(pebs->present, 0, sizeof pebs->present);
    pebs->has_sample = true;
    pebs->group = group_of(type);
}

void pebs_add_item(struct pt_pebs *pebs, unsigned number, u64 value)
{
    if (pebs->group == NOT_KEPT)
        return;
    pebs->present[pebs->group] |= 1U << number;
    pebs->items[pebs->group][number] = value;
}

static bool has_item(const struct pt_pebs *pebs, int group, unsigned item)
{
    return pebs->present[group] >> item & 1;
}

static u64 item_or(const struct pt_pebs *pebs, int group, unsigned item, u64 otherwise)
{
    return has_item(pebs, group, item) ? pebs->items[group][item] : otherwise;
}

struct pebs_sample pebs_sample(const struct pt_pebs *pebs, u64 ip)
{
    /* From Golden Cove on, the load's latency is in the upper half, and the instruction's in the lower. */
    u64 latency = item_or(pebs, PEBS_MEMORY, MEMORY_LATENCY, 0);
    return (struct pebs_sample){
        .ip = item_or(pebs, PEBS_BASIC, BASIC_IP, ip),
        .data_address = item_or(pebs, PEBS_MEMORY, MEMORY_ADDRESS, 0),
        .counters = item_or(pebs, PEBS_BASIC, BASIC_COUNTERS, 1),
        .extra = {.weight = latency >> 32 ? (u16)(latency >> 32) : latency,
                  .transaction = item_or(pebs, PEBS_MEMORY, MEMORY_TRANSACTION, 0) >> 32 & 0xff}};
}

static void add_registers(const struct pt_pebs *pebs, struct trace_output *output)
{
    /* For each of perf's register numbers, the item that holds it. None holds the segment registers. */
    static const int item_of[] = {2,  5,  3,  4,  8,  9,  7,  6,  1,  0,  -1, -1,
                                  -1, -1, -1, -1, 10, 11, 12, 13, 14, 15, 16, 17};
    for (size_t number = 0; number < COUNT_OF(item_of); number++)
        if (item_of[number] >= 0 && has_item(pebs, PEBS_REGISTERS, (unsigned)item_of[number]))
            output_add_detail(
                output,
                (struct detail){.kind = DETAIL_REGISTER_VALUE,
                                .register_value = {.number = number,
                                                   .value = pebs->items[PEBS_REGISTERS][item_of[number]]}});
}

static void add_last_branches(const struct pt_pebs *pebs, struct trace_output *output)
{
    enum { FROM, TO, INFORMATION, ITEMS_OF_BRANCH, ALL_PRESENT = (1 << ITEMS_OF_BRANCH) - 1 };
    u64 position = 0;
    for (int group = PEBS_LBR; group < PEBS_GROUP_COUNT; group++) {
        for (unsigned item = 0; item + ITEMS_OF_BRANCH <= PEBS_ITEMS; item += ITEMS_OF_BRANCH) {
            const u64 *branch = &pebs->items[group][item];
            if ((pebs->present[group] >> item & ALL_PRESENT) == ALL_PRESENT)
                output_add_detail(
                    output, (struct detail){.kind = DETAIL_LAST_BRANCH,
                                            .last_branch = {.position = position++,
                                                            .from_ip = branch[FROM],
                                                            .to_ip = branch[TO],
                                                            .is_mispredicted = branch[INFORMATION] >> 63,
                                                            .cycles = (u16)branch[INFORMATION]}});
        }
    }
}

void pebs_add_details(const struct pt_pebs *pebs, struct trace_output *output)
{
    add_registers(pebs, output);
    add_last_branches(pebs, output);
}
