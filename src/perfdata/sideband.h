/* The records that say who ran where and what was mapped. The index costs 16 bytes a record. */
#pragma once

#include "base/build_id.h"
#include "perfdata/record.h"

/* MMAP and MMAP2. */
struct sideband_mmap {
    i32 pid, tid;
    u64 start, size, file_offset;
    const char *path;
    bool is_executable;
    struct build_id build_id; /* only if the record has one */
    u32 major, minor;         /* these are 0 unless it is an MMAP2 without a build-id */
    u64 inode;
};

struct sideband_comm {
    i32 pid, tid;
    const char *name;
    bool is_exec;
};

/* FORK and EXIT. */
struct sideband_task {
    i32 pid, parent_pid, tid, parent_tid;
    bool is_made_up; /* perf's FORK for a thread that was already running: it inherits no mappings */
};

/* SWITCH and SWITCH_CPU_WIDE. The thread that goes out or comes in is the origin's. */
struct sideband_switch {
    bool is_out, is_preempted;
    i32 other_pid, other_tid; /* the next thread if is_out, else the previous; -1 in a SWITCH */
};

struct sideband_itrace_start {
    i32 pid, tid;
};

enum ksymbol_kind { KSYMBOL_UNKNOWN, KSYMBOL_BPF, KSYMBOL_OUT_OF_LINE };

struct sideband_ksymbol {
    u64 address;
    u32 size;
    u16 kind; /* enum ksymbol_kind */
    bool is_removed;
    const char *name;
};

struct sideband_text_poke {
    u64 address;
    u16 old_size, new_size;
    const u8 *old_bytes, *new_bytes;
};

/* Strings and bytes point into the recording. */
struct sideband {
    enum record_type type;
    enum cpu_mode cpu_mode;
    u64 moment;
    struct record_origin origin; /* in a record of moment 0, its pid, tid and cpu are -1 */
    union {
        struct sideband_mmap mmap;
        struct sideband_comm comm;
        struct sideband_task task;
        struct sideband_switch context_switch;
        struct sideband_itrace_start itrace_start;
        struct sideband_ksymbol ksymbol;
        struct sideband_text_poke text_poke;
    };
};

/* By moment, and in file order within one. Damaged records are problems, and are not among them. */
size_t recording_sideband_count(const struct recording *recording);
void recording_sideband(const struct recording *recording, size_t index, struct sideband *sideband);
