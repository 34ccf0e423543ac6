/*
 * Raw records, and what most of them have in common. After its header a perf.data file is a sequence of
 * records, each of which begins with its type, some flags ("misc") and its size.
 *
 * A "moment" is a point on the side-band's clock, by which records and trace are put in order. It is perf
 * time in ns if recording_is_timed(), else the number of a record in the file, from 1.
 *
 * perf "makes up" records for the threads and mappings that were there before it began. Those have moment 0.
 */
#pragma once

#include "base/cursor.h"

#define MOMENT_NEVER UINT64_MAX

struct recording;

enum record_type {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_THROTTLE = 5,
    RECORD_UNTHROTTLE = 6,
    RECORD_FORK = 7,
    RECORD_READ = 8,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_AUX = 11,
    RECORD_ITRACE_START = 12,
    RECORD_LOST_SAMPLES = 13,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_NAMESPACES = 16,
    RECORD_KSYMBOL = 17,
    RECORD_BPF_EVENT = 18,
    RECORD_CGROUP = 19,
    RECORD_TEXT_POKE = 20,
    RECORD_AUX_OUTPUT_HW_ID = 21,
    RECORD_CALLCHAIN_DEFERRED = 22,
    /* From here on perf writes them, not the kernel, and they have no origin (struct record_origin). */
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_AUXTRACE = 71,
    RECORD_AUXTRACE_ERROR = 72,
    RECORD_THREAD_MAP = 73,
    RECORD_CPU_MAP = 74,
    RECORD_STAT_CONFIG = 75,
    RECORD_STAT = 76,
    RECORD_STAT_ROUND = 77,
    RECORD_EVENT_UPDATE = 78,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_FINISHED_INIT = 82,
    RECORD_COMPRESSED2 = 83,
    RECORD_BPF_METADATA = 84,
};

/* Whose code a record or an address is about. The numbers are the kernel's. */
enum cpu_mode {
    CPU_MODE_UNKNOWN,
    CPU_MODE_KERNEL,
    CPU_MODE_USER,
    CPU_MODE_HYPERVISOR,
    CPU_MODE_GUEST_KERNEL,
    CPU_MODE_GUEST_USER,
};

static inline bool cpu_mode_is_guest(enum cpu_mode mode)
{
    return mode == CPU_MODE_GUEST_KERNEL || mode == CPU_MODE_GUEST_USER;
}

enum { RECORD_HEADER_BYTES = 8 };

struct record {
    u32 type; /* enum record_type, or one that is newer */
    u16 misc;
    u16 size; /* with the header */
    const u8 *bytes;
    /* The bytes after an AUXTRACE or TRACING_DATA, which `size` leaves out. Fewer in a truncated file. */
    const u8 *payload;
    u64 payload_size;
    /* Where it lies, for messages: the name of a file, or of its unpacked data, and the offset in that. */
    const char *source;
    u64 offset;
};

/* Checks nothing, and leaves the other members as they are. */
static inline void record_read_header(struct record *record, const u8 *bytes)
{
    record->type = load_u32(bytes);
    record->misc = load_u16(bytes + 4);
    record->size = load_u16(bytes + 6);
    record->bytes = bytes;
}

static inline struct record record_at(const u8 *bytes)
{
    struct record record = {0};
    record_read_header(&record, bytes);
    return record;
}

static inline struct cursor record_body(const struct record *record)
{
    return cursor_over(record->bytes + RECORD_HEADER_BYTES, record->size - RECORD_HEADER_BYTES);
}

static inline enum cpu_mode record_cpu_mode(const struct record *record)
{
    unsigned mode = record->misc & 7;
    return mode <= CPU_MODE_GUEST_USER ? (enum cpu_mode)mode : CPU_MODE_UNKNOWN;
}

/* Which event wrote a record, in which thread, on which CPU and when. perf calls this sample_id. */
struct record_origin {
    const struct event *event; /* never NULL */
    u64 id;                    /* 0 if not recorded */
    u64 time_ns;               /* 0 if not recorded */
    i32 pid, tid, cpu;         /* -1 if not recorded */
    /*
     * For a guest's record that `perf inject` merged in: the hypervisor's pid and the virtual CPU. Else -1.
     */
    i32 machine_pid, vcpu;
};

/*
 * A time field as it is used here. Both 0 and all ones mean no time, and a database holds none above
 * INT64_MAX.
 */
static inline u64 record_time(u64 field)
{
    return field == UINT64_MAX ? 0 : min_u64(field, INT64_MAX);
}

/* "MMAP2" and so on; NULL for an unknown type. */
const char *record_type_name(u32 type);

typedef void record_visitor(void *context, const struct record *record);

/*
 * Visits each record in file order. One that was compressed comes after the COMPRESSED record in which it
 * ends.
 */
void recording_each_record(const struct recording *recording, record_visitor *visit, void *context);
