#include "calls/log_walk.h"

void frame_store_open(struct frame_store *store, struct thread_stacks *stacks,
                      const struct packed_piece *pieces, struct spill *spill)
{
    spill_pages_flush(&stacks->common.log_pages);
    *store = (struct frame_store){.stacks = stacks,
                                  .pieces = pieces,
                                  .spill = spill,
                                  .first_places = mem_alloc(stacks->all.count, sizeof *store->first_places)};
    for (size_t i = 0; i < stacks->all.count; i++) {
        store->first_places[i] = store->place_count + 1;
        store->place_count += stacks->all.items[i]->stack.now.frame_count;
    }
}

void frame_store_close(struct frame_store *store)
{
    free(store->first_places);
}

struct resumption frame_store_resumption(const struct frame_store *store, u64 resumption)
{
    struct resumption read;
    spill_read(store->spill, resumption - 1, &read, sizeof read);
    return read;
}

const struct log_entry *log_walk_next(struct log_walk *walk)
{
    const struct frame_store *store = walk->store;
    for (; walk->thread < store->stacks->all.count; walk->thread++) {
        const struct frame_log *log = &store->stacks->all.items[walk->thread]->stack.log;
        const struct log_entry *entry = frame_log_next(log, &store->stacks->common.log_pages, &walk->cursor);
        if (entry) {
            walk->place = walk->passed + 1;
            walk->passed += entry->type == LOG_PAIRED ? entry->count : 1;
            return entry;
        }
    }
    return NULL;
}
