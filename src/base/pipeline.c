#include "base/pipeline.h"

#include "base/memory.h"

/* An item under way, and the task that runs its current stage. */
struct slot {
    struct task task;
    const struct pipeline *pipeline;
    size_t stage;
    void *item;
};

/* The items under way. Number n of the sequence is in slot n % size. */
struct ring {
    struct pool *pool;
    const struct pipeline *pipeline;
    struct slot *slots;
    size_t size, stage_count;
    u64 entered[PIPELINE_MOST_STAGES + 1]; /* how many items have entered each stage, and left the last */
};

static void run_stage(struct task *task, unsigned worker)
{
    struct slot *slot = CONTAINER_OF(task, struct slot, task);
    slot->pipeline->stages[slot->stage].parallel(slot->pipeline->context, slot->item, worker);
}

static void enter(struct ring *ring, size_t stage)
{
    struct slot *slot = &ring->slots[ring->entered[stage]++ % ring->size];
    slot->stage = stage;
    if (stage < ring->stage_count)
        pool_submit(ring->pool, &slot->task, run_stage);
}

/* The oldest item in a stage, or NULL. */
static struct slot *oldest_in(struct ring *ring, size_t stage)
{
    u64 number = ring->entered[stage + 1];
    return number < ring->entered[stage] ? &ring->slots[number % ring->size] : NULL;
}

/* An item moves on only when all older ones have, which is what keeps the serial functions in order. */
static void pass_on_finished(struct ring *ring)
{
    for (size_t stage = 0; stage < ring->stage_count; stage++) {
        for (struct slot *slot; (slot = oldest_in(ring, stage)) && slot->task.is_done; enter(ring, stage + 1))
            if (ring->pipeline->stages[stage].then_serial)
                ring->pipeline->stages[stage].then_serial(ring->pipeline->context, slot->item);
    }
}

static bool produce(struct ring *ring)
{
    struct slot *slot = &ring->slots[ring->entered[0] % ring->size];
    if (!slot->item)
        *slot = (struct slot){.pipeline = ring->pipeline, .item = mem_zalloc(1, ring->pipeline->item_size)};
    if (!ring->pipeline->produce(ring->pipeline->context, slot->item))
        return false;
    enter(ring, 0);
    return true;
}

void pipeline_run(struct pool *pool, const struct pipeline *pipeline)
{
    /* Two items for each thread, so that one is waiting while the other is worked on. */
    struct ring ring = {.pool = pool, .pipeline = pipeline, .size = 2 * (size_t)pool_jobs(pool)};
    ring.slots = mem_zalloc(ring.size, sizeof *ring.slots);
    while (ring.stage_count < PIPELINE_MOST_STAGES && pipeline->stages[ring.stage_count].parallel)
        ring.stage_count++;

    for (bool has_more = true;;) {
        pass_on_finished(&ring);
        u64 left = ring.entered[ring.stage_count], under_way = ring.entered[0] - left;
        if (has_more && under_way < ring.size)
            has_more = produce(&ring);
        else if (under_way)
            pool_help(pool, &ring.slots[left % ring.size].task);
        else
            break;
    }

    for (size_t i = 0; i < ring.size; i++) {
        if (ring.slots[i].item && pipeline->free_item)
            pipeline->free_item(ring.slots[i].item);
        free(ring.slots[i].item);
    }
    free(ring.slots);
}
