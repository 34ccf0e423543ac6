/*
 * An entry is five numbers: the time since the last entry, the outgoing and incoming threads, the CPU and the
 * flags. Threads and CPUs count from 1, with 0 for none. A number is stored seven bits to a byte, lowest
 * first; the top bit says that more follow.
 */
#include "timeline/switch_log.h"

enum { GROUP_BITS = 7, MORE = 1 << GROUP_BITS };

enum { LONGEST_ENTRY = 5 * (64 / GROUP_BITS + 1) };

/* Returns its end. */
static u8 *put(u8 *at, u64 number)
{
    for (; number >= MORE; number >>= GROUP_BITS)
        *at++ = (u8)(number | MORE);
    *at++ = (u8)number;
    return at;
}

static u64 take(const struct switch_log *log, size_t *at)
{
    u64 number = 0;
    for (unsigned shift = 0;; shift += GROUP_BITS) {
        u64 byte = log->bytes.items[(*at)++];
        number |= byte % MORE << shift;
        if (byte < MORE)
            return number;
    }
}

static u64 number_of(const struct thread *thread)
{
    return thread ? history_of(thread)->index + 1 : 0;
}

static struct thread *thread_of(const struct threads *threads, u64 number)
{
    return number ? &threads->all.items[number - 1]->thread : NULL;
}

void switch_log_add(struct switch_log *log, const struct context_switch *change)
{
    VEC_RESERVE(&log->bytes, LONGEST_ENTRY);
    u8 *at = put(log->bytes.items + log->bytes.count, change->time_ns - log->last_ns);
    at = put(at, number_of(change->out));
    at = put(at, number_of(change->in));
    at = put(at, (u32)change->cpu + 1);
    log->bytes.count = (size_t)(put(at, change->flags) - log->bytes.items);
    log->last_ns = change->time_ns;
}

bool switch_log_next(const struct switch_log *log, const struct threads *threads,
                     struct switch_reader *reader)
{
    if (reader->at == log->bytes.count)
        return false;
    struct context_switch *change = &reader->change;
    change->time_ns += take(log, &reader->at);
    u64 out = take(log, &reader->at), in = take(log, &reader->at);
    change->out = thread_of(threads, out);
    change->in = thread_of(threads, in);
    change->machine = threads->all.items[max_u64(out, in) - 1]->thread.machine;
    change->cpu = (i32)(take(log, &reader->at) - 1);
    change->flags = (u32)take(log, &reader->at);
    return true;
}
