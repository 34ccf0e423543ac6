/*
 * The PT decoder's state while it decodes one piece: a struct for each concern. These files work on it, and
 * each uses only those below it:
 *
 *   decoder.c         the loop over packets
 *   sprint.c          the hot path: the commonest packets, by a table of what each did before
 *   psb.c             PSB+, which restates everything
 *   flow_packets.c    TNT, TIP, FUP and OVF: what each means where it stands
 *   event_packets.c   PTW, power, transactions, Event Trace and PEBS
 *   walk.c            follows the code as far as a packet proves
 *   status_packets.c  time and modes, which do not depend on where execution is
 *   holes.c           losing the place, and finding it again
 *   own_calls.c       returns in a program, after the kernel could not be followed
 *   emulated.c        perf's stand-in for PTWRITE
 *   events.c          samples that are not branches
 *   runs.c            keeps the locator informed, and begins runs
 */
#pragma once

#include "pt/cache.h"
#include "pt/own_calls.h"
#include "pt/pebs.h"
#include "pt/return_stack.h"
#include "pt/timing.h"

enum pt_tracing {
    TRACING_OFF,
    TRACING_LOST,     /* it may be on, but the place is unknown */
    TRACING_FOLLOWED, /* it is on, and the place is known */
};

/* Where execution is. While it is followed, the instruction at `ip`, in `block`, is the next to run. */
struct pt_place {
    enum pt_tracing tracing;
    const struct block *block;
    u64 ip;
    bool has_moved;    /* else only a FUP says that tracing is on, and by an erratum that may be false */
    bool left_by_call; /* tracing is off since a call, whose return address is on the return stack */
};

/* Most packets give only the low bytes of an address; the rest is that of the address before. */
struct pt_last_ip {
    u64 ip;
    bool is_known;
};

/* A MODE.Exec packet announces the `next` ones, and the following TIP or FUP puts them into force. */
struct pt_modes {
    unsigned bits, next_bits; /* 0 if unknown */
    u32 state;                /* STATE_* */
    bool next_interrupts_off;
};

/* A FUP gives just an address. What happened there depends on the packets before it. */
enum fup_meaning {
    FUP_INTERRUPT,   /* if nothing else has been announced */
    FUP_MODE_CHANGE, /* unless a TIP comes first */
    FUP_PLACE,       /* of waiting events, or after an overflow */
    FUP_PTWRITE,     /* likewise, and the instruction there has run */
    FUP_ABORT,
};

struct pt_fup {
    enum fup_meaning next;
    u32 async_type; /* enum branch_flag; not 0 between the FUP of an interrupt or abort and its TIP */
};

/* What decides when the next sample needs a new run. */
struct pt_runs {
    bool is_stale;  /* the time, owner or state may have changed since the last run began */
    u64 cycles;     /* since then */
    u64 generation; /* the locator's, when the decoder last heard from it */
};

enum { MOST_WAITING_EVENTS = 8 }; /* more than the processor puts before one FUP */

/* Most events wait for a FUP to give them their address. */
struct pt_events {
    struct waiting_event {
        u32 event;
        struct detail detail;
    } waiting[MOST_WAITING_EVENTS];
    size_t waiting_count;
    u64 event_data[3]; /* from EVD packets, by their type, for the next CFE */
    unsigned last_cbr; /* PSB+ repeats it, and only a change is an event */
    struct pt_pebs pebs;
};

struct emulated_ptwrite {
    u64 ip, payload;
    unsigned bits_left; /* 0 if none is under way */
};

/* How things stood after the last PSB+, to go back to if the bytes since turn out to be damaged. */
struct checkpoint {
    size_t search_from; /* for the next PSB, whose first bytes a false packet may have swallowed */
    size_t samples, runs;
    u64 exact_ns, vmcs;
    u32 state;
    unsigned last_cbr;
    bool in_guest;
};

/* Wrong code can fit a TIP by chance, but hardly this many in a row. */
enum { TIPS_IN_DOUBT = 4 };

/* What it takes to drop false samples when the trace contradicts the code, and to go on after a hole. */
struct pt_recovery {
    /* A ring of the sample counts at the last TIPs. The samples before the oldest are sure. */
    size_t sure_samples[TIPS_IN_DOUBT], tip_count;
    size_t sure_runs;
    struct checkpoint checkpoint;
    struct hole last_hole; /* the kind is PROBLEM_NONE if there was none since the PSB */
    bool defers_tips;      /* since the PSB, a TIP has come after TNT bits of later branches */
    bool follows_tnt;      /* only TIPs have come since a TNT that could not be followed */
    u64 doubted_until_ns;  /* the time up to which a note has said that the thread is in doubt */
};

/* `samples` came before its branch. */
static inline void recovery_note_tip(struct pt_recovery *recovery, size_t samples)
{
    recovery->sure_samples[recovery->tip_count++ % TIPS_IN_DOUBT] = samples;
}

struct pt_decoder {
    const struct pt_settings *settings;
    const struct piece_bytes *piece;
    struct graph *graph;
    struct locator *locator;
    struct trace_output *output;
    struct pt_cache *cache;

    struct pt_reader reader;
    struct pt_place place;
    struct pt_last_ip last_ip;
    struct pt_fup fup;
    struct pt_runs runs;
    struct pt_modes modes;
    struct pt_machine machine;
    struct emulated_ptwrite emulated;
    struct pt_timing timing;
    struct pt_recovery recovery;
    struct pt_return_stack returns;
    struct own_calls own_calls;
    struct pt_events events;
};

static inline bool is_followed(const struct pt_decoder *decoder)
{
    return decoder->place.tracing == TRACING_FOLLOWED;
}

static inline bool walks_code(const struct pt_decoder *decoder)
{
    return decoder->settings->depth == DEPTH_EVERY_BRANCH;
}

/* NULL if nothing is mapped there. */
static inline const struct region *region_at(struct pt_decoder *decoder, u64 ip)
{
    return decoder->locator->find(decoder->locator, ip);
}

/* No branch can lead here, as it is not a canonical address. One can lead to 0, through a null pointer. */
#define NO_IP (UINT64_C(1) << 63)

/* For a sample, in which 0 stands for an unknown address too. */
static inline u64 ip_or_zero(u64 ip)
{
    return ip == NO_IP ? 0 : ip;
}

/* The address in a TIP or FUP; NO_IP if it has none, or only the low bytes of one that is unknown. */
static inline u64 address_of(struct pt_last_ip *last, struct pt_packet packet)
{
    if (UNLIKELY(packet.detail == PT_IP_NONE || (!last->is_known && !pt_has_whole_ip(packet))))
        return NO_IP;
    last->is_known = true;
    return last->ip = pt_expand_ip(packet, last->ip);
}
