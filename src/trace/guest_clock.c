#include "trace/guest_clock.h"

bool guest_offset_find(const guest_offset_list *offsets, u64 vmcs, u64 *offset)
{
    const struct guest_offset *found = NULL;
    VEC_EACH (entry, offsets)
        if (entry->vmcs == vmcs || (!entry->vmcs && !found))
            found = entry;
    *offset = found ? found->offset : 0;
    return found;
}

bool guest_offsets_agree(u64 a, u64 b)
{
    /* The TSC and the crystal clock are not read in the same cycle, and their ratio need not be whole. */
    enum { JITTER_TICKS = 512 };
    return a - b + JITTER_TICKS <= 2 * (u64)JITTER_TICKS;
}

void guest_clock_add(guest_clock_list *clocks, struct guest_clock found)
{
    VEC_EACH (clock, clocks) {
        if (clock->vmcs != found.vmcs)
            continue;
        if (!clock->is_known)
            *clock = found;
        else if (found.is_known)
            clock->varies |= found.varies || !guest_offsets_agree(clock->offset, found.offset);
        return;
    }
    if (clocks->count <= MOST_VIRTUAL_CPUS)
        VEC_PUSH(clocks, found);
}
