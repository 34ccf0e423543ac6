#include "calls/examples.h"

#include "base/hash.h"

void examples_open(struct examples *examples, struct bitset *functions)
{
    *examples = (struct examples){.functions = functions, .count = bitset_count(functions)};
    examples->by_rank = mem_zalloc(examples->count, sizeof *examples->by_rank);
    for (size_t i = 0; i < examples->count; i++)
        examples->by_rank[i].highest_lot = UINT64_MAX;
    pthread_mutex_init(&examples->lock, NULL);
}

void examples_close(struct examples *examples)
{
    for (size_t i = 0; i < examples->count; i++)
        VEC_FREE(&examples->by_rank[i].calls);
    free(examples->by_rank);
    pthread_mutex_destroy(&examples->lock);
}

static bool beats(const struct example *a, const struct example *b)
{
    if (a->lot != b->lot)
        return a->lot < b->lot;
    return a->call_ns != b->call_ns ? a->call_ns < b->call_ns : a->elapsed_ns < b->elapsed_ns;
}

/* The list is in order of lot, and has room for one more. */
static void insert(struct function_examples *own, struct example example)
{
    VEC_RESERVE(&own->calls, 1);
    struct example *at = own->calls.items + own->calls.count;
    for (; at > own->calls.items && beats(&example, at - 1); at--)
        *at = at[-1];
    *at = example;
    own->calls.count += own->calls.count < EXAMPLES_OF_A_FUNCTION;
    if (own->calls.count == EXAMPLES_OF_A_FUNCTION)
        own->highest_lot = VEC_LAST(&own->calls)->lot;
}

void examples_offer(struct examples *examples, u32 function_index, u64 call_ns, u64 elapsed_ns, u64 weight)
{
    struct function_examples *own = &examples->by_rank[bitset_rank(examples->functions, function_index)];
    u64 lot = hash_bytes((u64[]){call_ns, elapsed_ns}, 2 * sizeof(u64)) / weight;
    if (lot > own->highest_lot)
        return;
    pthread_mutex_lock(&examples->lock);
    insert(own, (struct example){lot, call_ns, elapsed_ns});
    pthread_mutex_unlock(&examples->lock);
}
