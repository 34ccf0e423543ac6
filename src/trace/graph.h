/*
 * The code that a trace has been through, as a graph that all threads share and extend. Code is decoded once;
 * after that a decoder steps from block to block by pointer, and a sample is a pointer to an edge.
 *
 * A "stretch" is the straight code from a branch target to the next taken branch. Its blocks are keyed by the
 * block before them, so an edge knows every instruction that led up to it: that makes insn_count and the run
 * counts of instructions a property of the edge, at no cost for each sample.
 */
#pragma once

#include "image/image.h"
#include "trace/branch.h"
#include "x86/instruction.h"

#include <stdatomic.h>

/* How a block ends: with a branch (enum x86_class), or else in one of these ways. */
enum block_end {
    BLOCK_RUNS_ON = X86_VM_CALL + 1, /* into another region, or another 64 KiB */
    BLOCK_NO_CODE,
    BLOCK_BAD_CODE,         /* bytes that are no instruction */
    BLOCK_EMULATED_PTWRITE, /* the jump that begins perf's stand-in for PTWRITE */
};

struct block_key {
    const struct block *previous; /* in the stretch, or NULL */
    const struct region *region;  /* NULL where nothing is mapped */
    u64 start;
    u64 bits;
};

/* The first 32 bytes are all that a walk through it reads. */
struct block {
    /* Where a direct or conditional branch leads, not taken and taken. Set on first use, within a region. */
    _Atomic(const struct block *) links[2];
    _Atomic(const struct edge *) taken;
    u64 end : 5;
    i64 pushed : 59; /* what a call adds to the processor's return stack, or 0 */

    struct block_key key;
    u64 next; /* the address after its instructions */
    u64 last; /* the address of its branch; without one, `next` */
    u64 target;
    u32 before; /* instructions in the earlier blocks of the stretch */
    u32 count : 23;
    u32 loads_stack_pointer : 1; /* here or earlier in the stretch */
    u32 vector : 8;              /* of an X86_INTERRUPT */
};

/* What a frame is a call of. Without a symbol, functions are told apart by address. */
struct function {
    struct symbol *symbol; /* NULL where nothing is mapped */
    u64 ip;
    u32 index; /* dense, but in no fixed order */
};

/* What an edge does to the call stack. */
enum step {
    STEP_NONE,
    STEP_CALL,
    STEP_RETURN,
    STEP_JUMP,       /* to another function */
    STEP_LEAVE_STUB, /* from a PLT entry or retpoline to the real function */
    STEP_NOT_A_BRANCH,
    STEP_ENTER_BINDER, /* from a PLT to the dynamic linker */
    STEP_ENTER,        /* a system call, an interrupt or a guest */
    STEP_LEAVE,        /* back from one */
    STEP_BEGIN,
    STEP_END,
    STEP_LAND, /* somewhere, by unknown means */
};

struct edge_key {
    const struct block *block; /* the last of the stretch; NULL if no code was walked */
    const struct region *region, *to_region;
    u64 ip;
    u64 count; /* a branch's instructions; the period of any other sample */
    u32 event; /* enum trace_event */
    u32 type;  /* enum branch_flag */
    u64 to_ip;
};

/* A distinct sample: all of it but the thread and the time. The first 32 bytes are read for each sample. */
struct edge {
    u32 index;          /* dense, but in no fixed order */
    _Atomic u32 row_id; /* 0 until the database's writer numbers it */
    u32 instructions;
    u8 step;                /* enum step */
    bool needs_history;     /* more than the innermost frames decides what the step does */
    bool to_stub, to_entry; /* the target is in a stub; it is, or may be, where a function begins */
    u64 return_ip;          /* where a call or interrupt should return to, or a return did */
    u32 to_function_index;

    struct edge_key key;
    const struct function *to_function, *function;
    struct symbol *symbol, *to_symbol; /* NULL where nothing is mapped */
} __attribute__((aligned(32)));

static inline bool symbol_is_stub(const struct symbol *symbol)
{
    return symbol && (symbol->role == SYMBOL_STUB || symbol->role == SYMBOL_PLT_HEADER);
}

struct graph *graph_new(void);
void graph_free(struct graph *graph);

/* `bits` may be 0, to go by the image. */
const struct block *graph_block(struct graph *graph, const struct block *previous,
                                const struct region *region, u64 start, unsigned bits);
const struct edge *graph_edge(struct graph *graph, const struct edge_key *key);
/* No edge so far has an index this high. */
size_t graph_edge_count(const struct graph *graph);
const struct function *graph_function(struct graph *graph, struct symbol *symbol, u64 ip);
const struct function *graph_function_at(struct graph *graph, const struct region *region, u64 ip);
const struct function *graph_function_by_index(struct graph *graph, u32 index);

/* The edge of the branch that ends a block. `extra_flags` are added to those of its class. */
const struct edge *graph_branch(struct graph *graph, const struct block *block,
                                const struct region *to_region, u64 to_ip, u32 extra_flags);

/* The same branch, had its stretch not begun in the middle of `block` but been there already. */
const struct edge *graph_prolong(struct graph *graph, const struct edge *edge, const struct block *block);

/* The same for the last block of a stretch that has not ended. */
const struct block *graph_prolong_block(struct graph *graph, const struct block *last,
                                        const struct block *block);

/* The instruction at an address within a block. */
struct x86_instruction block_instruction(const struct block *block, u64 ip);
/* How many of the block's instructions come before `ip`; -1 if none begins there and it is not `last`. */
i64 block_instructions_before(const struct block *block, u64 ip);

static inline const u8 *block_bytes(const struct block *block, u64 ip)
{
    return block->key.region->bytes + (ip - block->key.region->start);
}

static inline bool block_has_branch(const struct block *block)
{
    return block->last != block->next;
}

/* enum branch_flag for a branch of an enum x86_class. */
u32 branch_type_of(unsigned class);
