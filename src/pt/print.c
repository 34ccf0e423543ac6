#include "pt/print.h"

#include "pt/packet.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_BYTES = 11 }; /* only a PSB is longer */

static const char *const packet_names[] = {
    [PT_BAD] = "not a packet",
    [PT_TRUNCATED] = "part of a packet",
    [PT_PAD] = "PAD",
    [PT_TNT] = "TNT",
    [PT_TIP] = "TIP",
    [PT_TIP_PGE] = "TIP.PGE",
    [PT_TIP_PGD] = "TIP.PGD",
    [PT_FUP] = "FUP",
    [PT_TSC] = "TSC",
    [PT_TMA] = "TMA",
    [PT_MTC] = "MTC",
    [PT_CYC] = "CYC",
    [PT_CBR] = "CBR",
    [PT_MODE_EXEC] = "MODE.Exec",
    [PT_MODE_TSX] = "MODE.TSX",
    [PT_PIP] = "PIP",
    [PT_VMCS] = "VMCS",
    [PT_PSB] = "PSB",
    [PT_PSBEND] = "PSBEND",
    [PT_OVF] = "OVF",
    [PT_TRACE_STOP] = "TraceStop",
    [PT_MNT] = "MNT",
    [PT_PTW] = "PTW",
    [PT_MWAIT] = "MWAIT",
    [PT_PWRE] = "PWRE",
    [PT_EXSTOP] = "EXSTOP",
    [PT_PWRX] = "PWRX",
    [PT_BBP] = "BBP",
    [PT_BIP] = "BIP",
    [PT_BEP] = "BEP",
    [PT_CFE] = "CFE",
    [PT_EVD] = "EVD",
    [PT_TRIG] = "TRIG",
};

static unsigned bits(u64 value, unsigned lowest, unsigned count)
{
    return (unsigned)(value >> lowest & ((1ull << count) - 1));
}

static bool has_ip(struct pt_packet packet)
{
    bool may_have = packet.type == PT_TIP || packet.type == PT_TIP_PGE || packet.type == PT_TIP_PGD ||
                    packet.type == PT_FUP;
    return may_have && packet.detail != PT_IP_NONE;
}

static void print_flow_fields(FILE *out, struct pt_packet packet, u64 ip)
{
    u64 value = packet.payload;
    switch (packet.type) {
    case PT_TNT:
        fputc(' ', out);
        for (unsigned left = packet.detail; left; left--)
            fputc(value >> (left - 1) & 1 ? 'T' : 'N', out);
        break;
    case PT_TIP:
    case PT_TIP_PGE:
    case PT_TIP_PGD:
    case PT_FUP:
        if (has_ip(packet))
            fprintf(out, " 0x%" PRIx64, ip);
        else
            fputs(" no ip", out);
        break;
    case PT_MODE_EXEC:
        fprintf(out, " %d-bit if=%d",
                value & PT_EXEC_LONG     ? 64
                : value & PT_EXEC_32_BIT ? 32
                                         : 16,
                !!(value & PT_EXEC_INTERRUPTS_ON));
        break;
    case PT_MODE_TSX:
        fprintf(out, " in_tx=%d abort=%d", !!(value & PT_TSX_IN_TRANSACTION), !!(value & PT_TSX_ABORTED));
        break;
    case PT_PIP:
        fprintf(out, " cr3=0x%" PRIx64 " nr=%u", value >> 1 << 5, bits(value, 0, 1));
        break;
    case PT_VMCS:
        fprintf(out, " 0x%" PRIx64, value << 12);
        break;
    default:
        break;
    }
}

static void print_time_and_power_fields(FILE *out, struct pt_packet packet)
{
    u64 value = packet.payload;
    switch (packet.type) {
    case PT_TSC:
    case PT_MTC:
        fprintf(out, " 0x%" PRIx64, value);
        break;
    case PT_CYC:
    case PT_CBR:
        fprintf(out, " %" PRIu64, value);
        break;
    case PT_TMA:
        fprintf(out, " ctc=0x%x fc=0x%x", bits(value, 0, 16), bits(value, 24, 9));
        break;
    case PT_MWAIT:
        fprintf(out, " hints=0x%x extensions=%u", bits(value, 0, 8), bits(value, 32, 2));
        break;
    case PT_PWRE:
        fprintf(out, " cstate=%u sub_cstate=%u hw=%u", bits(value, 12, 4), bits(value, 8, 4),
                bits(value, 7, 1));
        break;
    case PT_PWRX:
        fprintf(out, " deepest_cstate=%u last_cstate=%u wake_reason=0x%x", bits(value, 0, 4),
                bits(value, 4, 4), bits(value, 8, 4));
        break;
    default:
        break;
    }
}

static void print_data_fields(FILE *out, struct pt_packet packet)
{
    u64 value = packet.payload;
    switch (packet.type) {
    case PT_PTW:
    case PT_MNT:
        fprintf(out, " 0x%" PRIx64, value);
        break;
    case PT_BBP:
        fprintf(out, " type=%" PRIu64 " item_size=%u", value, packet.detail);
        break;
    case PT_BIP:
        fprintf(out, " item=%u 0x%" PRIx64, packet.detail, value);
        break;
    case PT_CFE:
        fprintf(out, " type=%u vector=%" PRIu64, packet.detail, value);
        break;
    case PT_EVD:
        fprintf(out, " type=%u 0x%" PRIx64, packet.detail, value);
        break;
    case PT_TRIG:
        fprintf(out, " triggers=0x%x multiple=%d", bits(value, 0, 8), !!(packet.detail & PT_TRIG_MULTIPLE));
        if (packet.detail & PT_TRIG_HAS_COUNT)
            fprintf(out, " instructions=%" PRIu64, value >> 8);
        break;
    default:
        break;
    }
}

static void print_bytes(FILE *out, const u8 *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    char text[3 * SHOWN_BYTES + 1];
    memset(text, ' ', sizeof text);
    for (size_t i = 0; i < min_u64(size, SHOWN_BYTES); i++) {
        bool is_elided = size > SHOWN_BYTES && i == SHOWN_BYTES - 1;
        text[3 * i] = (char)(is_elided ? '.' : digits[bytes[i] >> 4]);
        text[3 * i + 1] = (char)(is_elided ? '.' : digits[bytes[i] & 15]);
    }
    fwrite(text, sizeof text, 1, out);
}

size_t pt_print_packet(FILE *out, const u8 *bytes, size_t available, size_t in_extent,
                       struct print_state *state)
{
    struct pt_packet packet = pt_parse_packet(bytes, available, &state->item_size);
    if (has_ip(packet))
        state->last_ip = pt_expand_ip(packet, state->last_ip);
    else if (packet.type == PT_PSB)
        state->last_ip = 0;

    size_t size = packet.type == PT_TRUNCATED ? available : packet.size;
    print_bytes(out, bytes, size);
    fputs(packet_names[packet.type], out);
    print_flow_fields(out, packet, state->last_ip);
    print_time_and_power_fields(out, packet);
    print_data_fields(out, packet);
    if (packet.has_fup)
        fputs(" with FUP", out);
    while (packet.type == PT_PAD && size < in_extent && !bytes[size])
        size++;
    if (packet.type == PT_PAD && size > 1)
        fprintf(out, " x%zu", size);
    return size;
}
