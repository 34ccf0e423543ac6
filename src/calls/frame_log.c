#include "calls/frame_log.h"

static u64 spilled_count(const struct frame_log *log)
{
    return log->pages.count * LOG_PAGE_ENTRIES;
}

u64 frame_log_size(const struct frame_log *log)
{
    return spilled_count(log) + log->newest.count;
}

u64 frame_log_add(struct frame_log *log, struct spill *spill, const struct log_entry *entry)
{
    if (log->newest.count == LOG_PAGE_ENTRIES) {
        VEC_PUSH(&log->pages, spill_append(spill, log->newest.items, LOG_PAGE_ENTRIES * sizeof *entry));
        log->newest.count = 0;
    }
    VEC_PUSH(&log->newest, *entry);
    return frame_log_size(log) - 1;
}

void frame_log_replace(struct frame_log *log, struct spill *spill, u64 position,
                       const struct log_entry *entry)
{
    if (position >= spilled_count(log))
        log->newest.items[position - spilled_count(log)] = *entry;
    else
        spill_write(spill,
                    log->pages.items[position / LOG_PAGE_ENTRIES] +
                        position % LOG_PAGE_ENTRIES * sizeof *entry,
                    entry, sizeof *entry);
}

static const struct log_entry *read_at(const struct frame_log *log, struct spill *spill, u64 position,
                                       struct log_reader *reader)
{
    u64 page = position / LOG_PAGE_ENTRIES;
    if (page == log->pages.count)
        return &log->newest.items[position % LOG_PAGE_ENTRIES];
    if (reader->log != log || reader->page != page)
        spill_read(spill, log->pages.items[page], reader->entries, sizeof reader->entries);
    reader->log = log;
    reader->page = page;
    return &reader->entries[position % LOG_PAGE_ENTRIES];
}

const struct log_entry *frame_log_next(const struct frame_log *log, struct spill *spill,
                                       struct log_cursor *cursor)
{
    while (!cursor->roots_left) {
        if (cursor->position == frame_log_size(log)) {
            cursor->position = 0;
            return NULL;
        }
        const struct log_entry *entry = read_at(log, spill, cursor->position++, &cursor->reader);
        if (entry->type == LOG_ROOT_LIST) {
            cursor->roots_first = entry->first;
            cursor->roots_left = entry->count;
        } else if (entry->type != LOG_ROOT) {
            return entry;
        }
    }
    return read_at(log, spill, cursor->roots_first + --cursor->roots_left, &cursor->root_reader);
}

void frame_log_free(struct frame_log *log)
{
    VEC_FREE(&log->pages);
    VEC_FREE(&log->newest);
}
