#include "pt/guest_scan.h"

#include "base/file.h"
#include "pt/reader.h"

#include <string.h>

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

static void set_time(struct pt_guest_scan *scan, u64 payload)
{
    pt_clock_tsc(&scan->clock, pt_extend_tsc(payload, scan->clock.now));
}

static void measure(const struct pt_guest_scan *scan, const struct pt_status *status,
                    guest_clock_list *clocks)
{
    u64 host_tsc = status->tma.type ? pt_clock_time_of_tma(&scan->clock, status->tma.payload) : 0;
    u64 offset = (u64)((i64)((status->tsc.payload - host_tsc) << 8) >> 8);
    /* perf inject --vm-time-correlation has been there if the offset is nil. */
    guest_clock_add(clocks,
                    (struct guest_clock){.vmcs = scan->vmcs,
                                         .is_known = host_tsc,
                                         .offset = host_tsc && !guest_offsets_agree(offset, 0) ? offset : 0});
}

static void on_status(struct pt_guest_scan *scan, const struct pt_status *status, guest_clock_list *clocks)
{
    if (status->end != PT_PSBEND) {
        scan->clock.has_crystal = false;
        return;
    }
    scan->vmcs = status->vmcs.type ? status->vmcs.payload : scan->vmcs;
    scan->in_guest = status->pip.type ? status->pip.payload & 1 : scan->in_guest;
    if (is_in_guest(status) && status->tsc.type)
        measure(scan, status, clocks);
    /* Without a PIP there is no telling whose TSC it is, unless no guest is loaded. */
    if (status->tsc.type && status->tma.type && !scan->in_guest && (status->pip.type || !status->vmcs.type)) {
        set_time(scan, status->tsc.payload);
        pt_clock_tma(&scan->clock, status->tma.payload);
    }
}

static void on_packet(struct pt_guest_scan *scan, struct pt_packet packet)
{
    switch (packet.type) {
    case PT_TSC:
        scan->ignores_tma = scan->in_guest;
        if (!scan->in_guest)
            set_time(scan, packet.payload);
        /* Time was restated because MTCs had stopped. */
        scan->clock.has_crystal = false;
        break;
    case PT_TMA:
        if (!scan->ignores_tma)
            pt_clock_tma(&scan->clock, packet.payload);
        break;
    case PT_MTC:
        pt_clock_mtc(&scan->clock, (u8)packet.payload);
        break;
    case PT_PIP:
        scan->in_guest = packet.payload & 1;
        break;
    case PT_VMCS:
        scan->vmcs = packet.payload;
        break;
    case PT_OVF:
    case PT_BAD:
        scan->clock.has_crystal = false;
        break;
    default:
        break;
    }
}

size_t pt_scan_for_guests(struct pt_guest_scan *scan, const u8 *bytes, size_t size, guest_clock_list *clocks)
{
    struct pt_reader reader = {
        .bytes = bytes, .size = size, .errata = scan->errata, .item_size = scan->item_size};
    for (;;) {
        size_t used = reader.at;
        scan->item_size = reader.item_size;
        struct pt_packet packet = pt_read(&reader);
        if (packet.type == PT_PSB) {
            struct pt_status status = pt_read_status(&reader);
            if (status.end == PT_TRUNCATED)
                return used;
            on_status(scan, &status, clocks);
        } else if (packet.type == PT_TRUNCATED) {
            return used;
        } else {
            on_packet(scan, packet);
        }
    }
}

/* ---- A whole stream ---- */

static bool stream_has_guest(const struct extent *extents, size_t count)
{
    for (const struct extent *extent = extents; extent < extents + count; extent++) {
        bool is_found = pt_has_guest(extent->bytes, extent->size);
        file_release(extent->bytes, extent->size);
        if (is_found)
            return true;
    }
    return false;
}

/* The bytes pass through a buffer, since a packet may begin in one extent and end in the next. */
void pt_find_guest_clocks(const struct pt_settings *settings, const struct extent *extents, size_t count,
                          guest_clock_list *clocks)
{
    enum { BUFFER_SIZE = 256 << 10 };
    if (!stream_has_guest(extents, count))
        return;
    const struct pt_guest_scan fresh = {.clock.settings = settings->clock, .errata = settings->errata};
    struct pt_guest_scan scan = fresh;
    u8 *buffer = mem_alloc(BUFFER_SIZE, 1);
    size_t held = 0;
    for (const struct extent *extent = extents; extent < extents + count; extent++) {
        if (extent->gap_before) {
            scan = fresh;
            held = 0;
        }
        for (size_t at = 0, size; at < extent->size; at += size) {
            size = min_u64(extent->size - at, BUFFER_SIZE - held);
            memcpy(buffer + held, extent->bytes + at, size);
            held += size;
            size_t used = pt_scan_for_guests(&scan, buffer, held, clocks);
            held = held - used > BUFFER_SIZE / 2 ? 0 : held - used; /* so long a PSB+ is damage */
            memmove(buffer, buffer + used, held);
        }
        file_release(extent->bytes, extent->size);
    }
    free(buffer);
}
