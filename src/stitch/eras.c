#include "stitch/eras.h"

#include <malloc.h>

/* Some 5 MB of graph, or a few short processes. */
enum { FIRST_MOST_MOVED = 16 << 10 };

static struct era *begin_era(struct eras *eras)
{
    struct era *era = mem_zalloc(1, sizeof *era), *last = eras->current;
    era->number = last ? last->number + 1 : 0;
    era->graph = last ? graph_new_beside(eras->sites->graph) : eras->sites->graph;
    era->ids = last ? mem_zalloc(1, sizeof *era->ids) : &eras->sites->lasting;
    era->pairers = mem_zalloc(eras->workers + 1, sizeof *era->pairers);
    era->pacers = mem_zalloc(eras->workers + 1, sizeof *era->pacers);
    era->slot_count = 1; /* for as long as it is the current one */
    return eras->current = era;
}

void eras_open(struct eras *eras, struct sites *sites, unsigned workers)
{
    *eras = (struct eras){.sites = sites, .workers = workers, .most_moved = FIRST_MOST_MOVED};
    begin_era(eras);
}

static void add_counts(struct eras *eras, const struct era *era, const struct pairer *pairer)
{
    while (eras->site_counts.count < eras->sites->edges.count)
        VEC_PUSH(&eras->site_counts, 0);
    for (size_t i = 0; i < min_u64(pairer->edge_counts.count, era->ids->capacity); i++)
        if (era->ids->by_index[i])
            eras->site_counts.items[era->ids->by_index[i] - 1] += pairer->edge_counts.items[i];
}

static void add_paces(struct eras *eras, const struct era *era, const pace_list *paces)
{
    paces_extend(&eras->site_paces, eras->sites->edges.count);
    for (size_t i = 0; i < min_u64(paces->count, era->ids->capacity); i++)
        if (era->ids->by_index[i])
            eras->site_paces.items[era->ids->by_index[i] - 1] += paces->items[i];
}

void eras_leave(struct eras *eras, struct era *era)
{
    if (--era->slot_count)
        return;
    for (unsigned i = 0; i <= eras->workers; i++) {
        add_counts(eras, era, &era->pairers[i]);
        pairer_free(&era->pairers[i]);
        add_paces(eras, era, &era->pacers[i].paces);
        VEC_FREE(&era->pacers[i].paces);
    }
    if (era->number) {
        graph_free(era->graph);
        edge_ids_free(era->ids);
        free(era->ids);
    }
    free(era->pairers);
    free(era->pacers);
    free(era);
}

struct era *eras_enter(struct eras *eras)
{
    struct era *era = eras->current;
    const struct edge_ids *ids = era->ids;
    /* The others have to be made again in a new era, so they must be the fewer. */
    if (ids->moved > eras->most_moved && ids->moved > ids->count / 2) {
        if (ids->moved_again > ids->moved / 2) {
            eras->most_moved *= 2; /* the processes are still running, and need more room */
        } else {
            begin_era(eras);
            eras_leave(eras, era);
        }
    }
    eras->current->slot_count++;
    return eras->current;
}

u64 *eras_finish(struct eras *eras)
{
    bool had_others = eras->current->number;
    eras_leave(eras, eras->current);
    eras->current = NULL;
    sites_finish(eras->sites);
    /* The graphs were spread over the workers' heaps, from which the main thread cannot take them again. */
    if (had_others)
        malloc_trim(0);
    u64 *counts = eras->site_counts.items;
    eras->site_counts.items = NULL;
    return counts;
}

void eras_close(struct eras *eras)
{
    if (eras->current)
        free(eras_finish(eras));
    VEC_FREE(&eras->site_paces);
}
