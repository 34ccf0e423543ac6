/*
 * A block is straight code up to and including its first branch. It is decoded once and then shared by all
 * threads; only its links change afterwards, from NULL to their final value.
 *
 * A stretch is the straight code from a branch target to the next taken branch: one block, and one more for
 * each branch that is not taken. A block's key includes the block before it in its stretch, so the last
 * block stands for the whole stretch.
 *
 *     target:  mov, cmp, jne (not taken)     block 1
 *              add, call (taken)             block 2, whose `previous` is block 1
 */
#pragma once

#include "image/image.h"
#include "x86/instruction.h"

#include <stdatomic.h>

/* How a block ends: with a branch (enum x86_class), or else in one of these ways. */
enum block_end {
    BLOCK_RUNS_ON = X86_VM_CALL + 1, /* into another region or another 64 KiB, or as a span */
    BLOCK_NO_CODE,
    BLOCK_BAD_CODE,         /* bytes that are no instruction */
    BLOCK_EMULATED_PTWRITE, /* the jump that begins perf's stand-in for PTWRITE */
};

/*
 * Blocks end where this changes, which bounds the cost of one, and depends neither on where it began nor on
 * where its image is mapped.
 */
static inline u64 block_sector_of(const struct region *region, u64 ip)
{
    return region_offset_of(region, ip) >> 16;
}

/* It is hashed as bytes, so it has no padding. */
struct block_key {
    const struct block *previous; /* in the stretch, or NULL */
    const struct region *region;  /* NULL where nothing is mapped */
    u64 start;
    u32 bits; /* of the processor's mode: 16, 32 or 64 */
    u32 span; /* 0, or the bytes of a span (stretch.h), which passes its branches and has none at its end */
};

/* A decoder that follows links reads only the first 32 bytes, which lie in one cache line. */
struct block {
    /* Where a direct or conditional branch leads, not taken and taken. Set on first use, within a region. */
    _Atomic(const struct block *) links[2];
    _Atomic(const struct edge *) taken; /* the sample to add on following links[1] */
    u64 end : 5;                        /* enum x86_class or enum block_end */
    i64 pushed : 59;                    /* what a call adds to the processor's return stack, or 0 */

    struct block_key key;
    u64 next;                    /* the address after its instructions */
    u64 last;                    /* the address of its branch; without one, `next` */
    u64 target;                  /* of a direct or conditional branch */
    u32 before;                  /* instructions in the earlier blocks of the stretch */
    u32 count : 17;              /* its own instructions */
    u32 place : 6;               /* in its chain, from 0; it stops at 63 */
    u32 loads_stack_pointer : 1; /* in user space, here or earlier in the stretch */
    u32 may_have_handler : 1;    /* likewise; see idiom_each_handler() */
    u32 stores_thread_local : 1; /* in this very block */
    u32 is_int_80 : 1;           /* it ends with the interrupt that is Linux's old system call */
};

/* Fills in a zeroed block from its key. graph_block() is the way to get one. */
void block_decode(struct block *block);

/* The instruction at an address within a block. */
struct x86_instruction block_instruction(const struct block *block, u64 ip);
/* How many of the block's instructions come before `ip`; -1 if none begins there and it is not `last`. */
i64 block_instructions_before(const struct block *block, u64 ip);

static inline u64 block_stretch_start(const struct block *block)
{
    while (block->key.previous)
        block = block->key.previous;
    return block->key.start;
}

static inline const u8 *block_bytes(const struct block *block, u64 ip)
{
    return block->key.region->bytes + (ip - block->key.region->start);
}

static inline bool block_has_branch(const struct block *block)
{
    return block->last != block->next;
}

/* Whether the code alone tells where execution goes after it. */
static inline bool block_needs_no_packet(const struct block *block)
{
    enum { MASK = 1 << X86_JUMP | 1 << X86_CALL | 1 << BLOCK_RUNS_ON | 1 << BLOCK_EMULATED_PTWRITE };
    return MASK >> block->end & 1;
}

/* The old way of making one is an interrupt instruction. */
static inline bool block_ends_with_system_call(const struct block *block)
{
    return block->end == X86_SYSCALL || block->end == X86_INTERRUPT;
}

static inline bool region_is_probe_page(const struct region *region)
{
    return region && image_symbol_at(region->image, region->offset)->role == SYMBOL_PROBE_PAGE;
}

static inline bool block_lacks_code(const struct block *block)
{
    return block->end == BLOCK_NO_CODE || block->end == BLOCK_BAD_CODE;
}

/* enum branch_flag for a branch of an enum x86_class. */
u32 branch_type_of(unsigned class);
