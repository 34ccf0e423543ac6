#include "calls/frame_log.h"

static u64 spilled_count(const struct frame_log *log)
{
    return log->blocks.count * LOG_BLOCK_ENTRIES;
}

u64 frame_log_size(const struct frame_log *log)
{
    return spilled_count(log) + log->newest.count;
}

u64 frame_log_add(struct frame_log *log, struct spill *spill, const struct log_entry *entry)
{
    if (log->newest.count == LOG_BLOCK_ENTRIES) {
        VEC_PUSH(&log->blocks, spill_append(spill, log->newest.items, LOG_BLOCK_ENTRIES * sizeof *entry));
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
                    log->blocks.items[position / LOG_BLOCK_ENTRIES] +
                        position % LOG_BLOCK_ENTRIES * sizeof *entry,
                    entry, sizeof *entry);
}

const struct log_entry *frame_log_read(const struct frame_log *log, struct spill *spill, u64 position,
                                       struct log_window *window)
{
    u64 block = position / LOG_BLOCK_ENTRIES;
    if (block == log->blocks.count)
        return &log->newest.items[position % LOG_BLOCK_ENTRIES];
    if (window->log != log || window->block != block)
        spill_read(spill, log->blocks.items[block], window->entries, sizeof window->entries);
    window->log = log;
    window->block = block;
    return &window->entries[position % LOG_BLOCK_ENTRIES];
}

void frame_log_free(struct frame_log *log)
{
    VEC_FREE(&log->blocks);
    VEC_FREE(&log->newest);
}
