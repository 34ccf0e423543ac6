/*
 * A stride is all that a few packets do from one block: the samples that they add, what they do to the return
 * stack, and the block where they end. The packets are a "lead": up to seven short TNTs, and the TIP after
 * them if there is one. Programs repeat themselves, so ten million packets have some ten thousand strides,
 * and those that have been walked once cost a look into this table and two copies.
 *
 *     f:  test; je L      with the bits T N     samples: je -> L, call -> g      pushes: M
 *     L:  call g                                ends at: the block after jne
 *     M:  ...
 *     g:  cmp; jne ...
 *
 * A return whose call lies before the stride ends it, and the next is looked up with the return's address and
 * the rest of the lead.
 *
 * One thread keeps the table from piece to piece, for speed alone.
 */
#pragma once

#include "base/vec.h"
#include "trace/edge.h"

/* Edges are copied so many at a time. */
enum { STRIDE_EDGES_AT_ONCE = 8, STRIDE_MOST_EDGES = 32, STRIDE_MOST_PUSHES = 4 };

/* A lead has the bytes of its TNTs, the first lowest, and these above them. */
#define LEAD_HAS_TIP (UINT64_C(1) << 62)
#define LEAD_RETURNS (UINT64_C(1) << 63) /* the first bit is for a return whose call lies before */
#define LEAD_TNTS (UINT64_MAX >> 8)

struct stride_key {
    const struct block *from; /* NULL in a free slot */
    u64 lead;
    u64 target, return_ip; /* each 0 unless the lead has its flag */
};

/* One cache line. */
struct stride {
    struct stride_key key;
    const struct block *to; /* NULL if only the ordinary walk can go on from here */
    u64 rest;               /* the lead that it leaves, or 0 */
    u32 rest_hash;          /* stride_hash() with that */
    /* In which the regions that it jumps to were last checked. One that stays in its own holds for ever. */
    u32 generation;
    u32 bundle;    /* see trace/output.h, which has the number of its edges too */
    u32 push_count : 3;
    u32 pops : 1;         /* its TIP is for a return whose call lies before */
    u32 direct_count : 6; /* of the edges that come before that of its first packet */
    u32 body : 22;        /* where its edges are in `bodies`; the addresses that it pushes follow them */
};

#define STRIDE_FOR_EVER UINT32_MAX

/* Zero is a new one. */
struct stride_table {
    struct stride *slots;
    size_t slot_mask, count;
    VEC(u64) bodies;
    u32 bundle_count; /* a stride that is replaced leaves its number unused */
    u32 epoch;        /* how often it has been emptied */
    bool is_full;     /* it takes no more, for now */
    u64 bytes;        /* of trace since it was last emptied */
};

/* Before each piece of `size` bytes. `generation` is that of the jump cache. */
void strides_prepare(struct stride_table *table, u64 generation, size_t size);
void strides_free(struct stride_table *table);

/*
 * A hash in two steps. Each look into the table waits for the one before, so as little as can be is done to
 * what comes from that: the address of a block or a return is as good as a hash.
 */
static ALWAYS_INLINE u32 stride_hash(const struct block *from, u64 lead, u64 target)
{
    u64 mixed = (lead + target * 0x2545f4914f6cdd1d) * 0x9e3779b97f4a7c15;
    return (u32)(2 * (uintptr_t)from + ((mixed ^ mixed << 32) >> 32));
}

/* Where a stride is looked for first. The hash counts in bytes. */
static ALWAYS_INLINE struct stride *strides_home(struct stride *slots, size_t byte_mask, u32 hash, u64 return_ip)
{
    return (struct stride *)((u8 *)slots + ((hash + return_ip * sizeof *slots) & byte_mask));
}

static ALWAYS_INLINE bool stride_has_key(const struct stride *stride, struct stride_key key)
{
    return !(((uintptr_t)stride->key.from ^ (uintptr_t)key.from) | (stride->key.lead ^ key.lead) |
             (stride->key.target ^ key.target) | (stride->key.return_ip ^ key.return_ip));
}

/* NULL if there is none. It is moved to its home. */
struct stride *strides_find(const struct stride_table *table, const struct stride_key *key);

/*
 * Adds or replaces one, unless the table is full. `body` has its edges and then its pushes, and `stride` all
 * but its `rest_hash`, `bundle` and `body`.
 */
void strides_store(struct stride_table *table, struct stride stride, const u64 *body, unsigned edge_count);
