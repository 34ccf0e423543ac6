/*
 * Finds where things lie in the files of a recording, without asking what they mean. Every range that it
 * hands out lies within its file, however damaged that is. A perf.data file has:
 *
 * - a header;
 * - an attr for each event, which is the kernel's struct perf_event_attr, with the event's ids;
 * - the records (section.h);
 * - the features, which are facts about the machine and the recording, added when perf ends.
 *
 * In pipe mode perf could not seek, so attrs and features come as records too. A directory recording has
 * further files that hold only records.
 */
#pragma once

#include "perfdata/layout.h"
#include "perfdata/section.h"

/* perf's numbers for the features that are read here. */
enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNTS = 7,
    FEATURE_CPU_DESCRIPTION = 8,
    FEATURE_CPUID = 9,
    FEATURE_MEMORY = 10,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESCRIPTIONS = 12,
    FEATURE_PMU_NAMES = 16,
    FEATURE_DIRECTORY_FORMAT = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_COUNT /* later ones hold nothing that is needed */
};

/* The bytes of one event's attr, and of its array of ids. */
struct stored_attr {
    struct cursor attr, ids;
};

/* Set the first three fields and leave the rest zero. The bytes of its files must outlive it. */
struct container {
    const char *scratch_dir; /* needed only while files are added */
    problem_list *problems;
    struct error *error;

    struct recording_layout layout;
    VEC(struct stored_attr) attrs;         /* in pipe mode these are records instead */
    struct cursor features[FEATURE_COUNT]; /* likewise; `start` is NULL for a missing one */
    VEC(struct section) sections;
};

/* Whether a recording that pt2db can read may begin with these bytes, however few they are. */
bool container_may_begin_with(const u8 *bytes, size_t size);

/* The first file has the header; any others hold only records. */
bool container_add_file(struct container *container, const char *name, const u8 *bytes, size_t size);
/* Call when all files are added. Adds a problem if the header tells of others that hold records. */
void container_check_files(struct container *container, const char *name);
void container_close(struct container *container);

/* Visits the records of each file in turn. */
void container_walk(const struct container *container, record_visitor *visit, void *context);

/* Takes a FEATURE record. False if it is damaged. */
bool container_add_feature(struct container *container, const struct record *record);

/* Reads a string as features hold them, with its padded size first. Returns a copy, or NULL if damaged. */
const char *feature_string(struct cursor *feature, struct arena *arena);
