/* Reads a piece's packets and decides what each one means where it stands. */
#include "pt/state.h"

#include "pt/errata.h"

struct pt_scratch *pt_scratch_new(void)
{
    return mem_zalloc(1, sizeof(struct pt_scratch));
}

void pt_scratch_free(struct pt_scratch *scratch)
{
    free(scratch);
}

static bool walks_code(const struct pt_decoder *decoder)
{
    return decoder->settings->detail == PT_WALK_CODE;
}

/* 0 if the packet has no address, or only the low bytes of one that is unknown. */
static inline u64 address_of(struct pt_decoder *decoder, struct pt_packet packet)
{
    if (UNLIKELY(packet.detail == PT_IP_NONE || (!decoder->knows_last_ip && !pt_has_whole_ip(packet))))
        return 0;
    decoder->knows_last_ip = true;
    return decoder->last_ip = pt_expand_ip(packet, decoder->last_ip);
}

void decoder_change_machine(struct pt_decoder *decoder)
{
    if (decoder->in_guest == decoder->next_in_guest)
        return;
    decoder->in_guest = decoder->next_in_guest;
    timing_tell_host(decoder, decoder->in_guest ? OCCASION_ENTER_GUEST : OCCASION_LEAVE_GUEST);
}

/* Where no branch is being followed, the modes that were waiting for one hold at once. */
static void apply_modes(struct pt_decoder *decoder)
{
    events_apply_mode(decoder, 0, false);
    decoder_change_machine(decoder);
}

/* A sample made of addresses alone. */
static void add_bare(struct pt_decoder *decoder, u32 event, u32 type, u64 ip, u64 to_ip)
{
    struct trace_host *host = decoder->host;
    timing_tell_host(decoder, OCCASION_RESUME);
    struct edge_key key = {.region = ip ? host->find(host, ip) : NULL,
                           .to_region = to_ip ? host->find(host, to_ip) : NULL,
                           .ip = ip,
                           .to_ip = to_ip,
                           .event = event,
                           .type = type};
    timing_begin_run(decoder);
    output_add(decoder->output, graph_edge(decoder->graph, &key));
}

/* ---- Flow packets ---- */

/* What a TIP, TIP.PGE or TIP.PGD gives when the code is not walked. */
static void on_bare_tip(struct pt_decoder *decoder, u32 flags, u64 target)
{
    u64 source = decoder->async_type ? decoder->ip : 0;
    u32 type = decoder->async_type && !(flags & BRANCH_END) ? decoder->async_type : BRANCH;
    decoder->async_type = 0;
    apply_modes(decoder);
    if (decoder->settings->detail != PT_ADDRESSES_ONLY || (!source && !target))
        return;
    /* A plain TIP tells where execution went, but neither from where nor how. */
    if (source || flags)
        add_bare(decoder, EVENT_BRANCHES, type | flags, source, target);
    if (target)
        add_bare(decoder, EVENT_INSTRUCTIONS, 0, target, 0);
}

static inline void on_tip(struct pt_decoder *decoder, struct pt_packet packet)
{
    u64 target = address_of(decoder, packet);
    decoder->next_fup = FUP_INTERRUPT;
    if (LIKELY(decoder->flow == FLOW_ON)) {
        if (UNLIKELY(!target))
            holes_mismatch(decoder, "a TIP has no address");
        else if (UNLIKELY(decoder->async_type & BRANCH_ABORT && decoder->block->end == BLOCK_NO_CODE))
            holes_no_code(decoder); /* like any other branch within code that is missing */
        else if (UNLIKELY(decoder->async_type))
            walk_async(decoder, target, 0);
        else if (UNLIKELY(!walk_tip(decoder, target)))
            decoder->follows_tnt = false;
        if (LIKELY(decoder->flow == FLOW_ON))
            return;
    }
    if (!walks_code(decoder)) {
        on_bare_tip(decoder, 0, target);
        return;
    }
    if (decoder->flow == FLOW_OFF)
        holes_out_of_order(decoder, "the trace has branches while tracing is off");
    apply_modes(decoder);
    if (target)
        holes_resume_at_tip(decoder, target);
}

static inline void on_tnt(struct pt_decoder *decoder, u64 bits, unsigned count)
{
    decoder->next_fup = FUP_INTERRUPT;
    if (LIKELY(decoder->flow == FLOW_ON && !decoder->async_type))
        walk_tnt(decoder, bits, count);
    else if (decoder->flow == FLOW_ON)
        holes_mismatch(decoder, "a FUP is not followed by a TIP");
    else if (decoder->flow == FLOW_OFF && walks_code(decoder))
        holes_out_of_order(decoder, "the trace has branches while tracing is off");
    decoder->follows_tnt = decoder->flow != FLOW_ON;
}

static void on_pge(struct pt_decoder *decoder, u64 target)
{
    decoder->next_fup = FUP_INTERRUPT;
    if (decoder->flow == FLOW_ON && decoder->has_moved)
        holes_out_of_order(decoder, "tracing begins without having ended");
    else if (decoder->flow == FLOW_ON)
        decoder->flow = FLOW_OFF; /* the FUP before it was false: BDM70, APL12 */
    events_flush(decoder, 0);
    if (!walks_code(decoder)) {
        on_bare_tip(decoder, BRANCH_BEGIN, target);
        decoder->flow = FLOW_LOST;
        return;
    }
    decoder->async_type = 0;
    apply_modes(decoder);
    if (!target) {
        decoder->flow = FLOW_LOST;
        return;
    }
    holes_resume(decoder, target);
    walk_from_begin(decoder);
}

static bool is_fup_of_vm_entry(const struct pt_decoder *decoder)
{
    return decoder->settings->errata & ERRATUM_SKD022 && decoder->block->end == X86_VM_ENTRY &&
           decoder->ip == decoder->block->last;
}

static void on_pgd(struct pt_decoder *decoder, u64 target)
{
    decoder->next_fup = FUP_INTERRUPT;
    if (decoder->flow == FLOW_ON) {
        if (is_fup_of_vm_entry(decoder))
            decoder->async_type = 0;
        if (decoder->async_type)
            walk_async(decoder, target, BRANCH_END);
        else
            walk_to_end(decoder, target);
    } else if (!walks_code(decoder)) {
        on_bare_tip(decoder, BRANCH_END, target);
    }
    if (decoder->flow == FLOW_LOST)
        decoder->return_depth = 0;
    decoder->flow = FLOW_OFF;
    apply_modes(decoder);
}

/* The trace says outright that execution is here. */
static void go_to(struct pt_decoder *decoder, u64 ip)
{
    if (decoder->flow == FLOW_ON && walk_to(decoder, ip))
        return;
    if (walks_code(decoder))
        holes_resume(decoder, ip);
    decoder->ip = ip;
}

/* MODE.Exec with a FUP, or in PSB+, holds from that instruction on. */
static void change_mode_here(struct pt_decoder *decoder, u64 event_ip)
{
    events_apply_mode(decoder, event_ip, false);
    if (decoder->flow == FLOW_ON && decoder->bits && decoder->bits != decoder->block->key.bits)
        holes_resume(decoder, decoder->ip);
}

static void on_fup(struct pt_decoder *decoder, u64 ip)
{
    enum fup_meaning meaning = decoder->next_fup;
    /* With tracing off, a FUP only says where an event took place. */
    bool is_in_flow = ip && decoder->flow != FLOW_OFF;
    if (is_in_flow) {
        if (decoder->flow == FLOW_LOST)
            apply_modes(decoder);
        go_to(decoder, ip);
    }
    decoder->next_fup = FUP_INTERRUPT;
    events_flush(decoder, ip);
    if (meaning == FUP_MODE_CHANGE)
        change_mode_here(decoder, ip);
    else if (meaning == FUP_PTWRITE && is_in_flow && decoder->flow == FLOW_ON)
        walk_past_ptwrite(decoder);
    else if ((meaning == FUP_INTERRUPT || meaning == FUP_ABORT) && is_in_flow)
        decoder->async_type = meaning == FUP_ABORT ? BRANCH | BRANCH_ABORT : TYPE_HARDWARE_INTERRUPT;
}

static void on_overflow(struct pt_decoder *decoder)
{
    holes_add(decoder, PROBLEM_OVERFLOW, "the processor made trace faster than it could write it");
    events_drop(decoder);
    decoder->last_hole.kind = PROBLEM_NONE; /* the return stack is now empty in the processor too */
    decoder->return_depth = 0;
    decoder->follows_tnt = false;
    decoder->next_fup = FUP_PLACE;
}

/* ---- PSB+ ---- */

static void restate_time(struct pt_decoder *decoder, const struct pt_status *status)
{
    if (status->tsc.type)
        timing_tsc(decoder, status->tsc.payload, status->vmcs.type && !status->pip.type);
    if (status->tma.type)
        timing_tma(decoder, status->tma.payload);
    if (status->mtc.type)
        pt_clock_mtc(&decoder->clock, (u8)status->mtc.payload);
}

static void restate_modes(struct pt_decoder *decoder, const struct pt_status *status)
{
    if (status->exec.type)
        events_mode_exec(decoder, status->exec.payload);
    if (status->tsx.type) {
        decoder->state &= ~STATE_IN_TRANSACTION;
        decoder->state |= status->tsx.payload & PT_TSX_IN_TRANSACTION ? STATE_IN_TRANSACTION : 0;
        decoder->is_stale = true;
    }
    change_mode_here(decoder, 0);
}

static void restate_place(struct pt_decoder *decoder, u64 ip)
{
    if (decoder->flow == FLOW_ON && decoder->has_moved && !ip)
        holes_out_of_order(decoder, "tracing is off without having ended");
    if (!ip) {
        decoder->flow = FLOW_OFF;
    } else if (decoder->flow != FLOW_ON) {
        decoder->flow = FLOW_LOST;
        go_to(decoder, ip);
    }
    /* The next piece begins with this PSB+ too. */
    bool is_ours = decoder->reader.at <= decoder->piece->size;
    if (ip && is_ours &&
        (decoder->settings->detail == PT_ADDRESSES_ONLY || decoder->settings->detail == PT_PSB_ONLY))
        add_bare(decoder, EVENT_INSTRUCTIONS, 0, ip, 0);
}

static void begin_segment(struct pt_decoder *decoder)
{
    holes_checkpoint(decoder);
    decoder->next_fup = FUP_INTERRUPT;
    decoder->async_type = 0;
    decoder->return_depth = 0;
    decoder->last_hole.kind = PROBLEM_NONE;
    decoder->defers_tips = decoder->follows_tnt = decoder->has_moved = false;
}

static void on_psb(struct pt_decoder *decoder)
{
    bool is_known = decoder->piece->follows_another && decoder->reader.at == PT_PSB_SIZE;
    decoder->checkpoint.search_from = decoder->reader.at - PT_PSB_SIZE + 1;
    events_flush(decoder, 0);
    struct pt_status status = pt_read_status(&decoder->reader);
    decoder->last_ip = 0;
    decoder->knows_last_ip = true;
    if (status.end == PT_BAD) {
        begin_segment(decoder);
        holes_bad_packet(decoder, "a PSB+ is damaged");
        return;
    }
    if (status.end == PT_TRUNCATED)
        return;

    u64 ip = status.fup.type ? address_of(decoder, status.fup) : 0;
    if (decoder->flow == FLOW_ON && ip) {
        decoder->cycles += status.cycles;
        walk_to(decoder, ip);
    }
    bool was_in_guest = decoder->in_guest;
    decoder->vmcs = status.vmcs.type ? status.vmcs.payload : decoder->vmcs;
    decoder->in_guest = decoder->next_in_guest = status.pip.type ? status.pip.payload & 1 : was_in_guest;
    restate_time(decoder, &status);
    decoder->in_guest = was_in_guest;
    if (decoder->flow != FLOW_ON)
        timing_tell_host(decoder, OCCASION_RESUME);
    decoder_change_machine(decoder);
    restate_modes(decoder, &status);
    if (ip || status.end != PT_OVF)
        restate_place(decoder, ip);
    /* As in a piece that begins here. */
    if (decoder->flow == FLOW_ON)
        timing_begin_run(decoder);
    if (status.cbr.type) {
        decoder->events.last_cbr = is_known ? (unsigned)status.cbr.payload : decoder->events.last_cbr;
        events_cbr(decoder, (unsigned)status.cbr.payload);
    }
    begin_segment(decoder);
    if (status.end == PT_OVF)
        on_overflow(decoder);
    else if (decoder->settings->detail == PT_PSB_ONLY)
        pt_skip_to_psb(&decoder->reader);
}

/* ---- All other packets ---- */

static inline void on_cyc(struct pt_decoder *decoder, u64 cycles)
{
    pt_clock_cyc(&decoder->clock, cycles);
    decoder->cycles += decoder->flow == FLOW_ON ? cycles : 0;
    decoder->is_stale = true;
}

/* Deals with a packet that does not depend on where execution is, and says whether it was one. */
static bool on_status_packet(struct pt_decoder *decoder, struct pt_packet packet)
{
    switch (packet.type) {
    case PT_PAD:
    case PT_MNT:
    case PT_PSBEND:
        break;
    case PT_TSC:
        timing_tsc(decoder, packet.payload, false);
        break;
    case PT_TMA:
        timing_tma(decoder, packet.payload);
        break;
    case PT_MTC:
        pt_clock_mtc(&decoder->clock, (u8)packet.payload);
        decoder->is_stale = true;
        break;
    case PT_CYC:
        on_cyc(decoder, packet.payload);
        break;
    case PT_CBR:
        events_cbr(decoder, (unsigned)packet.payload);
        break;
    case PT_PIP:
        decoder->next_in_guest = packet.payload & 1;
        break;
    case PT_VMCS:
        decoder->vmcs = packet.payload;
        break;
    case PT_MODE_EXEC:
        events_mode_exec(decoder, packet.payload);
        if (decoder->next_fup == FUP_INTERRUPT)
            decoder->next_fup = FUP_MODE_CHANGE;
        break;
    default:
        return false;
    }
    return true;
}

bool decoder_deferred_tip(struct pt_decoder *decoder, u64 *target)
{
    struct pt_reader before;
    struct pt_packet packet;
    do {
        before = decoder->reader;
        packet = pt_read(&decoder->reader);
    } while (on_status_packet(decoder, packet));
    if (packet.type == PT_TIP && (*target = address_of(decoder, packet))) {
        decoder->defers_tips = true;
        decoder->next_fup = FUP_INTERRUPT;
        return true;
    }
    decoder->reader = before;
    if (packet.type == PT_TRUNCATED || packet.type == PT_OVF)
        decoder->flow = FLOW_LOST; /* the TIP went with whatever else was lost there */
    else
        holes_mismatch(decoder, "the trace has a conditional branch, but the code an indirect one");
    return false;
}

static void on_packet(struct pt_decoder *decoder, struct pt_packet packet)
{
    switch (packet.type) {
    case PT_TNT:
        on_tnt(decoder, packet.payload, packet.detail);
        break;
    case PT_TIP:
        on_tip(decoder, packet);
        break;
    case PT_TIP_PGE:
        on_pge(decoder, address_of(decoder, packet));
        break;
    case PT_TIP_PGD:
        on_pgd(decoder, address_of(decoder, packet));
        break;
    case PT_FUP:
        on_fup(decoder, address_of(decoder, packet));
        break;
    case PT_PSB:
        on_psb(decoder);
        break;
    case PT_OVF:
        on_overflow(decoder);
        break;
    case PT_TRACE_STOP:
        holes_add(decoder, PROBLEM_TRACE_STOP, "a tracestop filter stopped the trace");
        break;
    case PT_BAD:
        holes_bad_packet(decoder, "bytes that are no packet");
        break;
    case PT_TRUNCATED:
        break;
    default:
        if (!on_status_packet(decoder, packet))
            events_packet(decoder, packet);
    }
}

static void decode_packets(struct pt_decoder *decoder)
{
    struct pt_reader *reader = &decoder->reader;
    while (reader->at < reader->size) {
        /* One-byte packets are most of a trace, and are told at a glance. */
        unsigned first = reader->bytes[reader->at];
        if (!(first & 1) && first != 2 && !reader->item_size) {
            reader->at++;
            if (first) {
                unsigned count = 30 - (unsigned)__builtin_clz(first);
                on_tnt(decoder, first >> 1, count);
            }
        } else if ((first & 7) == 3) {
            reader->at++;
            on_cyc(decoder, first >> 3);
        } else {
            on_packet(decoder, pt_read(reader));
        }
    }
}

void pt_decode(const struct pt_settings *settings, const struct pt_piece *piece, struct graph *graph,
               struct pt_scratch *scratch, struct trace_host *host, struct trace_output *output)
{
    struct pt_decoder decoder = {
        .reader = {.bytes = piece->bytes, .size = piece->readable, .errata = settings->errata},
        .output = output,
        .scratch = scratch,
        .graph = graph,
        .host = host,
        .settings = settings,
        .piece = piece,
        .flow = FLOW_LOST,
        .last_hole = {.kind = PROBLEM_LOST_DATA, .cause = "a return's call came before the trace begins"},
    };
    scratch->epoch++;
    timing_init(&decoder);
    timing_tell_host(&decoder, OCCASION_RESUME);
    timing_begin_run(&decoder);
    holes_checkpoint(&decoder);

    decode_packets(&decoder);
    events_flush(&decoder, 0);
    emulated_finish(&decoder);
    if (decoder.flow == FLOW_ON) {
        const struct run *last = VEC_LAST(&output->runs);
        output->open_block = decoder.block;
        output->open_cycles = decoder.cycles + (last->first == output->samples.count ? last->cycles : 0);
    }
    host->latest_ns = NULL;
    host->decoder = NULL;
}
