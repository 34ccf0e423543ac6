/*
 * What a recording says about itself and the machine that made it, from the features (container.h). Any of
 * these may be missing, as in a truncated file: text is then NULL, and a number 0.
 */
#pragma once

#include "base/build_id.h"
#include "base/vec.h"
#include "perfdata/record.h"

struct recorded_build_id {
    const char *path;
    struct build_id id;
    i32 machine_pid; /* -1 for the host */
    enum cpu_mode cpu_mode;
};

/* One instant on two clocks, which lets perf time be turned into a date. */
struct wall_clock {
    bool is_known;
    i32 clockid;  /* of perf time */
    u64 wall_ns;  /* since 1970 */
    u64 clock_ns; /* perf time */
};

struct recording_facts {
    const char *hostname, *os_release, *perf_version, *arch, *cpu_description;
    const char *cpuid;
    u32 cpu_family, cpu_model; /* from an x86 cpuid */
    u32 cpus_available, cpus_online;
    u64 memory_kb;
    const char *command_line; /* its words, with spaces between them */
    struct wall_clock wall_clock;
    VEC(struct recorded_build_id) build_ids; /* in file order; those in MMAP2 records are not here */
};

const struct recording_facts *recording_facts(const struct recording *recording);
