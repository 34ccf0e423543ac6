#include "pt/status_packets.h"

#include "pt/events.h"
#include "pt/holes.h"
#include "pt/runs.h"

void status_mode_exec(struct pt_decoder *decoder, u64 payload)
{
    decoder->modes.next_bits = payload & PT_EXEC_LONG ? 64 : payload & PT_EXEC_32_BIT ? 32 : 16;
    decoder->modes.next_interrupts_off =
        decoder->settings->has_event_trace && !(payload & PT_EXEC_INTERRUPTS_ON);
}

bool status_packet(struct pt_decoder *decoder, struct pt_packet packet)
{
    switch (packet.type) {
    case PT_PAD:
    case PT_MNT:
    case PT_PSBEND:
        break;
    case PT_TSC:
        runs_take_tsc(decoder, packet.payload, false);
        break;
    case PT_TMA:
        timing_tma(&decoder->timing, packet.payload);
        break;
    case PT_MTC:
        status_mtc(decoder, (u8)packet.payload);
        break;
    case PT_CYC:
        status_cyc(decoder, packet.payload);
        break;
    case PT_CBR:
        events_cbr(decoder, (unsigned)packet.payload);
        break;
    case PT_PIP:
        decoder->machine.next_in_guest = packet.payload & 1;
        break;
    case PT_VMCS:
        decoder->machine.vmcs = packet.payload;
        break;
    case PT_MODE_EXEC:
        status_mode_exec(decoder, packet.payload);
        if (decoder->fup.next == FUP_INTERRUPT)
            decoder->fup.next = FUP_MODE_CHANGE;
        break;
    default:
        return false;
    }
    return true;
}

bool status_read_deferred_tip(struct pt_decoder *decoder, u64 *target)
{
    struct pt_reader before;
    struct pt_packet packet;
    do {
        before = decoder->reader;
        packet = pt_read(&decoder->reader);
    } while (status_packet(decoder, packet));
    if (packet.type == PT_TIP && (*target = address_of(&decoder->last_ip, packet)) != NO_IP) {
        decoder->recovery.defers_tips = true;
        decoder->fup.next = FUP_INTERRUPT;
        return true;
    }
    decoder->reader = before;
    if (packet.type == PT_TRUNCATED || packet.type == PT_OVF)
        decoder->place.tracing = TRACING_LOST; /* the TIP went with whatever else was lost there */
    else
        holes_mismatch(decoder, "the trace has a conditional branch, but the code an indirect one");
    return false;
}
