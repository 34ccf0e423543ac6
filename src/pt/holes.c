#include "pt/holes.h"

#include "pt/events.h"
#include "pt/runs.h"

void holes_commit(struct pt_decoder *decoder)
{
    for (size_t i = 0; i < TIPS_IN_DOUBT; i++)
        decoder->recovery.sure_samples[i] = decoder->output->samples.count;
    decoder->recovery.sure_runs = decoder->output->runs.count;
}

void holes_checkpoint(struct pt_decoder *decoder)
{
    holes_commit(decoder);
    decoder->recovery.checkpoint =
        (struct checkpoint){.search_from = decoder->recovery.checkpoint.search_from,
                            .samples = decoder->output->samples.count,
                            .runs = decoder->output->runs.count,
                            .exact_ns = decoder->timing.exact_ns,
                            .vmcs = decoder->machine.vmcs,
                            .state = decoder->modes.state,
                            .last_cbr = decoder->events.last_cbr,
                            .in_guest = decoder->machine.in_guest};
}

static void lose(struct pt_decoder *decoder, struct hole hole)
{
    hole.offset = decoder->reader.at;
    if (is_followed(decoder) && !hole.ip)
        hole.ip = decoder->place.ip;
    output_add_hole(decoder->output, hole);
    holes_commit(decoder);
    decoder->recovery.last_hole = hole;
    decoder->place.tracing = TRACING_LOST;
    decoder->fup.async_type = 0;
    decoder->runs.cycles = 0;
    decoder->emulated.bits_left = 0;
    decoder->runs.is_stale = true;
}

void holes_add(struct pt_decoder *decoder, enum problem_kind kind, const char *cause)
{
    if (!is_followed(decoder))
        runs_tell_locator(decoder, OCCASION_RESUME);
    runs_begin(decoder);
    lose(decoder, (struct hole){.kind = kind, .cause = cause});
    decoder->recovery.user_resume_ip = 0;
}

static void take_back_doubtful(struct pt_decoder *decoder)
{
    output_rewind(decoder->output,
                  decoder->recovery.sure_samples[decoder->recovery.tip_count % TIPS_IN_DOUBT],
                  decoder->recovery.sure_runs);
}

void holes_out_of_order(struct pt_decoder *decoder, const char *cause)
{
    take_back_doubtful(decoder);
    holes_add(decoder, PROBLEM_BAD_PACKET, cause);
}

void holes_no_code(struct pt_decoder *decoder)
{
    const struct block *block = decoder->place.block;
    if (block->end == BLOCK_BAD_CODE)
        holes_mismatch(decoder, "the trace runs into bytes that are no instruction");
    else
        lose(decoder, hole_for_missing_code(block->key.region, block->last));
}

void holes_mismatch(struct pt_decoder *decoder, const char *cause)
{
    const struct region *region = decoder->place.block->key.region;
    take_back_doubtful(decoder);
    lose(decoder, (struct hole){.kind = PROBLEM_MISMATCH,
                                .cause = cause,
                                .image = region ? region->image : NULL,
                                .ip = decoder->place.block->last});
    runs_tell_locator(decoder, OCCASION_MISMATCH);
    decoder->recovery.user_resume_ip = 0;
}

/* After a hole this is to be expected, since the call may have been in it. */
void holes_empty_return_stack(struct pt_decoder *decoder)
{
    struct hole hole = decoder->recovery.last_hole;
    if (!hole.kind) {
        holes_mismatch(decoder, "a compressed return has no call");
        return;
    }
    hole.ip = decoder->place.block->last;
    hole.is_sequel = true;
    lose(decoder, hole);
}

void holes_bad_packet(struct pt_decoder *decoder, const char *cause)
{
    /* Damage reads as valid packets for a while, so nothing since the PSB can be trusted. */
    const struct checkpoint *checkpoint = &decoder->recovery.checkpoint;
    output_rewind(decoder->output, checkpoint->samples, checkpoint->runs);
    decoder->place.tracing = TRACING_LOST;
    lose(decoder, (struct hole){.kind = PROBLEM_BAD_PACKET, .cause = cause});
    decoder->recovery.user_resume_ip = 0;
    decoder->timing.clock.has_crystal = false;
    pt_clock_tsc(&decoder->timing.clock, 0);
    events_drop(decoder);
    decoder->timing.exact_ns = checkpoint->exact_ns;
    decoder->machine.vmcs = checkpoint->vmcs;
    decoder->modes.state = checkpoint->state;
    decoder->events.last_cbr = checkpoint->last_cbr;
    decoder->machine.next_in_guest = checkpoint->in_guest;
    runs_change_machine(decoder);
    decoder->reader.at = checkpoint->search_from;
    pt_skip_to_psb(&decoder->reader);
}

static void begin_at(struct pt_decoder *decoder, const struct region *region, u64 ip)
{
    /* Calls and returns in a kernel that cannot be followed leave the program's own as they were. */
    bool is_back = ip == decoder->recovery.user_resume_ip &&
                   decoder->locator->owner == decoder->recovery.user_resume_owner;
    bool stays_in_kernel =
        decoder->recovery.user_resume_ip && is_kernel_address(ip) && !region_has_code(region);
    if (!stays_in_kernel) {
        if (decoder->place.tracing == TRACING_LOST && !is_back)
            return_stack_clear(&decoder->returns);
        decoder->recovery.user_resume_ip = 0;
    }
    decoder->place.block = graph_block(decoder->graph, NULL, region, ip, decoder->modes.bits);
    decoder->place.ip = ip;
    decoder->place.tracing = TRACING_FOLLOWED;
    decoder->place.has_moved = decoder->recovery.follows_tnt = false;
    runs_begin(decoder);
    holes_commit(decoder);
}

void holes_resume(struct pt_decoder *decoder, u64 ip)
{
    runs_tell_locator(decoder, OCCASION_RESUME);
    begin_at(decoder, region_at(decoder, ip), ip);
}

void holes_resume_at_tip(struct pt_decoder *decoder, u64 ip)
{
    /*
     * If the TIP was deferred, bits of the TNT before it belong after it, and there is no telling how many.
     */
    if (decoder->recovery.defers_tips && decoder->recovery.follows_tnt)
        return;
    runs_tell_locator(decoder, OCCASION_RESUME);
    const struct region *region = region_at(decoder, ip);
    if (region_has_code(region)) {
        begin_at(decoder, region, ip);
    } else {
        runs_begin(decoder);
        lose(decoder, hole_for_missing_code(region, ip));
    }
}
