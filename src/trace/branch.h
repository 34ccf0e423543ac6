/* The kinds of sample, and the flags of a branch. The flags have perf's values, and databases hold them. */
#pragma once

enum branch_flag {
    BRANCH = 1 << 0, /* set in every branch */
    BRANCH_CALL = 1 << 1,
    BRANCH_RETURN = 1 << 2,
    BRANCH_CONDITIONAL = 1 << 3,
    BRANCH_SYSTEM = 1 << 4, /* a system call, or the return from one */
    BRANCH_ASYNC = 1 << 5,  /* no instruction asked for it */
    BRANCH_INTERRUPT = 1 << 6,
    BRANCH_ABORT = 1 << 7, /* of a transaction */
    BRANCH_BEGIN = 1 << 8, /* tracing begins; it has no source */
    BRANCH_END = 1 << 9,   /* tracing ends; it may have no target */
    BRANCH_VM_ENTRY = 1 << 11,
    BRANCH_VM_EXIT = 1 << 12,

    /* The processor's state, which is in samples.flags but not in branch_type. */
    STATE_IN_TRANSACTION = 1 << 10,
    STATE_INTERRUPTS_OFF = 1 << 13,
};

enum {
    TYPE_HARDWARE_INTERRUPT = BRANCH | BRANCH_CALL | BRANCH_ASYNC | BRANCH_INTERRUPT,
    TYPE_VM_ENTRY = BRANCH | BRANCH_CALL | BRANCH_VM_ENTRY,
    TYPE_VM_EXIT = BRANCH | BRANCH_CALL | BRANCH_ASYNC | BRANCH_VM_EXIT,
};

enum trace_event {
    EVENT_BRANCHES,
    EVENT_INSTRUCTIONS,
    EVENT_TRANSACTIONS,
    EVENT_PTWRITE,
    EVENT_CBR,
    EVENT_MWAIT,
    EVENT_PWRE,
    EVENT_EXSTOP,
    EVENT_PWRX,
    EVENT_EVT,
    EVENT_IFLAG,
    EVENT_FIRST_RECORDED, /* plus the index of an event of the recording */
};
