#include "pt/reader.h"

#include "pt/errata.h"

static const struct pt_packet padding = {.type = PT_PAD, .size = 1};

/* For a CYC or TMA. What an erratum has garbled reads as padding. */
static struct pt_packet mend(const struct pt_reader *reader, struct pt_packet packet)
{
    const u8 *bytes = reader->bytes + reader->at;
    size_t left = reader->size - reader->at;
    if (packet.type == PT_CYC) {
        bool runs_into_ovf = packet.size == 2 && left > 2 && bytes[1] == 0x02 && bytes[2] == PT_OVF_OPCODE;
        return runs_into_ovf && reader->errata & ERRATUM_SKD007 ? padding : packet;
    }
    if (!(packet.payload & PT_TMA_RESERVED))
        return packet;
    if (reader->errata & ERRATUM_SKZ84 && left > packet.size)
        return (struct pt_packet){.type = PT_PAD, .size = packet.size + 1};
    return (struct pt_packet){.type = PT_BAD, .size = 1};
}

struct pt_packet pt_read(struct pt_reader *reader)
{
    if (reader->at >= reader->size)
        return (struct pt_packet){.type = PT_TRUNCATED};
    struct pt_packet packet =
        pt_parse_packet(reader->bytes + reader->at, reader->size - reader->at, &reader->item_size);
    if (packet.type == PT_CYC || packet.type == PT_TMA)
        packet = mend(reader, packet);
    reader->at = packet.type == PT_TRUNCATED ? reader->size : reader->at + packet.size;
    return packet;
}

static struct pt_packet *place_for(struct pt_status *status, enum pt_packet_type type)
{
    switch (type) {
    case PT_TSC:
        return &status->tsc;
    case PT_TMA:
        status->mtc = (struct pt_packet){0}; /* one ahead of the TMA tells nothing new */
        return &status->tma;
    case PT_MTC:
        return &status->mtc;
    case PT_CBR:
        return &status->cbr;
    case PT_PIP:
        return &status->pip;
    case PT_VMCS:
        return &status->vmcs;
    case PT_MODE_EXEC:
        return &status->exec;
    case PT_MODE_TSX:
        return &status->tsx;
    case PT_FUP:
        return &status->fup;
    default:
        return NULL;
    }
}

struct pt_status pt_read_status(struct pt_reader *reader)
{
    for (struct pt_status status = {0};;) {
        struct pt_reader before = *reader;
        struct pt_packet packet = pt_read(reader);
        struct pt_packet *place = place_for(&status, packet.type);
        /* A second FUP is an interrupt's. */
        if (place && !(packet.type == PT_FUP && place->type)) {
            *place = packet;
        } else if (packet.type == PT_CYC) {
            status.cycles += packet.payload;
        } else if (packet.type == PT_PSBEND || packet.type == PT_OVF || packet.type == PT_TRUNCATED ||
                   packet.type == PT_BAD) {
            status.end = packet.type;
            return status;
        } else if (packet.type != PT_PAD && packet.type != PT_MNT) {
            status.end = packet.type == PT_PSB ? PT_BAD : PT_UNENDED;
            *reader = before;
            return status;
        }
    }
}

void pt_skip_to_psb(struct pt_reader *reader)
{
    reader->at += pt_find_psb(reader->bytes + reader->at, reader->size - reader->at);
    reader->item_size = 0;
}
