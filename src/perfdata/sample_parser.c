/*
 * Fields are read in the order in which the kernel writes them. Beware that old copies of linux/perf_event.h
 * list the AUX field too early.
 */
#include "perfdata/sample_parser.h"

/* The bits of an event's read_format: what comes with the value of a counter. */
enum read_format {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
};

/* Two bits of branch_sample_type that add words to a branch stack. A branch is from, to and flags. */
enum { BRANCH_HW_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19, BRANCH_WORDS = 3 };

static struct word_list read_words(struct cursor *body, u64 count, size_t words_each)
{
    /* A record has under 64 KiB, so a larger count fails all the same, and the product cannot overflow. */
    count = min_u64(count, UINT16_MAX) * words_each;
    const u8 *bytes = cursor_bytes(body, count * sizeof(u64));
    return (struct word_list){.bytes = bytes, .count = bytes ? count : 0};
}

static u64 word_if(struct cursor *body, u64 is_present)
{
    return is_present ? cursor_u64(body) : 0;
}

static size_t time_words(u64 format)
{
    return !!(format & READ_TIME_ENABLED) + !!(format & READ_TIME_RUNNING);
}

static size_t counter_words(u64 format)
{
    return 1 + !!(format & READ_ID) + !!(format & READ_LOST);
}

/*
 * A group is its size, the times, and then each member's value, id and losses. A single counter has the times
 * between its value and its id.
 */
static struct word_list read_counters(struct cursor *body, u64 format)
{
    if (!(format & READ_GROUP))
        return read_words(body, 1, time_words(format) + counter_words(format));
    struct cursor peek = *body;
    u64 members = min_u64(cursor_u64(&peek), UINT16_MAX);
    return read_words(body, 1, 1 + time_words(format) + members * counter_words(format));
}

size_t sample_counter_count(const struct sample *sample)
{
    u64 format = sample->origin.event->read_format;
    if (!sample->counters.count || !(format & READ_ID))
        return 0;
    return format & READ_GROUP ? word_at(sample->counters, 0) : 1;
}

struct sample_counter sample_counter(const struct sample *sample, size_t index)
{
    u64 format = sample->origin.event->read_format;
    size_t value_at = format & READ_GROUP ? 1 + time_words(format) + index * counter_words(format) : 0;
    size_t id_at = value_at + 1 + (format & READ_GROUP ? 0 : time_words(format));
    return (struct sample_counter){word_at(sample->counters, id_at), word_at(sample->counters, value_at)};
}

static struct word_list read_branches(struct cursor *body, u64 branch_sample_type)
{
    u64 count = cursor_u64(body);
    word_if(body, branch_sample_type & BRANCH_HW_INDEX);
    struct word_list branches = read_words(body, count, BRANCH_WORDS);
    if (branch_sample_type & BRANCH_COUNTERS)
        read_words(body, count, 1);
    return branches;
}

static struct sample_registers read_registers(struct cursor *body, u64 mask)
{
    u64 abi = cursor_u64(body);
    if (!abi)
        return (struct sample_registers){0};
    return (struct sample_registers){abi, mask, read_words(body, (u64)__builtin_popcountll(mask), 1)};
}

/* Its size, that many bytes, and unless the size is 0, how many of them are filled. */
static void skip_user_stack(struct cursor *body)
{
    u64 room = cursor_u64(body);
    cursor_bytes(body, room);
    word_if(body, room);
}

static void read_head(struct cursor *body, struct sample *sample)
{
    struct record_origin *origin = &sample->origin;
    u64 fields = origin->event->sample_type;
    word_if(body, fields & SAMPLE_IDENTIFIER);
    sample->ip = word_if(body, fields & SAMPLE_IP);
    if (fields & SAMPLE_TID) {
        origin->pid = (i32)cursor_u32(body);
        origin->tid = (i32)cursor_u32(body);
    }
    origin->time_ns = record_time(word_if(body, fields & SAMPLE_TIME));
    sample->address = word_if(body, fields & SAMPLE_ADDR);
    word_if(body, fields & SAMPLE_ID);
    word_if(body, fields & SAMPLE_STREAM_ID);
    if (fields & SAMPLE_CPU)
        origin->cpu = (i32)cursor_u64(body);
    sample->period = fields & SAMPLE_PERIOD ? cursor_u64(body) : origin->event->period;
}

static void read_lists(struct cursor *body, struct sample *sample)
{
    const struct event *event = sample->origin.event;
    u64 fields = event->sample_type;
    if (fields & SAMPLE_READ)
        sample->counters = read_counters(body, event->read_format);
    if (fields & SAMPLE_CALLCHAIN)
        sample->call_chain = read_words(body, cursor_u64(body), 1);
    if (fields & SAMPLE_RAW) {
        sample->raw_size = cursor_u32(body);
        sample->raw = cursor_bytes(body, sample->raw_size);
    }
    if (fields & SAMPLE_BRANCH_STACK)
        sample->branches = read_branches(body, event->branch_sample_type);
    if (fields & SAMPLE_REGS_USER)
        sample->user_registers = read_registers(body, event->sample_regs_user);
    if (fields & SAMPLE_STACK_USER)
        skip_user_stack(body);
}

static void read_tail(struct cursor *body, struct sample *sample)
{
    const struct event *event = sample->origin.event;
    u64 fields = event->sample_type;
    if (fields & SAMPLE_WEIGHT) {
        sample->weight = cursor_u64(body);
    } else if (fields & SAMPLE_WEIGHT_STRUCT) {
        sample->weight = cursor_u32(body);
        cursor_u32(body); /* two latencies */
    }
    sample->data_source = word_if(body, fields & SAMPLE_DATA_SRC);
    sample->transaction = word_if(body, fields & SAMPLE_TRANSACTION);
    if (fields & SAMPLE_REGS_INTR)
        sample->interrupt_registers = read_registers(body, event->sample_regs_intr);
    sample->physical_address = word_if(body, fields & SAMPLE_PHYS_ADDR);
    word_if(body, fields & SAMPLE_CGROUP);
    word_if(body, fields & SAMPLE_DATA_PAGE_SIZE);
    word_if(body, fields & SAMPLE_CODE_PAGE_SIZE);
    if (fields & SAMPLE_AUX) {
        u64 size = cursor_u64(body);
        sample->aux = cursor_bytes(body, size);
        sample->aux_size = size;
    }
}

bool sample_parse(const struct event_table *events, const struct record *record, struct sample *sample)
{
    *sample = (struct sample){.cpu_mode = record_cpu_mode(record)};
    if (!event_table_identify(events, record, &sample->origin))
        return false;
    struct cursor body = record_body(record);
    read_head(&body, sample);
    read_lists(&body, sample);
    read_tail(&body, sample);
    return !body.failed;
}

bool call_chain_marker(u64 entry, enum cpu_mode *mode)
{
    /* The kernel's PERF_CONTEXT_* values. It keeps all from -4095 up for markers. */
    static const struct {
        i64 entry;
        enum cpu_mode mode;
    } markers[] = {
        {-32, CPU_MODE_HYPERVISOR},     {-128, CPU_MODE_KERNEL},
        {-512, CPU_MODE_USER},          {MARKER_USER_DEFERRED, CPU_MODE_USER},
        {-2176, CPU_MODE_GUEST_KERNEL}, {-2560, CPU_MODE_GUEST_USER},
    };
    if (entry < (u64)-4095)
        return false;
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (entry == (u64)markers[i].entry)
            *mode = markers[i].mode;
    return true;
}

size_t sample_branch_count(const struct sample *sample)
{
    return sample->branches.count / BRANCH_WORDS;
}

struct sample_branch sample_branch(const struct sample *sample, size_t index)
{
    u64 flags = word_at(sample->branches, index * BRANCH_WORDS + 2);
    return (struct sample_branch){
        .from = word_at(sample->branches, index * BRANCH_WORDS),
        .to = word_at(sample->branches, index * BRANCH_WORDS + 1),
        .is_mispredicted = flags & 1,
        .cycles = (u16)(flags >> 4),
    };
}
