/*
 * Working out the TSC offsets of guests, in a pass over the packets alone. A TSC packet in a guest includes
 * the offset, but the TMA after it and the MTCs before it do not: they tell what the host's TSC was, and the
 * difference is the offset. Only a PSB+ that says that it is in a guest is trusted for this.
 */
#pragma once

#include "pt/settings.h"

/* Adds what one stream tells. It costs little if no guest ran. */
void pt_find_guest_clocks(const struct pt_settings *settings, const struct extent *extents, size_t count,
                          guest_clock_list *clocks);

/* ---- The same for bytes in memory ---- */

/* Whether any PSB+ was written in a guest. It reads only those, so it is far cheaper than a scan. */
bool pt_has_guest(const u8 *bytes, size_t size);

/* Zero but for `clock.settings` and `errata` at the start of a trace, and after a gap. */
struct pt_guest_scan {
    struct pt_clock clock; /* the host's */
    u32 errata;
    u8 item_size;
    bool in_guest, ignores_tma;
    u64 vmcs;
};

/* Adds to `clocks`. Returns how many bytes it used: not those of a last packet or PSB+ that is truncated. */
size_t pt_scan_for_guests(struct pt_guest_scan *scan, const u8 *bytes, size_t size, guest_clock_list *clocks);
