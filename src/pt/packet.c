#include "pt/packet.h"

#include "base/cursor.h"

#define PSB_HALF 0x8202820282028202ULL

static const struct pt_packet bad_packet = {.type = PT_BAD, .size = 1};
static const struct pt_packet truncated_packet = {.type = PT_TRUNCATED, .size = 1};

/* A packet of `lead` opcode bytes and then a little-endian payload. */
static inline struct pt_packet fixed(enum pt_packet_type type, const u8 *bytes, size_t size, unsigned lead,
                                     unsigned payload_size)
{
    if (size < lead + payload_size)
        return truncated_packet;
    struct pt_packet packet = {.type = type, .size = (u8)(lead + payload_size)};
    if (size >= lead + sizeof(u64) && payload_size)
        packet.payload = load_u64(bytes + lead) & UINT64_MAX >> (64 - 8 * payload_size);
    else
        for (unsigned i = 0; i < payload_size; i++)
            packet.payload |= (u64)bytes[lead + i] << 8 * i;
    return packet;
}

static inline struct pt_packet with_detail(struct pt_packet packet, unsigned detail, bool has_fup)
{
    packet.detail = (u8)detail;
    packet.has_fup = has_fup;
    return packet;
}

/* The highest set bit only marks where the others begin. */
static struct pt_packet tnt(u64 stopped_bits, unsigned size)
{
    if (!stopped_bits)
        return bad_packet;
    unsigned count = 63 - (unsigned)__builtin_clzll(stopped_bits);
    return (struct pt_packet){PT_TNT, (u8)size, (u8)count, false, stopped_bits ^ (u64)1 << count};
}

static struct pt_packet cyc(const u8 *bytes, size_t size)
{
    enum { LONGEST = 9 };
    struct pt_packet packet = {.type = PT_CYC, .size = 1, .payload = bytes[0] >> 3};
    for (bool has_more = bytes[0] & 4; has_more; has_more = bytes[packet.size++] & 1) {
        if (packet.size == size || packet.size == LONGEST)
            return packet.size == LONGEST ? bad_packet : truncated_packet;
        packet.payload |= (u64)(bytes[packet.size] >> 1) << (7 * packet.size - 2);
    }
    return packet;
}

static struct pt_packet with_ip(enum pt_packet_type type, const u8 *bytes, size_t size)
{
    enum { RESERVED = 9 };
    static const u8 sizes[8] = {0, 2, 4, 6, 6, RESERVED, 8, RESERVED};
    unsigned form = bytes[0] >> 5;
    if (sizes[form] == RESERVED)
        return bad_packet;
    return with_detail(fixed(type, bytes, size, 1, sizes[form]), form, false);
}

static struct pt_packet mode(const u8 *bytes, size_t size)
{
    if (size < 2)
        return truncated_packet;
    unsigned leaf = bytes[1] >> 5;
    /* Both low bits at once have no meaning in either leaf. */
    if (leaf > 1 || (bytes[1] & 3) == 3)
        return bad_packet;
    return (struct pt_packet){.type = leaf ? PT_MODE_TSX : PT_MODE_EXEC, .size = 2, .payload = bytes[1] & 31};
}

static struct pt_packet psb(const u8 *bytes, size_t size)
{
    for (size_t at = 2; at < PT_PSB_SIZE; at++)
        if (at == size || bytes[at] != bytes[at % 2])
            return at == size ? truncated_packet : bad_packet;
    return (struct pt_packet){.type = PT_PSB, .size = PT_PSB_SIZE};
}

/* Those that have a third opcode byte. */
static struct pt_packet parse_long_opcode(const u8 *bytes, size_t size)
{
    if (size < 3)
        return truncated_packet;
    switch (bytes[1]) {
    case 0x13:
        return with_detail(fixed(PT_CFE, bytes, size, 3, 1), bytes[2] & 31, bytes[2] >> 7);
    case 0x53:
        return with_detail(fixed(PT_EVD, bytes, size, 3, 8), bytes[2] & 63, false);
    case 0x63:
        return (struct pt_packet){PT_BBP, 3, bytes[2] >> 7 ? 4 : 8, false, bytes[2] & 31};
    default:
        return bytes[2] == 0x88 ? fixed(PT_MNT, bytes, size, 3, 8) : bad_packet;
    }
}

/* Those whose first byte is 0x02. */
static struct pt_packet parse_extended(const u8 *bytes, size_t size)
{
    static const struct {
        u8 type, payload_size;
    } simple[256] = {
        [0x03] = {PT_CBR, 2},        [0x12] = {PT_PTW, 4},    [0x22] = {PT_PWRE, 2}, [0x23] = {PT_PSBEND, 0},
        [0x32] = {PT_PTW, 8},        [0x33] = {PT_BEP, 0},    [0x43] = {PT_PIP, 6},  [0x62] = {PT_EXSTOP, 0},
        [0x73] = {PT_TMA, 5},        [0x92] = {PT_PTW, 4},    [0xa2] = {PT_PWRX, 5}, [0xa3] = {PT_TNT, 6},
        [0x83] = {PT_TRACE_STOP, 0}, [0xb2] = {PT_PTW, 8},    [0xb3] = {PT_BEP, 0},  [0xc2] = {PT_MWAIT, 8},
        [0xc8] = {PT_VMCS, 5},       [0xe2] = {PT_EXSTOP, 0}, [0xf3] = {PT_OVF, 0},
    };
    if (size < 2)
        return truncated_packet;
    u8 opcode = bytes[1];
    if (opcode == 0x82)
        return psb(bytes, size);
    if (opcode == 0x13 || opcode == 0x53 || opcode == 0x63 || opcode == 0xc3)
        return parse_long_opcode(bytes, size);
    if (simple[opcode].type == PT_BAD)
        return bad_packet;

    struct pt_packet packet = fixed(simple[opcode].type, bytes, size, 2, simple[opcode].payload_size);
    switch (packet.type) {
    case PT_TNT:
        return tnt(packet.payload, packet.size);
    case PT_CBR:
        packet.payload &= 0xff;
        return packet;
    case PT_PTW:
    case PT_BEP:
    case PT_EXSTOP:
        return with_detail(packet, simple[opcode].payload_size, opcode >> 7);
    default:
        return packet;
    }
}

static struct pt_packet parse(const u8 *bytes, size_t size, unsigned item_size)
{
    u8 first = bytes[0];
    if (item_size && (first & 7) == 4)
        return with_detail(fixed(PT_BIP, bytes, size, 1, item_size), first >> 3, false);
    if (!(first & 1)) {
        if (first > 2)
            return tnt(first >> 1, 1);
        return first ? parse_extended(bytes, size) : (struct pt_packet){.type = PT_PAD, .size = 1};
    }
    if (first & 2)
        return cyc(bytes, size);
    switch (first & 31) {
    case PT_TIP_OPCODE:
        return with_ip(PT_TIP, bytes, size);
    case 0x11:
        return with_ip(PT_TIP_PGE, bytes, size);
    case 0x01:
        return with_ip(PT_TIP_PGD, bytes, size);
    case 0x1d:
        return with_ip(PT_FUP, bytes, size);
    default:
        break;
    }
    switch (first) {
    case 0x19:
        return fixed(PT_TSC, bytes, size, 1, 7);
    case PT_MTC_OPCODE:
        return fixed(PT_MTC, bytes, size, 1, 1);
    case 0x99:
        return mode(bytes, size);
    case 0xd9:
        if (size < 2)
            return truncated_packet;
        return with_detail(fixed(PT_TRIG, bytes, size, 2, bytes[1] & PT_TRIG_HAS_COUNT ? 3 : 1),
                           bytes[1] & 0x7f, bytes[1] >> 7);
    default:
        return bad_packet;
    }
}

struct pt_packet pt_parse_packet(const u8 *bytes, size_t size, u8 *item_size)
{
    struct pt_packet packet = parse(bytes, size, *item_size);
    if (packet.type == PT_BBP)
        *item_size = packet.detail;
    else if (packet.type == PT_BEP || packet.type == PT_OVF || packet.type == PT_PSB)
        *item_size = 0;
    return packet;
}

/* Any 16 bytes of the pattern hold one whole word of every eight bytes, so most data is stepped over. */
size_t pt_find_psb(const u8 *bytes, size_t size)
{
    for (size_t at = 0; at + 8 <= size; at += 8) {
        u64 word = load_u64(bytes + at);
        if (LIKELY(word != PSB_HALF && word != __builtin_bswap64(PSB_HALF)))
            continue;
        size_t start = at + (word != PSB_HALF), end = start;
        while (start >= 2 && load_u16(bytes + start - 2) == (u16)PSB_HALF)
            start -= 2;
        while (end + 2 <= size && load_u16(bytes + end) == (u16)PSB_HALF)
            end += 2;
        if (end - start >= PT_PSB_SIZE)
            return end - PT_PSB_SIZE;
    }
    return size;
}
