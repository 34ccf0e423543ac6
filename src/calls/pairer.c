#include "calls/pairer.h"

void pairer_free(struct pairer *pairer)
{
    VEC_FREE(&pairer->edge_counts);
    frame_sums_free(&pairer->sums);
    VEC_FREE(&pairer->open);
    VEC_FREE(&pairer->chain_marks);
    bitset_free(&pairer->listed_runs);
}

void pairer_make_room(struct pairer *pairer, size_t edge_count)
{
    while (pairer->edge_counts.count < edge_count)
        VEC_PUSH(&pairer->edge_counts, 0);
}

void pairer_recount(struct pairer *pairer, const struct edge *old, const struct edge *edge)
{
    pairer_make_room(pairer, max_u64(old->index, edge->index) + 1);
    pairer->edge_counts.items[old->index]--;
    pairer->edge_counts.items[edge->index]++;
}
