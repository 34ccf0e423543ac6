/*
 * The decoder's state, shared by its parts:
 *
 *   decoder.c  reads packets and decides what each means   timing.c    time, and when a new run begins
 *   walk.c     follows the code as far as a packet says    events.c    samples that are not branches
 *   holes.c    losing the place, and finding it again      emulated.c  perf's stand-in for PTWRITE
 */
#pragma once

#include "pt/decoder.h"
#include "pt/reader.h"

enum {
    RETURN_STACK_SIZE = 64, /* as in the processor */
    JUMP_CACHE_SIZE = 4096,
    /* Wrong code can fit a TIP by chance, but hardly this many in a row. */
    TIPS_IN_DOUBT = 4,
    MOST_WAITING_EVENTS = 8,
    PEBS_ITEMS = 32,
};

struct pt_scratch {
    u64 epoch; /* an entry holds only in the epoch in which it was last checked */
    struct jump {
        const struct block *from, *to;
        const struct edge *edge;
        u64 to_ip, epoch;
    } jumps[JUMP_CACHE_SIZE];
};

enum flow_state {
    FLOW_OFF,  /* tracing is off */
    FLOW_LOST, /* it may be on, but the place is unknown */
    FLOW_ON,
};

/* What the next FUP means. */
enum fup_meaning {
    FUP_INTERRUPT,
    FUP_MODE_CHANGE, /* unless a TIP comes first */
    FUP_PLACE,       /* of waiting events, or after an overflow */
    FUP_PTWRITE,     /* likewise, and the instruction there has run */
    FUP_ABORT,
};

struct waiting_event {
    u32 event;
    struct detail detail;
    int exact_at; /* the value that says whether the address is known, or -1 */
};

enum pebs_block { PEBS_REGISTERS, PEBS_BASIC, PEBS_MEMORY, PEBS_LBR, PEBS_BLOCK_COUNT = PEBS_LBR + 3 };

struct pt_events {
    struct waiting_event waiting[MOST_WAITING_EVENTS];
    size_t waiting_count;
    u64 event_data[3]; /* from EVD packets, for the next CFE */
    unsigned last_cbr;
    bool has_pebs;
    int pebs_block; /* -1 for a kind that is not kept */
    u32 pebs_present[PEBS_BLOCK_COUNT];
    u64 pebs_items[PEBS_BLOCK_COUNT][PEBS_ITEMS];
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

struct pt_decoder {
    struct pt_reader reader;
    struct trace_output *output;
    struct pt_scratch *scratch;
    struct graph *graph;
    struct trace_host *host;
    const struct pt_settings *settings;
    const struct pt_piece *piece;

    /* Where execution is, while FLOW_ON: the instruction at `ip`, in `block`, has not run yet. */
    enum flow_state flow;
    const struct block *block;
    u64 ip;
    bool has_moved;    /* else only a FUP says that tracing is on, and it may be false */
    bool left_by_call; /* tracing is off since a call, whose return address is on the stack */
    u64 last_ip;
    bool knows_last_ip;
    unsigned bits, next_bits; /* 0 if unknown */
    u32 state;                /* STATE_* */
    bool next_interrupts_off;
    bool in_guest, next_in_guest;
    u64 vmcs;

    enum fup_meaning next_fup;
    u32 async_type; /* not 0 between the FUP of an interrupt or abort and its TIP */

    u64 returns[RETURN_STACK_SIZE];
    unsigned return_top, return_depth;

    /* For taking samples back. */
    size_t sure_samples[TIPS_IN_DOUBT], sure_runs, tip_count;
    struct checkpoint checkpoint;
    struct hole last_hole; /* the kind is PROBLEM_NONE if there was none since the PSB */
    bool defers_tips;      /* seen since the PSB */
    bool follows_tnt;      /* only TIPs have come since a TNT that could not be followed */
    /* Where a program will go on after a visit to a kernel whose code is missing, and whose it is. */
    u64 user_resume_ip;
    u32 user_resume_owner;

    struct pt_clock clock;
    bool is_stale; /* the next sample needs a new run */
    bool ignores_tma;
    u64 cycles;   /* since the last run began */
    u64 exact_ns; /* of the last TSC */
    u64 host_epoch;
    size_t latest_holds_until; /* the offset up to which `latest_ns` is good */
    u64 latest_ns;

    struct pt_events events;
    struct emulated_ptwrite emulated;
};

/* ---- timing.c ---- */

void timing_init(struct pt_decoder *decoder);
void timing_tsc(struct pt_decoder *decoder, u64 payload, bool may_be_guest);
void timing_tma(struct pt_decoder *decoder, u64 payload);
void timing_tell_host(struct pt_decoder *decoder, enum occasion occasion);
/* Samples from here on get the present time, owner and state. */
void timing_begin_run(struct pt_decoder *decoder);
/* Samples from here on get the present owner, but keep the time. */
void timing_change_owner(struct pt_decoder *decoder);

/* ---- walk.c: all need FLOW_ON, and leave a hole and FLOW_LOST where they fail ---- */

void walk_tnt(struct pt_decoder *decoder, u64 bits, unsigned count);
/* To the branch that a TIP is for, and along it. */
bool walk_tip(struct pt_decoder *decoder, u64 target);
/* To where a TIP.PGD says that tracing ended. `target` is 0 if it has none. */
void walk_to_end(struct pt_decoder *decoder, u64 target);
bool walk_to(struct pt_decoder *decoder, u64 ip);
bool walk_to_ptwrite(struct pt_decoder *decoder);
void walk_past_ptwrite(struct pt_decoder *decoder);
/* After a TIP.PGE. */
void walk_from_begin(struct pt_decoder *decoder);
/* The interrupt, abort or VM exit that a FUP announced. `target` is 0 if tracing ends with it. */
void walk_async(struct pt_decoder *decoder, u64 target, u32 extra_flags);
/* Finds the present block anew, after the host's epoch has changed. */
void walk_refresh(struct pt_decoder *decoder);

/* ---- holes.c ---- */

/* Goes on from an address that the trace gives outright. */
void holes_resume(struct pt_decoder *decoder, u64 ip);
/* The same after a TIP, if it can be relied on and leads to code. */
void holes_resume_at_tip(struct pt_decoder *decoder, u64 ip);
/* What has been decoded so far will not be taken back. */
void holes_commit(struct pt_decoder *decoder);
/* Nor will it be for a bad packet. */
void holes_checkpoint(struct pt_decoder *decoder);
void holes_add(struct pt_decoder *decoder, enum problem_kind kind, const char *cause);
/* A packet that cannot follow the ones before it. */
void holes_out_of_order(struct pt_decoder *decoder, const char *cause);
/* At the end of the present block. */
void holes_no_code(struct pt_decoder *decoder);
void holes_mismatch(struct pt_decoder *decoder, const char *cause);
void holes_empty_return_stack(struct pt_decoder *decoder);
/* Takes back everything since the PSB, and skips to the next. */
void holes_bad_packet(struct pt_decoder *decoder, const char *cause);

/* ---- events.c ---- */

/* Any packet that is about neither flow nor time. */
void events_packet(struct pt_decoder *decoder, struct pt_packet packet);
void events_mode_exec(struct pt_decoder *decoder, u64 payload);
void events_cbr(struct pt_decoder *decoder, unsigned ratio);
/* Gives the waiting events their samples. `ip` is 0 if it is unknown. */
void events_flush(struct pt_decoder *decoder, u64 ip);
/* Applies a MODE.Exec. `ip` is 0 where tracing was off, and a change is then no event. */
void events_apply_mode(struct pt_decoder *decoder, u64 ip, bool by_branch);
void events_drop(struct pt_decoder *decoder);
void events_add(struct pt_decoder *decoder, u32 event, u64 ip, struct detail detail);

/* ---- emulated.c ---- */

/* For the conditional branch that ends `block`. */
void emulated_add_bit(struct pt_decoder *decoder, const struct block *block, bool bit);
/* At the end of the piece. */
void emulated_finish(struct pt_decoder *decoder);

/* ---- decoder.c ---- */

/* Reads on to the TIP that the processor held back until its TNT packet was full. */
bool decoder_deferred_tip(struct pt_decoder *decoder, u64 *target);
/* Applies a PIP that entered or left a guest. */
void decoder_change_machine(struct pt_decoder *decoder);
