#include "perfdata/deferred_chains.h"

#include "base/keyed.h"
#include "perfdata/sample_parser.h"

bool deferred_chains_add(deferred_chains *chains, struct cursor body)
{
    u64 cookie = cursor_u64(&body), count = cursor_u64(&body);
    if (body.failed || count > cursor_left(&body) / sizeof(u64))
        return false;
    VEC_PUSH(chains, (struct deferred_chain){cookie, cursor_bytes(&body, count * sizeof(u64)), count});
    return true;
}

void deferred_chains_finish(deferred_chains *chains)
{
    KEYED_SORT(chains);
}

void deferred_chains_join(const deferred_chains *chains, struct word_list *call_chain)
{
    size_t count = call_chain->count;
    if (count < 2 || word_at(*call_chain, count - 2) != (u64)MARKER_USER_DEFERRED)
        return;
    const struct deferred_chain *user = KEYED_FIND(chains, word_at(*call_chain, count - 1));
    call_chain->tail = user ? user->addresses : NULL;
    call_chain->tail_count = user ? user->count : 0;
    call_chain->count = count - 1 + call_chain->tail_count;
}
