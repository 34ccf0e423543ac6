#include "perfdata/sideband_walk.h"

#include "base/pipeline.h"

enum { RECORDS_OF_A_BATCH = 1024 };

struct walk {
    const struct recording *recording;
    void (*visit)(void *context, const struct sideband *record);
    void *context;
    size_t next;
};

struct batch {
    size_t first, count;
    struct sideband records[RECORDS_OF_A_BATCH];
};

static bool next_batch(void *context, void *item)
{
    struct walk *walk = context;
    struct batch *batch = item;
    batch->first = walk->next;
    batch->count = min_u64(recording_sideband_count(walk->recording) - walk->next, RECORDS_OF_A_BATCH);
    walk->next += batch->count;
    return batch->count;
}

static void parse(void *context, void *item, unsigned worker)
{
    (void)worker;
    const struct walk *walk = context;
    struct batch *batch = item;
    for (size_t i = 0; i < batch->count; i++)
        recording_sideband(walk->recording, batch->first + i, &batch->records[i]);
}

static void visit_batch(void *context, void *item)
{
    const struct walk *walk = context;
    const struct batch *batch = item;
    for (size_t i = 0; i < batch->count; i++)
        walk->visit(walk->context, &batch->records[i]);
}

void sideband_walk(const struct recording *recording, struct pool *pool,
                   void (*visit)(void *context, const struct sideband *record), void *context)
{
    struct pool *own_pool = pool ? NULL : pool_open(1);
    pipeline_run(pool ? pool : own_pool,
                 &(struct pipeline){.context = &(struct walk){recording, visit, context, 0},
                                    .item_size = sizeof(struct batch),
                                    .produce = next_batch,
                                    .stages = {{parse, visit_batch}}});
    if (own_pool)
        pool_close(own_pool);
}
