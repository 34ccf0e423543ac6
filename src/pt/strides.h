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

#include "base/cursor.h"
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
    /* The key of the block where it ends, with what it leaves of its TNT as the lead, or else with 0.
     * It is 0 itself if the ordinary walk has to take a TIP, or to begin a run, from here. */
    u64 next;
    /* In which its jump to the target was last checked. One that stays in its region holds for ever. */
    u32 generation;
    u32 push_count : 3;
    u32 pops : 1; /* its TIP is for a return whose call lies before the packet */
    u32 edge_count : 4;
    u32 body : 24; /* where its edges are in `bodies`; the addresses that it pushes follow them */
};

/*
 * Waiting for a slot to come from memory is most of the cost. But strides that were learnt one after another
 * tend to be taken so too, so each body is preceded by where two of the next ones are, to fetch them ahead.
 */
enum { STRIDE_NEAR = 2, STRIDE_FAR = 4 };
struct stride_hints {
    u32 near, far; /* strides_hash() of those that were learnt so many after it */
};

/* Zero is a new one. */
struct stride_table {
    struct stride *slots;
    size_t slot_mask, count;
    VEC(u64) bodies;
    u32 newest_bodies[STRIDE_FAR]; /* the last one first; 0 for none */
    bool is_full;                  /* it takes no more, for now */
    u64 bytes;                     /* of trace since it was last emptied */
};

/* Before each piece of `size` bytes. */
void strides_prepare(struct stride_table *table, const struct pt_jump_cache *jumps, size_t size);
void strides_free(struct stride_table *table);

/* Just after the ordinary walk has gone this way. */
void strides_learn(struct stride_table *table, struct pt_jump_cache *jumps, u64 key, u64 target,
                   bool compresses_returns);

enum { STRIDE_LEAD_SHIFT = 56 }; /* no address in a program needs the top byte */

/* `lead` is one of the values above, or TNT bits. */
static inline u64 stride_key(const struct block *from, unsigned lead)
{
    return (uintptr_t)from | (u64)lead << STRIDE_LEAD_SHIFT;
}

static inline const struct block *stride_key_block(u64 key)
{
    return (const struct block *)(uintptr_t)(key & ~(UINT64_MAX << STRIDE_LEAD_SHIFT));
}

static inline unsigned stride_key_lead(u64 key)
{
    return (unsigned)(key >> STRIDE_LEAD_SHIFT);
}

/*
 * Gives where a stride is looked for first. Each look waits for the one before, so as little as can be is
 * done to what comes from that: a block's address is as good as a hash, in bytes. Of `key` only the block
 * counts.
 */
static ALWAYS_INLINE u64 strides_hash(u64 key, unsigned lead, u64 target)
{
    /* The top of the product, since targets in different mappings often differ only in high bits. */
    u64 of_target = (target * 0x9e3779b97f4a7c15 >> 40) * sizeof(struct stride);
    return key + ((u64)lead * (0x9e3779b1 * sizeof(struct stride)) + of_target);
}

static ALWAYS_INLINE struct stride *strides_home(struct stride *slots, size_t byte_mask, u64 hash)
{
    return (struct stride *)((u8 *)slots + (hash & byte_mask));
}

static ALWAYS_INLINE struct stride_hints stride_hints_of(const u64 *body)
{
    const u8 *bytes = (const u8 *)(body - 1);
    return (struct stride_hints){load_u32(bytes), load_u32(bytes + sizeof(u32))};
}

/* NULL if there is none. It is moved to its home. */
struct stride *strides_find(const struct stride_table *table, u64 key, u64 target);

/* The branch to the target, for a stride that has one. */
static inline const struct edge *stride_jump(const struct stride_table *table, const struct stride *stride)
{
    size_t at = stride_key_lead(stride->key) & STRIDE_RETURN ? 0 : stride->edge_count - 1U;
    return (const struct edge *)(uintptr_t)table->bodies.items[stride->body + at];
}
