/*
 * An edge is a distinct sample: everything about it but its thread and its time. Millions of samples have
 * some ten thousand edges, so a sample is just a pointer to one, and whatever depends only on the code is
 * worked out once for each edge. Edges are shared by all threads, and never change.
 */
#pragma once

#include "trace/block.h"
#include "trace/branch.h"

/* What a frame is a call of. Functions without a name are told apart by the address of their entry. */
struct function {
    struct symbol *symbol; /* NULL where nothing is mapped */
    u64 ip;                /* 0 if it has a name, or if its entry is unknown */
    u32 index;             /* dense, but it depends on which thread came first */
    u32 hash;              /* of where it is, so it is the same from run to run */
    bool is_named;         /* see graph_name_functions() */
};

/* It is hashed as bytes, so it has no padding. */
struct edge_key {
    const struct block *block; /* the last of the stretch that led to it; NULL if no code was walked */
    const struct region *region, *to_region; /* of `ip` and `to_ip`; NULL where nothing is mapped */
    u64 ip;                                  /* 0 if unknown, as where tracing begins */
    u64 count; /* for a branch, the instructions of its stretch; for any other sample, its period */
    u32 event; /* enum trace_event */
    u32 type;  /* enum branch_flag */
    u64 to_ip; /* a branch's target, or 0 if unknown; for any other sample, its data address */
};

/* Only the first 32 bytes, which lie in one cache line, are read for every sample. */
struct edge {
    u32 index;        /* dense, but it depends on which thread came first: never let it order anything */
    u32 instructions; /* of its stretch; 0 if it is no branch */
    u8 effect;        /* what it does to the call stack; the graph's classifier sets this and the next */
    bool needs_stack; /* the innermost frames alone cannot settle that */
    bool to_stub;     /* the target is in a PLT entry or retpoline */
    bool to_entry;    /* the target is where a function begins, or may be, since it has no name */
    u32 to_function_hash;
    u64 return_ip; /* where a call or interrupt should return to; for a return, where it went */
    u32 to_function_index;
    bool concerns_stack;         /* it has an effect, or needs the stack */
    bool to_named;               /* the target's function is; see graph_name_functions() */
    bool to_setjmp, has_handler; /* see trace/idioms.h; the classifier sets these too */

    struct edge_key key;
    const struct function *to_function, *function; /* NULL if it is no branch */
    struct symbol *symbol, *to_symbol;             /* NULL where nothing is mapped */
    const struct inline_script
        *inlines; /* NULL unless its stretch has an inlined function that gets frames */
} __attribute__((aligned(32)));

static inline enum symbol_role role_of(const struct symbol *symbol)
{
    return symbol ? symbol->role : SYMBOL_UNNAMED;
}

static inline bool symbol_is_stub(const struct symbol *symbol)
{
    return role_of(symbol) == SYMBOL_STUB || role_of(symbol) == SYMBOL_PLT_HEADER;
}

/* In a trace of the kernel, this is the branch after which another thread has the CPU. */
static inline bool edge_enters_switch_to(const struct edge *edge)
{
    return role_of(edge->to_symbol) == SYMBOL_SWITCH_TO && edge->to_entry;
}
