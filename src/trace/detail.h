/* What a sample that is no branch carries besides its edge. Each kind becomes a row of a table of its own. */
#pragma once

#include "base/vec.h"

/* Each has the member of `struct detail` with its name. */
enum detail_kind {
    DETAIL_PTWRITE,
    DETAIL_CBR,
    DETAIL_MWAIT,
    DETAIL_PWRE,
    DETAIL_EXSTOP,
    DETAIL_PWRX,
    DETAIL_TRANSACTION,
    DETAIL_EVT,
    DETAIL_IFLAG,
    DETAIL_REGISTER_VALUE, /* a sample may have many */
    DETAIL_LAST_BRANCH,    /* likewise, up to LONGEST_BRANCH_STACK */
    DETAIL_FIELD,          /* of a tracepoint; likewise */
    DETAIL_KIND_COUNT
};

enum { LONGEST_BRANCH_STACK = 1024 };

/* Databases hold these numbers. */
enum transaction_change { TRANSACTION_BEGIN, TRANSACTION_COMMIT, TRANSACTION_ABORT };

/* `is_exact` says that a packet gave the sample's address. docs/schema.md has the other meanings. */
struct detail {
    u64 sample; /* its index in the decoder's output; once stitched, its id */
    enum detail_kind kind;
    union {
        struct {
            u64 payload, is_exact;
        } ptwrite;
        struct {
            u64 ratio, non_turbo_ratio; /* multiples of the bus clock; the second is 0 if unknown */
        } cbr;
        struct {
            u64 hints, extensions;
        } mwait;
        struct {
            u64 cstate, subcstate, is_by_hardware;
        } pwre;
        struct {
            u64 is_exact;
        } exstop;
        struct {
            u64 deepest_cstate, last_cstate, wake_reason;
        } pwrx;
        struct {
            u64 change; /* enum transaction_change */
        } transaction;
        struct {
            u64 type, vector, is_exact, fault_address, exit_qualification, exit_reason;
        } evt;
        struct {
            u64 old_flag, new_flag, is_by_branch;
        } iflag;
        struct {
            u64 number, value; /* perf's number for the register */
        } register_value;
        struct {
            u64 position, from_ip, to_ip, is_mispredicted, cycles; /* position 0 is the newest */
        } last_branch;
        struct {
            u32 event, position; /* indexes, in the recording and in the event's format */
            i64 number;
            const void *bytes; /* the recording's; NULL for a number */
            size_t size;
            bool is_text;
        } field;
    };
};

typedef VEC(struct detail) detail_list;
