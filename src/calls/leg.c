#include "calls/leg.h"

#include "base/cursor.h"

#include <string.h>

typedef u16 narrow_counts __attribute__((vector_size(BUNDLE_MOST_STOPS * sizeof(u16))));
typedef u32 wide_counts __attribute__((vector_size(BUNDLE_MOST_STOPS * sizeof(u32))));

/* Where a leg has come to, in a copy that the compiler can keep in registers. */
struct filling {
    struct leg *leg;
    u64 sample, instructions;
    size_t stop_count;
};

/* Copies the most stops that a bundle can have, and counts those that this one has. */
static ALWAYS_INLINE void add_bundle(struct filling *at, struct known_bundle *known, u32 size)
{
    struct leg *leg = at->leg;
    u64 places;
    narrow_counts narrow;
    memcpy(&places, known->places, sizeof places);
    memcpy(&narrow, known->instructions_to, sizeof narrow);
    places += (at->sample - leg->first) * (UINT64_MAX / 255); /* no byte overflows */
    wide_counts wide = __builtin_convertvector(narrow, wide_counts) + (u32)at->instructions;
    size_t stop_count = at->stop_count;
    at->stop_count += known->stop_count;
    at->instructions += known->instructions;
    at->sample += size;
    known->uses++;
    memcpy(leg->places + stop_count, &places, sizeof places);
    memcpy(leg->instructions_to + stop_count, &wide, sizeof wide);
}

static ALWAYS_INLINE void add_rows(u32 *rows, const struct bundles *bundles, u32 bundle)
{
    const u32 *indexes = bundles->edge_indexes.items + bundles->edges[bundle_number(bundle)].first;
    for (u32 i = 0; i < bundle_size(bundle); i++)
        rows[i] = indexes[i];
}

/* Up to `end`, but for where the leg's instructions would grow too many. False if it has stopped for that. */
static ALWAYS_INLINE bool add_samples(struct filling *at, struct pairer *pairer, struct paired_piece *piece, u64 end,
                                      u32 owner)
{
    struct leg *leg = at->leg;
    for (; at->sample < end; at->sample++) {
        const struct edge *edge = piece->decoded.output.samples.items[at->sample];
        if (UNLIKELY(at->instructions + edge->instructions > UINT32_MAX / 2) && at->sample > leg->first)
            return false;
        if (piece->has_all_rows)
            piece->rows.items[at->sample] = edge->index;
        if (UNLIKELY(!pairer->edge_counts.items[edge->index]++))
            VEC_PUSH(&piece->new_edges, (struct first_use){edge, owner});
        at->instructions += edge->instructions;
        leg->places[at->stop_count] = (u8)(at->sample - leg->first);
        leg->instructions_to[at->stop_count] = (u32)at->instructions;
        at->stop_count += edge_concerns_stack(edge);
    }
    return at->instructions <= UINT32_MAX / 2;
}

void leg_take(struct leg *leg, struct pairer *pairer, struct paired_piece *piece, u64 first, u64 end, u32 owner)
{
    const struct trace_output *output = &piece->decoded.output;
    const struct bundle_use *use = output->bundles.items + leg->next_use;
    const struct bundle_use *last_use = output->bundles.items + output->bundles.count;
    struct known_bundle *by_number = pairer->bundles.by_number;
    u32 *rows = piece->has_all_rows ? piece->rows.items : NULL;
    struct filling at = {.leg = leg, .sample = first};
    leg->first = first;
    end = min_u64(end, first + LONGEST_LEG);
    while (use < last_use && use->first < first)
        use++;
    for (;; use++) {
        if (UNLIKELY(use == last_use || use->first != at.sample) &&
            (!add_samples(&at, pairer, piece, use == last_use ? end : min_u64(use->first, end), owner) ||
             at.sample == end))
            break;
        u32 size = bundle_size(use->bundle);
        struct known_bundle *known = &by_number[bundle_number(use->bundle)];
        if (UNLIKELY(at.sample + size > end)) {
            if (at.sample == first) /* else the next leg has room for it */
                add_samples(&at, pairer, piece, end, owner);
            break;
        }
        if (LIKELY(known->uses)) {
            if (rows)
                add_rows(rows + at.sample, &pairer->bundles, use->bundle);
            add_bundle(&at, known, size);
        } else if (add_samples(&at, pairer, piece, at.sample + size, owner)) {
            bundles_learn(&pairer->bundles, use->bundle, output->samples.items + use->first);
        } else {
            break;
        }
    }
    leg->end = at.sample;
    leg->instructions = at.instructions;
    leg->stop_count = at.stop_count;
    leg->next_use = (size_t)(use - output->bundles.items);
}
