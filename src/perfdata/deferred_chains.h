/*
 * Completes call chains whose user frames were recorded later than their sample.
 *
 * A new kernel can put off unwinding the user stack until it returns to user space. Each sample until then
 * ends its chain with a "cookie": a number that names the CALLCHAIN_DEFERRED record with those frames.
 */
#pragma once

#include "base/vec.h"
#include "perfdata/sample.h"

struct deferred_chain {
    u64 cookie; /* the key */
    const u8 *addresses;
    size_t count;
};

typedef VEC(struct deferred_chain) deferred_chains;

/* Takes the body of a CALLCHAIN_DEFERRED record. False if it is damaged. */
bool deferred_chains_add(deferred_chains *chains, struct cursor body);
/* Call once, after the last addition. */
void deferred_chains_finish(deferred_chains *chains);

/* Replaces a chain's cookie by the user frames, or by nothing if that record was lost. */
void deferred_chains_join(const deferred_chains *chains, struct word_list *call_chain);
