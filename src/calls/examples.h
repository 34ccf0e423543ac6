/*
 * A survey's examples of the calls that it leaves out: when some of them ran, for each function that has
 * stored calls too. `pt2db zoom` goes there for the typical calls to compare a slow one with.
 *
 * Each call that is offered stands for some number of calls, and draws a lot that favours it by as much. The
 * lots depend on the calls alone, so the examples do not depend on the order of the offers.
 */
#pragma once

#include "base/bitset.h"

#include <pthread.h>

enum { EXAMPLES_OF_A_FUNCTION = 48 };

struct example {
    u64 lot; /* the lowest win */
    u64 call_ns, elapsed_ns;
};

struct function_examples {
    _Atomic u64 highest_lot; /* that can still win */
    VEC(struct example) calls;
};

struct examples {
    const struct bitset *functions;    /* those to keep examples of */
    struct function_examples *by_rank; /* in that set */
    size_t count;
    pthread_mutex_t lock;
};

void examples_open(struct examples *examples, struct bitset *functions);
void examples_close(struct examples *examples);

/* On any thread. The function must be one of the set. */
void examples_offer(struct examples *examples, u32 function_index, u64 call_ns, u64 elapsed_ns, u64 weight);
