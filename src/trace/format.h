/*
 * All that the rest of the program knows about a trace format, as a table of operations. A format's folder
 * fills in one `struct trace_format`, and plan/formats.c lists it.
 *
 * A decoder gets one piece of a stream at a time, on any thread, and nothing from the piece before but a few
 * of its bytes. So a format must say where decoding can begin afresh: at any of its records, if they have one
 * size, or else at its sync points, where the trace restates all that a decoder needs (PT's PSB+).
 */
#pragma once

#include "perfdata/aux.h"
#include "timeline/first_runs.h"
#include "trace/guest_clock.h"
#include "trace/locator.h"
#include "trace/output.h"

#include <stdio.h>

/* How much a decoder makes of its trace. */
enum trace_depth {
    DEPTH_EVERY_BRANCH, /* by walking the code */
    DEPTH_ADDRESSES,    /* only those that packets give */
    DEPTH_SYNC_POINTS,  /* only the address in each */
    DEPTH_EVENTS,       /* for a trace without branches */
};

/* What holds for all pieces of a recording. It outlives the settings that are made from it. */
struct decoder_options {
    const struct recording *recording;
    enum trace_depth depth;
    const guest_offset_list *guest_offsets; /* filled in after find_guest_clocks() */
};

/* Bytes of a stream that lie together in the file, less any that an earlier snapshot had too. */
struct extent {
    const u8 *bytes;
    size_t size;
    const struct aux_extent *recorded; /* all of it, with what the records say about it */
    enum problem_kind gap_before;      /* PROBLEM_NONE if it goes straight on from the extent before */
};

/* The old snapshot up to `old_end`, then the new one from `new_start`, make an unbroken trace. */
struct overlap {
    size_t old_end, new_start;
};

struct sync_point {
    size_t size;
    u64 tsc; /* the host's; 0 unless the sync point alone tells it for sure */
};

/* One piece, as a decoder gets it. */
struct piece_bytes {
    const u8 *bytes;
    size_t size;
    /* If another piece follows without a gap, `bytes` go on past `size`. */
    size_t readable; /* counted from the start, through the first sync point or record of that piece */
    size_t preview;  /* how many bytes there are past `readable`, up to the format's `preview_size` */
    const u8 *earlier_bytes; /* those that lead up to the piece, up to the format's `earlier_size` */
    size_t earlier_size;
    bool follows_another;       /* without a gap; that piece has made any events of the first sync point */
    u64 reference_tsc;          /* near the true time, to supply the bits that timestamps lack */
    u64 earliest_ns, latest_ns; /* the decoder keeps its times between these; a latest of 0 is none */
};

/* What a decoder works with. */
struct decoder_tools {
    struct graph *graph;
    struct locator *locator;
    struct trace_output *output;
    void *cache; /* from new_cache(); one thread keeps it from piece to piece */
};

/* Enough bytes for any packet or record. */
enum { LONGEST_PACKET = 24 };

/* What `print` carries from line to line. It is zero at the start of a stream, and after a gap. */
struct print_state {
    u64 last_ip;
    u8 item_size;
};

struct trace_format {
    /* ---- The recording ---- */

    bool (*has_clock)(const struct recording *recording);
    /* The depth at which it will decode, given the one that the user asked for. */
    enum trace_depth (*depth_for)(const struct recording *recording, enum trace_depth asked);
    /* Optional: makes the `settings` that other operations get, for the caller to free(). */
    void *(*make_settings)(const struct decoder_options *options);

    /* ---- Planning ---- */

    /* Compares two snapshots of one buffer. False if a gap lies between them. */
    bool (*find_overlap)(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size,
                         struct overlap *overlap);
    /* Optional: adds what one whole stream tells about the clocks of guests. */
    void (*find_guest_clocks)(const void *settings, const struct extent *extents, size_t count,
                              guest_clock_list *clocks);
    /* Optional, and needs `make_settings`: notes the addresses that an extent gives, and when. */
    void (*scan_addresses)(const void *settings, const struct aux_extent *extent, struct first_runs *runs);

    /* If this is 0, the format has sync points, and the next five members. */
    size_t record_size;
    const char *sync_point_name;  /* for `pt2db dump` */
    const char *lacks_sync_point; /* the cause of the hole where a piece has to end without one */
    /* The offset of the first sync point, or `size`. */
    size_t (*find_sync_point)(const u8 *bytes, size_t size);
    /* Reads the one at `bytes`. False if no piece can begin there. */
    bool (*read_sync_point)(const void *settings, const u8 *bytes, size_t size, u64 reference_tsc,
                            struct sync_point *point);
    /* The host's TSC by the first timestamp in bytes that need not begin at a sync point; or 0. */
    u64 (*first_tsc)(const void *settings, const u8 *bytes, size_t size, u64 reference_tsc);

    /* ---- Decoding ---- */

    size_t earlier_size, preview_size;
    /* Optional. A cache serves one graph. */
    void *(*new_cache)(void);
    void (*free_cache)(void *cache);
    /*
     * Adds to the output. It begins by calling the locator's arrive() with OCCASION_RESUME, which sets the
     * owner, and then output_begin_run(), so there is always a run. Damage becomes holes, so it cannot fail.
     */
    void (*decode)(const void *settings, const struct piece_bytes *piece, const struct decoder_tools *tools);

    /*
     * For `pt2db dump`: prints the packet or record at `bytes`, and returns its size. There are fewer than
     * LONGEST_PACKET bytes only before a gap. Those past `in_extent` lie elsewhere in the file.
     */
    size_t (*print)(FILE *out, const u8 *bytes, size_t size, size_t in_extent, struct print_state *state);
};
