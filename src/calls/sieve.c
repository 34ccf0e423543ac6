#include "calls/sieve.h"

struct ancestor {
    u64 place, last_descendant;
    u32 function;
};

struct sifting {
    struct sieve *sieve;
    const struct frame_store *store;
    const struct setup *setup;
    packing_buffer bytes;
    VEC(struct ancestor) ancestors; /* of the entry in hand, outermost first */
    struct bitset continued;        /* the places of rows that another continues; whole after one pass */
    bool is_first_pass, has_resumptions, has_changed;
};

static void keep(struct sifting *sifting, u64 place, u32 function)
{
    sifting->has_changed |= !bitset_has(&sifting->sieve->places, place);
    bitset_add(&sifting->sieve->places, place);
    bitset_add(&sifting->sieve->functions, function);
}

static void keep_ancestors(struct sifting *sifting)
{
    for (size_t i = sifting->ancestors.count; i-- > 0;) {
        const struct ancestor *ancestor = &sifting->ancestors.items[i];
        if (bitset_has(&sifting->sieve->places, ancestor->place))
            return;
        keep(sifting, ancestor->place, ancestor->function);
    }
}

static void keep_paired(struct sifting *sifting, const struct log_entry *entry, u64 place)
{
    const struct unpacker unpacker = unpacker_for(&sifting->store->pieces[entry->piece].frames.records);
    size_t size = unpacker.records.size;
    VEC_RESERVE(&sifting->bytes, entry->count * size + PACKED_SLACK);
    memset(sifting->bytes.items + entry->count * size, 0, PACKED_SLACK);
    spill_read(sifting->store->spill, unpacker.records.offset + entry->first * size, sifting->bytes.items,
               entry->count * size);
    for (u64 i = 0; i < entry->count; i++) {
        u64 field = unpack_field(&unpacker, sifting->bytes.items + i * size, PACKED_FUNCTION_AND_KIND);
        keep(sifting, place + i, packed_function_index((u32)field));
    }
    keep_ancestors(sifting);
}

static bool is_long(const struct setup *setup, u64 elapsed_ns, u64 instructions)
{
    return (setup->shows_time ? elapsed_ns : instructions) >= setup->selection->survey.threshold;
}

static void sift_resumed(struct sifting *sifting, const struct frame *frame, u64 place)
{
    const struct bitset *kept = &sifting->sieve->places;
    struct resumption resumption = frame_store_resumption(sifting->store, frame->resumption);
    const struct call_so_far *call = &resumption.call;
    u64 first = frame_store_place(sifting->store, call->first_row);
    sifting->has_resumptions = true;
    bitset_add(&sifting->continued, frame_store_place(sifting->store, resumption.continues));
    if (bitset_has(kept, place) ||
        is_long(sifting->setup, call->end_ns - min_u64(call->entry_ns, call->end_ns), call->instructions))
        keep(sifting, first, frame->function);
    if (!sifting->is_first_pass && bitset_has(kept, first) && !bitset_has(&sifting->continued, place))
        keep(sifting, place, frame->function);
}

static void sift_frame(struct sifting *sifting, const struct frame *frame, u64 place)
{
    if (is_long(sifting->setup, frame->elapsed_ns, frame->tally.instructions) ||
        (sifting->setup->selection->survey.functions.count &&
         graph_function_by_index(sifting->setup->graph, frame->function)->is_named))
        keep(sifting, place, frame->function);
    if (frame->resumption)
        sift_resumed(sifting, frame, place);
    if (bitset_has(&sifting->sieve->places, place))
        keep_ancestors(sifting);
    VEC_PUSH(&sifting->ancestors, (struct ancestor){place, place + frame->descendants, frame->function});
}

static void sift_once(struct sifting *sifting)
{
    struct log_walk walk = {.store = sifting->store};
    sifting->has_changed = false;
    sifting->ancestors.count = 0;
    for (const struct log_entry *entry; (entry = log_walk_next(&walk));) {
        while (sifting->ancestors.count && VEC_LAST(&sifting->ancestors)->last_descendant < walk.place)
            sifting->ancestors.count--;
        if (entry->type == LOG_FRAME || entry->type == LOG_ROOT)
            sift_frame(sifting, &entry->frame, walk.place);
        else if (entry->type == LOG_PAIRED && sifting->is_first_pass)
            keep_paired(sifting, entry, walk.place);
    }
}

void sieve_make(struct sieve *sieve, const struct frame_store *store, const struct setup *setup)
{
    struct sifting sifting = {.sieve = sieve, .store = store, .setup = setup, .is_first_pass = true};
    *sieve = (struct sieve){0};
    bitset_reset(&sieve->places, store->place_count + 1);
    bitset_reset(&sieve->functions, graph_function_count(setup->graph));
    bitset_reset(&sifting.continued, store->place_count + 1);
    sift_once(&sifting);
    sifting.is_first_pass = false;
    /*
     * A first row may be kept for the sake of a later one, and then needs its ancestors, which were suspended
     * with it. Those hold each other up, so a few passes settle all.
     */
    while (sifting.has_resumptions && sifting.has_changed)
        sift_once(&sifting);
    sieve->count = bitset_count(&sieve->places);
    VEC_FREE(&sifting.bytes);
    VEC_FREE(&sifting.ancestors);
    bitset_free(&sifting.continued);
}

void sieve_free(struct sieve *sieve)
{
    bitset_free(&sieve->places);
    bitset_free(&sieve->functions);
}
