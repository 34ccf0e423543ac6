/*
 * One file's run of records. Opening it follows the chain of record sizes to find how far it can be trusted,
 * and unpacks compressed records; so walking it afterwards cannot fail. Neither touches a trace payload.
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

/* Adds problems for compressed data only: what the ending means is for the caller to say. */
bool section_open(struct section *section, const char *scratch_dir, problem_list *problems,
                  struct error *error);
void section_close(struct section *section);

void section_walk(const struct section *section, record_visitor *visit, void *context);
/* Lets its pages leave resident memory. */
void section_release(const struct section *section);
