/* Losing the thread of execution, and finding it again. */
#include "pt/state.h"

void holes_commit(struct pt_decoder *decoder)
{
    for (size_t i = 0; i < TIPS_IN_DOUBT; i++)
        decoder->sure_samples[i] = decoder->output->samples.count;
    decoder->sure_runs = decoder->output->runs.count;
}

void holes_checkpoint(struct pt_decoder *decoder)
{
    holes_commit(decoder);
    decoder->checkpoint = (struct checkpoint){.search_from = decoder->checkpoint.search_from,
                                              .samples = decoder->output->samples.count,
                                              .runs = decoder->output->runs.count,
                                              .exact_ns = decoder->exact_ns,
                                              .vmcs = decoder->vmcs,
                                              .state = decoder->state,
                                              .last_cbr = decoder->events.last_cbr,
                                              .in_guest = decoder->in_guest};
}

static void lose(struct pt_decoder *decoder, struct hole hole)
{
    hole.offset = decoder->reader.at;
    if (decoder->flow == FLOW_ON && !hole.ip)
        hole.ip = decoder->ip;
    output_add_hole(decoder->output, hole);
    holes_commit(decoder);
    decoder->last_hole = hole;
    decoder->flow = FLOW_LOST;
    decoder->async_type = 0;
    decoder->cycles = 0;
    decoder->emulated.bits_left = 0;
    decoder->is_stale = true;
}

void holes_add(struct pt_decoder *decoder, enum problem_kind kind, const char *cause)
{
    if (decoder->flow != FLOW_ON)
        timing_tell_host(decoder, OCCASION_RESUME);
    timing_begin_run(decoder);
    lose(decoder, (struct hole){.kind = kind, .cause = cause});
    decoder->user_resume_ip = 0;
}

static void take_back_doubtful(struct pt_decoder *decoder)
{
    output_rewind(decoder->output, decoder->sure_samples[decoder->tip_count % TIPS_IN_DOUBT],
                  decoder->sure_runs);
}

void holes_out_of_order(struct pt_decoder *decoder, const char *cause)
{
    take_back_doubtful(decoder);
    holes_add(decoder, PROBLEM_BAD_PACKET, cause);
}

void holes_no_code(struct pt_decoder *decoder)
{
    const struct block *block = decoder->block;
    if (block->end == BLOCK_BAD_CODE)
        holes_mismatch(decoder, "the trace runs into bytes that are no instruction");
    else
        lose(decoder, hole_for_missing_code(block->key.region, block->last));
}

void holes_mismatch(struct pt_decoder *decoder, const char *cause)
{
    const struct region *region = decoder->block->key.region;
    take_back_doubtful(decoder);
    lose(decoder, (struct hole){.kind = PROBLEM_MISMATCH,
                                .cause = cause,
                                .image = region ? region->image : NULL,
                                .ip = decoder->block->last});
    timing_tell_host(decoder, OCCASION_MISMATCH);
    decoder->user_resume_ip = 0;
}

void holes_empty_return_stack(struct pt_decoder *decoder)
{
    struct hole hole = decoder->last_hole;
    if (!hole.kind) {
        holes_mismatch(decoder, "a compressed return has no call");
        return;
    }
    hole.ip = decoder->block->last;
    hole.is_sequel = true;
    lose(decoder, hole);
}

void holes_bad_packet(struct pt_decoder *decoder, const char *cause)
{
    /* Damage reads as valid packets for a while, so nothing since the PSB can be trusted. */
    const struct checkpoint *checkpoint = &decoder->checkpoint;
    output_rewind(decoder->output, checkpoint->samples, checkpoint->runs);
    decoder->flow = FLOW_LOST;
    lose(decoder, (struct hole){.kind = PROBLEM_BAD_PACKET, .cause = cause});
    decoder->user_resume_ip = 0;
    decoder->clock.has_crystal = false;
    pt_clock_tsc(&decoder->clock, 0);
    events_drop(decoder);
    decoder->exact_ns = checkpoint->exact_ns;
    decoder->vmcs = checkpoint->vmcs;
    decoder->state = checkpoint->state;
    decoder->events.last_cbr = checkpoint->last_cbr;
    decoder->next_in_guest = checkpoint->in_guest;
    decoder_change_machine(decoder);
    decoder->reader.at = checkpoint->search_from;
    pt_skip_to_psb(&decoder->reader);
}

static void place(struct pt_decoder *decoder, const struct region *region, u64 ip)
{
    /* Calls and returns in a kernel that cannot be followed leave the program's own as they were. */
    bool is_back = ip == decoder->user_resume_ip && decoder->host->owner == decoder->user_resume_owner;
    bool stays_in_kernel = decoder->user_resume_ip && is_kernel_address(ip) && !region_has_code(region);
    if (!stays_in_kernel) {
        if (decoder->flow == FLOW_LOST && !is_back)
            decoder->return_depth = 0;
        decoder->user_resume_ip = 0;
    }
    decoder->block = graph_block(decoder->graph, NULL, region, ip, decoder->bits);
    decoder->ip = ip;
    decoder->flow = FLOW_ON;
    decoder->has_moved = decoder->follows_tnt = false;
    timing_begin_run(decoder);
    holes_commit(decoder);
}

void holes_resume(struct pt_decoder *decoder, u64 ip)
{
    timing_tell_host(decoder, OCCASION_RESUME);
    place(decoder, decoder->host->find(decoder->host, ip), ip);
}

void holes_resume_at_tip(struct pt_decoder *decoder, u64 ip)
{
    /*
     * If the TIP was deferred, bits of the TNT before it belong after it, and there is no telling how many.
     */
    if (decoder->defers_tips && decoder->follows_tnt)
        return;
    timing_tell_host(decoder, OCCASION_RESUME);
    const struct region *region = decoder->host->find(decoder->host, ip);
    if (region_has_code(region)) {
        place(decoder, region, ip);
    } else {
        timing_begin_run(decoder);
        lose(decoder, hole_for_missing_code(region, ip));
    }
}
