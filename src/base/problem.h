/* A loss that does not stop the conversion. Each becomes a row of `errors`. */
#pragma once

#include "base/vec.h"

enum problem_kind {
    PROBLEM_NONE,
    PROBLEM_OVERFLOW,
    PROBLEM_LOST_DATA,
    PROBLEM_SNAPSHOT_GAP,
    PROBLEM_MISSING_CODE,
    PROBLEM_WRONG_CODE,
    PROBLEM_MISMATCH,
    PROBLEM_BAD_PACKET,
    PROBLEM_BAD_RECORD,
    PROBLEM_TRUNCATED_FILE,
    PROBLEM_LOST_RECORDS,
    PROBLEM_UNSUPPORTED,
    PROBLEM_TRACE_STOP,    /* a filter or another event stopped the trace */
    PROBLEM_BAD_FILE,      /* a jitdump, kallsyms, kcore or other companion file is cut or garbled */
    PROBLEM_DOUBTFUL_CODE, /* the recording cannot tell which of two codes was at an address */
    PROBLEM_VM_TIME,       /* a guest's timestamps cannot be put on the host's clock */
    PROBLEM_STACK_LIMIT,
    PROBLEM_KIND_COUNT
};

/* The value of errors.kind, such as "missing-code". */
const char *problem_kind_name(enum problem_kind kind);

/* A problem found outside the trace itself. */
struct problem {
    enum problem_kind kind;
    u64 time_ns;       /* 0 if unknown */
    i32 cpu, pid, tid; /* -1 if unknown */
    u64 ip;
    u64 count;
    char *message; /* names the file, build-id or offset concerned */
};

typedef VEC(struct problem) problem_list;

/* Adds one with a count of 1 and no place, which the caller may fill in before adding another. */
struct problem *problem_add(problem_list *list, enum problem_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void problem_list_free(problem_list *list);
