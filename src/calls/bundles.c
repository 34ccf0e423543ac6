#include "calls/bundles.h"

#include <string.h>

void bundles_settle(struct bundles *bundles, u64 *edge_counts)
{
    for (size_t number = 0; number < bundles->capacity; number++) {
        struct known_bundle *known = &bundles->by_number[number];
        if (known->uses <= 1)
            continue;
        struct bundle_edges edges = bundles->edges[number];
        for (u32 i = 0; i < edges.count; i++)
            edge_counts[bundles->edge_indexes.items[edges.first + i]] += known->uses - 1;
        known->uses = 1;
    }
    bundles->most_uses = 1;
}

static void grow(struct bundles *bundles, size_t capacity)
{
    struct known_bundle *old = bundles->by_number;
    bundles->by_number = mem_zalloc_table(capacity, sizeof *old);
    if (old)
        memcpy(bundles->by_number, old, bundles->capacity * sizeof *old);
    free(old);
    bundles->edges = mem_resize(bundles->edges, capacity, sizeof *bundles->edges);
    bundles->capacity = capacity;
}

void bundles_prepare(struct bundles *bundles, const struct trace_output *output, u64 *edge_counts)
{
    if (!output->bundles.count)
        return;
    bool is_other_epoch = output->bundle_epoch != bundles->epoch;
    if (is_other_epoch || bundles->most_uses + output->bundles.count >= UINT32_MAX)
        bundles_settle(bundles, edge_counts);
    if (is_other_epoch) {
        bundles_free(bundles);
        *bundles = (struct bundles){.epoch = output->bundle_epoch};
    }
    bundles->most_uses += output->bundles.count;
    if (output->bundle_count > bundles->capacity)
        grow(bundles, 2 * (size_t)output->bundle_count);
}

void bundles_free(struct bundles *bundles)
{
    free(bundles->by_number);
    free(bundles->edges);
    VEC_FREE(&bundles->edge_indexes);
}

void bundles_learn(struct bundles *bundles, u32 bundle, const struct edge *const *samples)
{
    struct known_bundle known = {.uses = 1};
    u32 size = bundle_size(bundle);
    for (u32 place = 0; place < size; place++) {
        const struct edge *edge = samples[place];
        if (__builtin_add_overflow(known.instructions, edge->instructions, &known.instructions))
            return;
        if (!edge_concerns_stack(edge))
            continue;
        if (known.stop_count == BUNDLE_MOST_STOPS)
            return;
        known.places[known.stop_count] = (u8)place;
        known.instructions_to[known.stop_count++] = known.instructions;
    }
    bundles->by_number[bundle_number(bundle)] = known;
    bundles->edges[bundle_number(bundle)] = (struct bundle_edges){(u32)bundles->edge_indexes.count, size};
    for (u32 place = 0; place < size; place++)
        VEC_PUSH(&bundles->edge_indexes, samples[place]->index);
}
