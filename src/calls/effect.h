/*
 * What a branch seems to do to the call stack, by its own instruction and the symbols at its two ends. It is
 * worked out once for each edge, and picks the stack rules that are asked about it (rules.c).
 */
#pragma once

#include "trace/edge.h"

/* Their order means nothing, but that EFFECT_NONE is 0. */
enum stack_effect {
    EFFECT_NONE, /* within one function, as most branches are */
    EFFECT_CALL,
    EFFECT_RETURN,
    EFFECT_JUMP,          /* to another function */
    EFFECT_LEAVE_STUB,    /* from a PLT entry or retpoline to the real function */
    EFFECT_ENTER_BINDER,  /* from a PLT to the dynamic linker, which finds that function on its first call */
    EFFECT_ENTER,         /* a system call, an interrupt, or a host thread's entry to a guest */
    EFFECT_LEAVE,         /* back from one */
    EFFECT_GUEST_PAUSES,  /* a VM exit, as the guest's thread sees it */
    EFFECT_GUEST_RESUMES, /* a VM entry, likewise */
    EFFECT_BEGIN,         /* of tracing */
    EFFECT_END,
    EFFECT_ABORT,   /* of a transaction */
    EFFECT_UNKNOWN, /* the code at its source is missing, so only its target tells anything */
    EFFECT_NOT_A_BRANCH,

    /* No edge has these. A rule gives a branch one of them, to pass it on to later rules. */
    EFFECT_ON_OTHER_STACK, /* a return or indirect jump, after the stack pointer was loaded */
    EFFECT_COME_BACK,      /* the frame of the kernel or of untraced code has just ended */
    EFFECT_COUNT
};

/* For an edge that is complete but for its classification. */
enum stack_effect effect_of(const struct edge *edge);
