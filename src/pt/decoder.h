/*
 * The Intel PT decoder: bytes and a host in, samples out. It is driven by packets and never walks further
 * than the last one proves, and it takes back what it walked when the trace then contradicts the code.
 */
#pragma once

#include "base/vec.h"
#include "pt/clock.h"
#include "trace/locator.h"
#include "trace/output.h"

struct pt_guest_offset {
    u64 vmcs; /* 0 stands for all others */
    u64 offset;
};

enum pt_detail {
    PT_WALK_CODE,
    PT_ADDRESSES_ONLY, /* of TIP and FUP packets */
    PT_PSB_ONLY,       /* the address in each PSB+ */
    PT_EVENTS_ONLY,    /* for a trace without branches */
};

/* The same for all pieces of a recording. Zero is a timeless trace with compressed returns. */
struct pt_settings {
    struct pt_clock_settings clock;
    u64 (*to_ns)(const void *context, u64 tsc); /* NULL for a timeless trace */
    const void *clock_context;
    VEC(struct pt_guest_offset) guest_offsets;
    u32 errata;
    enum pt_detail detail;
    bool no_return_compression;
    bool has_event_trace;
};

/* Enough for the 64 bits of an emulated PTWRITE, each in a packet of its own with timing packets between. */
enum { PT_PREVIEW_SIZE = 512 };

struct pt_piece {
    /* If another piece follows without a gap, the bytes go on past `size`, through that one's PSB+. */
    const u8 *bytes;
    size_t size, readable;
    size_t preview;           /* more bytes of that piece, up to PT_PREVIEW_SIZE */
    bool follows_another;     /* which has then dealt with the events of the first PSB+ */
    u64 reference_tsc;        /* near the true time, to supply the top byte of a TSC */
    u64 floor_ns, ceiling_ns; /* all its times lie between these; a ceiling of 0 is none */
};

/* What one thread remembers from piece to piece, for speed alone. */
struct pt_scratch *pt_scratch_new(void);
void pt_scratch_free(struct pt_scratch *scratch);

/* Adds to `output`, which has at least one run afterwards. */
void pt_decode(const struct pt_settings *settings, const struct pt_piece *piece, struct graph *graph,
               struct pt_scratch *scratch, struct trace_host *host, struct trace_output *output);

/* The TSC offset of the guest that a VMCS runs. */
bool pt_guest_offset(const struct pt_settings *settings, u64 vmcs, u64 *offset);
