/* The frame of a recording: its header, where attrs and features lie, and its runs of records. */
#pragma once

#include "perfdata/layout.h"
#include "perfdata/section.h"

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

struct stored_attr {
    struct cursor attr, ids;
};

/* Zero is an empty one, but for the first three fields. The bytes of its files must outlive it. */
struct container {
    const char *scratch_dir; /* needed only while files are added */
    problem_list *problems;
    struct error *error;

    struct recording_layout layout;
    VEC(struct stored_attr) attrs;         /* in pipe mode these are records instead */
    struct cursor features[FEATURE_COUNT]; /* likewise; `start` is NULL for a missing one */
    VEC(struct section) sections;
};

/* Whether these first bytes, however few, can be those of a recording that is read here. */
bool container_may_begin_with(const u8 *bytes, size_t size);

/* The first file has the header; any others hold only records. */
bool container_add_file(struct container *container, const char *name, const u8 *bytes, size_t size);
/* Once all are added: a problem if the header tells of records in files that are not among them. */
void container_check_files(struct container *container, const char *name);
void container_close(struct container *container);

void container_walk(const struct container *container, record_visitor *visit, void *context);

/* Takes a FEATURE record. False if it is damaged. */
bool container_add_feature(struct container *container, const struct record *record);

/* Steps over a string as features hold them, with its padded size first, and returns a copy. */
const char *feature_string(struct cursor *feature, struct arena *arena);
