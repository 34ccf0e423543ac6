#include "calls/frame_log.h"

static u64 spilled_count(const struct frame_log *log)
{
    return log->pages.count * LOG_PAGE_ENTRIES;
}

u64 frame_log_size(const struct frame_log *log)
{
    return spilled_count(log) + log->newest.count;
}

u64 frame_log_add(struct frame_log *log, struct spill_pages *pages, const struct log_entry *entry)
{
    if (log->newest.count == LOG_PAGE_ENTRIES) {
        VEC_PUSH(&log->pages, spill_pages_add(pages, log->newest.items));
        log->newest.count = 0;
    }
    VEC_PUSH(&log->newest, *entry);
    return frame_log_size(log) - 1;
}

void frame_log_replace(struct frame_log *log, struct spill_pages *pages, u64 position,
                       const struct log_entry *entry)
{
    if (position >= spilled_count(log))
        log->newest.items[position - spilled_count(log)] = *entry;
    else
        spill_pages_change(pages,
                           log->pages.items[position / LOG_PAGE_ENTRIES] +
                               position % LOG_PAGE_ENTRIES * sizeof *entry,
                           entry, sizeof *entry);
}

static const struct log_entry *read_in_order(const struct frame_log *log, struct spill_pages *pages,
                                             u64 position)
{
    u64 page = position / LOG_PAGE_ENTRIES;
    const struct log_entry *entries = page == log->pages.count
                                          ? log->newest.items
                                          : spill_pages_read(pages, log->pages.items, log->pages.count, page);
    return &entries[position % LOG_PAGE_ENTRIES];
}

static const struct log_entry *read_root(const struct frame_log *log, struct spill_pages *pages, u64 position,
                                         struct log_reader *reader)
{
    u64 page = position / LOG_PAGE_ENTRIES;
    if (page == log->pages.count)
        return &log->newest.items[position % LOG_PAGE_ENTRIES];
    if (reader->log != log || reader->page != page)
        spill_read(pages->spill, log->pages.items[page], reader->entries, sizeof reader->entries);
    reader->log = log;
    reader->page = page;
    return &reader->entries[position % LOG_PAGE_ENTRIES];
}

const struct log_entry *frame_log_next(const struct frame_log *log, struct spill_pages *pages,
                                       struct log_cursor *cursor)
{
    while (!cursor->roots_left) {
        if (cursor->position == frame_log_size(log)) {
            cursor->position = 0;
            return NULL;
        }
        const struct log_entry *entry = read_in_order(log, pages, cursor->position++);
        if (entry->type == LOG_ROOT_LIST) {
            cursor->roots_first = entry->first;
            cursor->roots_left = entry->count;
        } else if (entry->type != LOG_ROOT) {
            return entry;
        }
    }
    return read_root(log, pages, cursor->roots_first + --cursor->roots_left, &cursor->root_reader);
}

void frame_log_free(struct frame_log *log)
{
    VEC_FREE(&log->pages);
    VEC_FREE(&log->newest);
}
