#include "stitch/sample_totals.h"

/* The kernel's numbers for events of the types EVENT_SOFTWARE and EVENT_HARDWARE. */
enum { CPU_CLOCK = 0, TASK_CLOCK = 1, CYCLES = 0, REFERENCE_CYCLES = 9 };

/* A clock's period is in ns. Cycles tell time only by how many samples a second were asked for. */
static u64 time_of(const struct event *event, u64 period)
{
    u32 counter = (u32)event->config; /* above that, a hybrid machine names the kind of core */
    if (event->type == EVENT_SOFTWARE && (event->config == CPU_CLOCK || event->config == TASK_CLOCK))
        return period;
    bool counts_cycles = event->type == EVENT_HARDWARE && (counter == CYCLES || counter == REFERENCE_CYCLES);
    return counts_cycles && event->is_frequency && event->period ? NS_PER_SECOND / event->period : 0;
}

/* A damaged recording may have any periods, and SQLite's sum() fails where it overflows. */
static void add_sums(struct sample_sums *sums, struct sample_sums more)
{
    const u64 most = UINT64_C(1) << 52;
    sums->samples += more.samples;
    sums->period = min_u64(sums->period + min_u64(more.period, most), most);
    sums->time_ns = min_u64(sums->time_ns + min_u64(more.time_ns, most), most);
}

static struct sample_total *total_for(struct sample_totals *totals, struct sample_total_key key, bool *is_new)
{
    struct sample_total *total = hash_intern(&totals->set, &totals->arena, &(struct sample_total){.key = key},
                                             sizeof *total, sizeof key, is_new);
    if (*is_new)
        VEC_PUSH(&totals->list, total);
    return total;
}

void sample_totals_add(struct sample_totals *totals, struct sample_total_key key, u64 period)
{
    bool is_new;
    struct sample_total *total = total_for(totals, key, &is_new);
    add_sums(&total->self, (struct sample_sums){1, period, time_of(key.event, period)});
    for (; is_new && (key.path = key.path->parent); total = total->parent)
        total->parent = total_for(totals, key, &is_new);
}

static int compare_totals(const void *left, const void *right)
{
    const struct sample_total_key *a = &(*(struct sample_total *const *)left)->key,
                                  *b = &(*(struct sample_total *const *)right)->key;
    if (a->path != b->path)
        return compare_u64(a->path->id, b->path->id);
    if (a->event != b->event)
        return compare_u64(a->event->index, b->event->index);
    return compare_u64((u64)a->comm_thread->thread_id << 32 | a->comm_thread->comm_id,
                       (u64)b->comm_thread->thread_id << 32 | b->comm_thread->comm_id);
}

void sample_totals_finish(struct sample_totals *totals)
{
    VEC_SORT(&totals->list, compare_totals);
    for (size_t i = totals->list.count; i--;) {
        struct sample_total *total = totals->list.items[i];
        add_sums(&total->all, total->self);
        if (total->parent)
            add_sums(&total->parent->all, total->all);
    }
}

void sample_totals_free(struct sample_totals *totals)
{
    VEC_FREE(&totals->list);
    hash_free(&totals->set);
    arena_free(&totals->arena);
}
