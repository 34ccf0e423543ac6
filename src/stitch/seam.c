#include "stitch/seam.h"

struct mended_branch seam_close(struct seam *seam, struct decoded_piece *decoded, struct graph *graph)
{
    struct trace_output *output = &decoded->output;
    struct seam before = *seam;
    *seam = (struct seam){output->open_block, output->open_cycles};
    bool begins_with_hole = output->holes.count && output->runs.items[0].hole;
    if (!decoded->piece->follows_another || !before.open_block || begins_with_hole)
        return (struct mended_branch){0};

    for (u32 at = 0; at < output->samples.count; at++) {
        const struct edge *old = output->samples.items[at];
        if (old->key.event != EVENT_BRANCHES)
            continue;
        output->samples.items[at] = graph_prolong(graph, old, before.open_block);
        return (struct mended_branch){
            .old = old, .edge = output->samples.items[at], .sample = at, .cycles = before.open_cycles};
    }
    /* The whole piece lies within one stretch, which stays open. */
    if (seam->open_block)
        seam->open_block = graph_prolong_block(graph, seam->open_block, before.open_block);
    seam->open_cycles += before.open_cycles;
    return (struct mended_branch){0};
}
