#include "pt/runs.h"

static void find_block_anew(struct pt_decoder *decoder)
{
    const struct block_key *key = &decoder->place.block->key;
    const struct region *region = region_at(decoder, key->start);
    if (region != key->region)
        decoder->place.block =
            graph_block(decoder->graph, key->previous, region, key->start, decoder->modes.bits);
}

void runs_tell_locator(struct pt_decoder *decoder, enum occasion occasion)
{
    struct locator *locator = decoder->locator;
    locator->arrive(locator, occasion, timing_now_ns(&decoder->timing), decoder->reader.at);
    decoder->runs.is_stale = true;
    if (locator->generation == decoder->runs.generation)
        return;
    decoder->runs.generation = locator->generation;
    decoder->cache->jumps.generation++;
    if (is_followed(decoder))
        find_block_anew(decoder);
}

static void begin_at(struct pt_decoder *decoder, u64 time_ns, u64 cycles)
{
    const struct locator *locator = decoder->locator;
    time_ns = timing_clamp(&decoder->timing, max_u64(time_ns, locator->earliest_ns));
    output_begin_run(decoder->output, time_ns, locator->owner, decoder->modes.state, cycles);
}

void runs_begin(struct pt_decoder *decoder)
{
    u64 now_ns = timing_now_ns(&decoder->timing);
    decoder->locator->run_ns = now_ns;
    if (UNLIKELY(now_ns >= decoder->locator->wake_ns))
        runs_tell_locator(decoder, OCCASION_TIME);
    begin_at(decoder, now_ns, decoder->runs.cycles);
    decoder->runs.cycles = 0;
    decoder->runs.is_stale = false;
}

void runs_change_owner(struct pt_decoder *decoder)
{
    begin_at(decoder, 0, 0); /* the output raises this to the time of the run before */
}

void runs_change_machine(struct pt_decoder *decoder)
{
    struct pt_machine *machine = &decoder->machine;
    if (machine->in_guest == machine->next_in_guest)
        return;
    machine->in_guest = machine->next_in_guest;
    runs_tell_locator(decoder, machine->in_guest ? OCCASION_ENTER_GUEST : OCCASION_LEAVE_GUEST);
}

void runs_add_note(struct pt_decoder *decoder, enum problem_kind kind, const char *cause)
{
    output_add_hole(decoder->output, (struct hole){.kind = kind,
                                                   .cause = cause,
                                                   .ip = is_followed(decoder) ? decoder->place.ip : 0,
                                                   .offset = decoder->reader.at,
                                                   .is_note = true,
                                                   .is_local = true});
}

void runs_take_tsc(struct pt_decoder *decoder, u64 payload, bool may_be_guest)
{
    enum tsc_verdict verdict = timing_tsc(&decoder->timing, &decoder->machine, payload, may_be_guest);
    if (verdict == TSC_CONTRADICTS)
        runs_add_note(decoder, PROBLEM_DOUBTFUL_TIME, "a timestamp does not lie between those around it");
    if (verdict != TSC_TAKEN)
        return;
    output_limit_time(decoder->output, decoder->timing.exact_ns); /* times from CYCs may have overshot */
    decoder->runs.is_stale = true;
}
