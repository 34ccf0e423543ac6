#include "pt/emulated.h"

#include "pt/events.h"

enum { LONGEST_EMULATION = 512 }; /* in bytes of code */

/* Other branches are those of whatever interrupted it. */
static bool is_within(const struct emulated_ptwrite *emulated, const struct block *block)
{
    return block->last - emulated->ip <= LONGEST_EMULATION;
}

void emulated_add_bit(struct pt_decoder *decoder, const struct block *block, bool bit)
{
    struct emulated_ptwrite *emulated = &decoder->emulated;
    if (!is_within(emulated, block))
        return;
    emulated->payload = emulated->payload << 1 | bit;
    if (!--emulated->bits_left)
        events_add(decoder, EVENT_PTWRITE, emulated->ip,
                   (struct detail){.kind = DETAIL_PTWRITE,
                                   .ptwrite = {.payload = emulated->payload, .is_exact = true}});
}

static bool only_tells_time(enum pt_packet_type type)
{
    return type == PT_PAD || type == PT_MTC || type == PT_CYC || type == PT_TSC || type == PT_TMA ||
           type == PT_CBR;
}

/* The next piece knows nothing of the marker, so this one takes the bits that it begins with. */
static void take_bits_from_preview(struct pt_decoder *decoder)
{
    struct pt_reader reader = decoder->reader;
    reader.size += decoder->piece->preview;
    while (decoder->emulated.bits_left) {
        struct pt_packet packet = pt_read(&reader);
        if (packet.type != PT_TNT && !only_tells_time(packet.type))
            return;
        for (unsigned left = packet.type == PT_TNT ? packet.detail : 0; left && decoder->emulated.bits_left;)
            emulated_add_bit(decoder, decoder->place.block, packet.payload >> --left & 1);
    }
}

void emulated_finish(struct pt_decoder *decoder)
{
    if (decoder->emulated.bits_left && is_followed(decoder) &&
        is_within(&decoder->emulated, decoder->place.block))
        take_bits_from_preview(decoder);
    if (decoder->emulated.bits_left)
        output_add_hole(decoder->output,
                        (struct hole){.kind = PROBLEM_UNSUPPORTED,
                                      .cause =
                                          "an emulated PTWRITE is left out, as it is interrupted where a "
                                          "piece of the trace ends",
                                      .ip = decoder->emulated.ip,
                                      .offset = decoder->piece->size,
                                      .is_note = true});
}
