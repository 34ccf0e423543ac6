/*
 * The user parts of call chains that the kernel unwinds only on its way back to user space. The samples taken
 * until then end with a cookie, which names the CALLCHAIN_DEFERRED record that they share.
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

/* Puts the user part in the place of a chain's cookie, or nothing if that record was lost. */
void deferred_chains_join(const deferred_chains *chains, struct word_list *call_chain);
