#include "cli/dump_packets.h"

#include "bts/decoder.h"
#include "pt/packet.h"

#include <inttypes.h>

enum { SHOWN_BYTES = 11 }; /* only a PSB is longer */
enum { BTS_PREDICTED = 1 << 4 };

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

/* Copies up to `most` bytes from `at` in an extent, going on into those that follow it without a break. */
static size_t gather(const struct aux_stream *stream, size_t index, u64 at, u8 *bytes, size_t most)
{
    size_t count = 0;
    do {
        const struct aux_extent *extent = &stream->extents[index];
        size_t part = min_u64(most - count, extent->size - at);
        memcpy(bytes + count, extent->bytes + at, part);
        count += part;
        at = 0;
    } while (count < most && ++index < stream->extent_count && stream->extents[index].join == AUX_CONTIGUOUS);
    return count;
}

/* Each of these two prints what begins at `at`, and returns its size. */
static u64 print_packet(FILE *out, const struct aux_stream *stream, size_t index, u64 at,
                        struct dump_state *state)
{
    const struct aux_extent *extent = &stream->extents[index];
    u8 bytes[PT_PSB_SIZE];
    size_t available = gather(stream, index, at, bytes, sizeof bytes);
    struct pt_packet packet = pt_parse_packet(bytes, available, &state->item_size);
    if (has_ip(packet))
        state->last_ip = pt_expand_ip(packet, state->last_ip);
    else if (packet.type == PT_PSB)
        state->last_ip = 0;

    u64 size = packet.type == PT_TRUNCATED ? available : packet.size;
    print_bytes(out, bytes, size);
    fputs(packet_names[packet.type], out);
    print_flow_fields(out, packet, state->last_ip);
    print_time_and_power_fields(out, packet);
    print_data_fields(out, packet);
    if (packet.has_fup)
        fputs(" with FUP", out);
    while (packet.type == PT_PAD && at + size < extent->size && !extent->bytes[at + size])
        size++;
    if (packet.type == PT_PAD && size > 1)
        fprintf(out, " x%" PRIu64, size);
    return size;
}

static u64 print_bts_record(FILE *out, const struct aux_stream *stream, size_t index, u64 at)
{
    u8 bytes[BTS_RECORD_SIZE];
    struct cursor record = cursor_over(bytes, gather(stream, index, at, bytes, sizeof bytes));
    u64 from = cursor_u64(&record), to = cursor_u64(&record), flags = cursor_u64(&record);
    if (record.failed)
        fputs("part of a record", out);
    else if (!from && !to)
        fputs("padding", out);
    else
        fprintf(out, "0x%" PRIx64 " -> 0x%" PRIx64 "%s", from, to, flags & BTS_PREDICTED ? " predicted" : "");
    return record.size;
}

static void print_offset(FILE *out, u64 file_offset)
{
    fprintf(out, "  0x%08" PRIx64 "  ", file_offset);
}

/* A snapshot starts anywhere, so only from a PSB on can its packets be told apart. */
static u64 skip_to_psb(FILE *out, const struct aux_extent *extent)
{
    size_t psb = pt_find_psb(extent->bytes, extent->size);
    if (psb) {
        print_offset(out, extent->file_offset);
        fprintf(out, "%zu bytes %s\n", psb, psb < extent->size ? "before the first PSB" : "without a PSB");
    }
    return psb;
}

void dump_extent(FILE *out, enum trace_kind kind, const struct aux_stream *stream, size_t index,
                 struct dump_state *state)
{
    const struct aux_extent *extent = &stream->extents[index];
    if (extent->join != AUX_CONTIGUOUS)
        *state = (struct dump_state){0};
    if (extent->join == AUX_LOST_DATA) {
        print_offset(out, extent->file_offset);
        fputs("trace data was lost here\n", out);
    }
    u64 at = kind == TRACE_PT && extent->join == AUX_SNAPSHOT ? skip_to_psb(out, extent) : state->printed;
    while (at < extent->size && !ferror(out)) {
        print_offset(out, extent->file_offset + at);
        at += kind == TRACE_PT ? print_packet(out, stream, index, at, state)
                               : print_bts_record(out, stream, index, at);
        fputc('\n', out);
    }
    state->printed = at - extent->size;
}
