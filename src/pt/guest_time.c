#include "pt/guest_time.h"

#include "pt/reader.h"

/* The TSC and the crystal clock are not read in the same cycle, and their ratio need not be whole. */
enum { JITTER_TICKS = 512 };

static bool is_near(u64 a, u64 b)
{
    return a - b + JITTER_TICKS <= 2 * (u64)JITTER_TICKS;
}

void pt_merge_guest_clock(pt_guest_clocks *clocks, struct pt_guest_clock found)
{
    VEC_EACH (clock, clocks) {
        if (clock->vmcs != found.vmcs)
            continue;
        if (!clock->is_known)
            *clock = found;
        else if (found.is_known)
            clock->varies |= found.varies || !is_near(clock->offset, found.offset);
        return;
    }
    if (clocks->count <= MOST_VIRTUAL_CPUS)
        VEC_PUSH(clocks, found);
}

static bool is_in_guest(const struct pt_status *status)
{
    return status->end == PT_PSBEND && status->pip.type && status->pip.payload & 1;
}

bool pt_has_guest(const u8 *bytes, size_t size)
{
    struct pt_reader reader = {.bytes = bytes, .size = size};
    for (pt_skip_to_psb(&reader); reader.at < size; pt_skip_to_psb(&reader)) {
        reader.at += PT_PSB_SIZE;
        struct pt_status status = pt_read_status(&reader);
        if (is_in_guest(&status))
            return true;
    }
    return false;
}

static void set_time(struct pt_guest_survey *survey, u64 payload)
{
    pt_clock_tsc(&survey->clock, pt_extend_tsc(payload, survey->clock.now));
}

static void measure(const struct pt_guest_survey *survey, const struct pt_status *status,
                    pt_guest_clocks *clocks)
{
    u64 host_tsc = status->tma.type ? pt_clock_time_of_tma(&survey->clock, status->tma.payload) : 0;
    u64 offset = (u64)((i64)((status->tsc.payload - host_tsc) << 8) >> 8);
    /* perf inject --vm-time-correlation has been there if the offset is nil. */
    pt_merge_guest_clock(clocks,
                         (struct pt_guest_clock){.vmcs = survey->vmcs,
                                                 .is_known = host_tsc,
                                                 .offset = host_tsc && !is_near(offset, 0) ? offset : 0});
}

static void on_status(struct pt_guest_survey *survey, const struct pt_status *status, pt_guest_clocks *clocks)
{
    if (status->end != PT_PSBEND) {
        survey->clock.has_crystal = false;
        return;
    }
    survey->vmcs = status->vmcs.type ? status->vmcs.payload : survey->vmcs;
    survey->in_guest = status->pip.type ? status->pip.payload & 1 : survey->in_guest;
    if (is_in_guest(status) && status->tsc.type)
        measure(survey, status, clocks);
    /* Without a PIP there is no telling whose TSC it is, unless no guest is loaded. */
    if (status->tsc.type && status->tma.type && !survey->in_guest &&
        (status->pip.type || !status->vmcs.type)) {
        set_time(survey, status->tsc.payload);
        pt_clock_tma(&survey->clock, status->tma.payload);
    }
}

static void on_packet(struct pt_guest_survey *survey, struct pt_packet packet)
{
    switch (packet.type) {
    case PT_TSC:
        survey->ignores_tma = survey->in_guest;
        if (!survey->in_guest)
            set_time(survey, packet.payload);
        /* Time was restated because MTCs had stopped. */
        survey->clock.has_crystal = false;
        break;
    case PT_TMA:
        if (!survey->ignores_tma)
            pt_clock_tma(&survey->clock, packet.payload);
        break;
    case PT_MTC:
        pt_clock_mtc(&survey->clock, (u8)packet.payload);
        break;
    case PT_PIP:
        survey->in_guest = packet.payload & 1;
        break;
    case PT_VMCS:
        survey->vmcs = packet.payload;
        break;
    case PT_OVF:
    case PT_BAD:
        survey->clock.has_crystal = false;
        break;
    default:
        break;
    }
}

size_t pt_survey_guests(struct pt_guest_survey *survey, const u8 *bytes, size_t size, pt_guest_clocks *clocks)
{
    struct pt_reader reader = {
        .bytes = bytes, .size = size, .errata = survey->errata, .item_size = survey->item_size};
    for (;;) {
        size_t used = reader.at;
        survey->item_size = reader.item_size;
        struct pt_packet packet = pt_read(&reader);
        if (packet.type == PT_PSB) {
            struct pt_status status = pt_read_status(&reader);
            if (status.end == PT_TRUNCATED)
                return used;
            on_status(survey, &status, clocks);
        } else if (packet.type == PT_TRUNCATED) {
            return used;
        } else {
            on_packet(survey, packet);
        }
    }
}
