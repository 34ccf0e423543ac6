/*
 * A stride is all that one packet does from one block: the samples that it adds, what it does to the return
 * stack, and the block where it ends. Programs repeat themselves, so ten million packets have some ten
 * thousand strides, and a packet that has been walked once costs a look into this table and two copies.
 *
 *     f:  test; je L      with the bits T N     samples: je -> L, call -> g      pushes: M
 *     L:  call g                                ends at: the block after jne
 *     M:  ...
 *     g:  cmp; jne ...
 *
 * A return whose call lies before the packet ends a stride, and the next is looked up with its address.
 *
 * A stride is put together from the links and jumps that the ordinary walk has just left behind, so it holds
 * no second copy of that walk, and it stops short of anything unusual. One thread keeps the table from piece
 * to piece, for speed alone.
 */
#pragma once

#include "base/vec.h"
#include "pt/jump_cache.h"

enum { STRIDE_MOST_EDGES = 8, STRIDE_MOST_PUSHES = 4 };

/*
 * What a stride begins with. TNT bits are written below a 1 that marks their start, so NO_BITS is none, and a
 * short TNT's six fit below STRIDE_RETURN.
 */
enum {
    STRIDE_TIP = 0,
    NO_BITS = 1,
    STRIDE_RETURN = 128, /* with the bits, of which the first is for a return to the target */
};

struct stride {
    u64 key;    /* see stride_key(); 0 if the slot is free */
    u64 target; /* of its TIP or first return; else 0 */
    const struct block *to;
    /* In which its jump to the target was last checked. One that stays in its region holds for ever. */
    u32 generation;
    u32 body : 20; /* where its edges are in `bodies`; the addresses that it pushes follow them */
    u32 edge_count : 4, push_count : 3;
    u32 bits_left : 3;      /* how many of the TNT's it has not taken */
    u32 ends_at_return : 1; /* which takes the first of those */
    u32 pops : 1;           /* its TIP is for a return whose call lies before the packet */
};

/* Zero is a new one. */
struct stride_table {
    struct stride *slots;
    unsigned shift; /* 64 less the logarithm of their number */
    size_t count;
    VEC(u64) bodies;
    bool is_full; /* it takes no more, for now */
    u64 bytes;    /* of trace since it was last emptied */
};

/* Before each piece of `size` bytes. */
void strides_prepare(struct stride_table *table, const struct pt_jump_cache *jumps, size_t size);
void strides_free(struct stride_table *table);

/* Just after the ordinary walk has gone this way. `lead` is one of the values above, or TNT bits. */
void strides_learn(struct stride_table *table, struct pt_jump_cache *jumps, const struct block *from,
                   unsigned lead, u64 target, bool compresses_returns);

static inline u64 stride_key(const struct block *from, unsigned lead)
{
    return (u64)(uintptr_t)from << 8 | lead;
}

/* The stride, or the free slot where it would be. */
static ALWAYS_INLINE struct stride *strides_slot(const struct stride_table *table, u64 key, u64 target)
{
    u64 at = (key ^ target << 24) * 0x9e3779b97f4a7c15 >> table->shift;
    struct stride *slot = &table->slots[at];
    while (UNLIKELY(slot->key != key || slot->target != target) && slot->key)
        slot = &table->slots[++at & UINT64_MAX >> table->shift];
    return slot;
}

/* The branch to the target, for a stride that has one. */
static inline const struct edge *stride_jump(const struct stride_table *table, const struct stride *stride)
{
    size_t at = stride->key & STRIDE_RETURN ? 0 : stride->edge_count - 1U;
    return (const struct edge *)(uintptr_t)table->bodies.items[stride->body + at];
}
