/*
 * The bytes of Intel PT's packets, one packet at a time and under Intel's names. This knows their layouts and
 * not what they mean. Any bytes may be passed: those that are no packet give PT_BAD.
 */
#pragma once

#include "base/types.h"

enum { PT_PSB_SIZE = 16 };

/* The low five bits of a TIP's first byte, the first byte of an MTC, and the second of an OVF. */
enum { PT_TIP_OPCODE = 0x0d, PT_MTC_OPCODE = 0x59, PT_OVF_OPCODE = 0xf3 };

/* After each name: what `payload` and `detail` hold. */
enum pt_packet_type {
    PT_BAD,       /* no packet begins with these bytes */
    PT_TRUNCATED, /* the data ends within the packet */
    PT_PAD,
    PT_TNT,     /* the bits, oldest highest; their number */
    PT_TIP,     /* the address bytes; the IP form (see pt_expand_ip) */
    PT_TIP_PGE, /* likewise */
    PT_TIP_PGD, /* likewise */
    PT_FUP,     /* likewise */
    PT_TSC,     /* 56 bits */
    PT_TMA,     /* CTC in bits 0-15, FC in bits 24-32; see PT_TMA_RESERVED */
    PT_MTC,
    PT_CYC,
    PT_CBR,
    PT_MODE_EXEC, /* PT_EXEC_* */
    PT_MODE_TSX,  /* PT_TSX_* */
    PT_PIP,       /* NR in bit 0, CR3 >> 5 above it */
    PT_VMCS,      /* the address >> 12 */
    PT_PSB,
    PT_PSBEND,
    PT_OVF,
    PT_TRACE_STOP,
    PT_MNT,
    PT_PTW,   /* the operand; its size */
    PT_MWAIT, /* hints in bits 0-7, extensions in bits 32-33 */
    PT_PWRE,  /* HW in bit 7, sub C-state in bits 8-11, C-state in bits 12-15 */
    PT_EXSTOP,
    PT_PWRX, /* deepest C-state in bits 0-3, last in bits 4-7, wake reason in bits 8-11 */
    PT_BBP,  /* the type of the PEBS values that follow; their size */
    PT_BIP,  /* the value; the item's number */
    PT_BEP,
    PT_CFE,  /* the vector; the event's type */
    PT_EVD,  /* the data; its type */
    PT_TRIG, /* the triggers in bits 0-7, the instruction count above; PT_TRIG_* */
};

enum { PT_EXEC_LONG = 1, PT_EXEC_32_BIT = 2, PT_EXEC_INTERRUPTS_ON = 4 };
enum { PT_TSX_IN_TRANSACTION = 1, PT_TSX_ABORTED = 2 };
enum { PT_TRIG_MULTIPLE = 0x20, PT_TRIG_HAS_COUNT = 0x40 };
enum { PT_IP_NONE = 0, PT_IP_SIGN_EXTENDED = 3, PT_IP_FULL = 6 };
#define PT_TMA_RESERVED 0xfe00ff0000ULL

struct pt_packet {
    u8 type; /* enum pt_packet_type */
    u8 size;
    u8 detail;
    bool has_fup; /* the IP bit of PTW, EXSTOP, BEP, CFE and TRIG */
    u64 payload;
};

/*
 * `size` is at least 1. From a BBP to its BEP, some bytes that would be a TNT are a BIP instead: `*item_size`
 * is then the size of their values, and otherwise 0. It is kept up to date.
 */
struct pt_packet pt_parse_packet(const u8 *bytes, size_t size, u8 *item_size);

static inline bool pt_has_whole_ip(struct pt_packet packet)
{
    return packet.detail == PT_IP_SIGN_EXTENDED || packet.detail == PT_IP_FULL;
}

/* The address in a TIP or FUP. Most forms replace only the low bytes of the last one. */
static inline u64 pt_expand_ip(struct pt_packet packet, u64 last_ip)
{
    if (packet.detail == PT_IP_SIGN_EXTENDED)
        return (u64)((i64)(packet.payload << 16) >> 16);
    if (packet.detail == PT_IP_FULL)
        return packet.payload;
    return (last_ip & UINT64_MAX << 8 * (packet.size - 1)) | packet.payload;
}

/*
 * The offset of the first PSB, or `size`. A PSB is one byte pair eight times; of more, the last eight count.
 */
size_t pt_find_psb(const u8 *bytes, size_t size);
