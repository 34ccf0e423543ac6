/*
 * The records of one file. Opening a section follows the chain of record sizes, to find how far it can be
 * trusted, and unpacks compressed records. So walking it afterwards cannot fail. Neither reads trace bytes.
 */
#pragma once

#include "base/cursor.h"
#include "base/problem.h"
#include "perfdata/record.h"
#include "perfdata/unpack.h"

enum section_end {
    SECTION_WHOLE,
    SECTION_SHORT,  /* its last record goes past its end */
    SECTION_BROKEN, /* a record's size is impossible */
};

struct section {
    const char *name;
    const u8 *file; /* offsets count from here */
    u64 start, end;

    /* section_open() fills in the rest. */
    enum section_end ending;
    u64 stop; /* the offset of the record at fault, unless it is whole */
    u64 packed_bytes;
    struct unpacked unpacked;
    char *unpacked_name;
};

/*
 * Fails only if the compressed records unpack to too much. It adds problems for those records alone: what
 * `ending` means depends on the file's header, so the caller reports that.
 */
bool section_open(struct section *section, const char *scratch_dir, problem_list *problems,
                  struct error *error);
void section_close(struct section *section);

/* Visits the records in the order that recording_each_record() describes. */
void section_walk(const struct section *section, record_visitor *visit, void *context);
/* Drops its pages from resident memory. */
void section_release(const struct section *section);
