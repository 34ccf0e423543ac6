/*
 * The code that a trace has been through: its blocks, edges and functions. All threads share and extend one
 * graph, so code is decoded once, and after that a decoder goes from block to block by pointer.
 *
 * Every function here is thread-safe. Equal keys give the same object, so pointers can be compared, and an
 * object lives as long as the graph.
 */
#pragma once

#include "trace/edge.h"

/* Sets `effect` and `needs_stack` of an edge that is otherwise complete. It must not use the graph. */
typedef void edge_classifier(struct edge *edge);

/* `classify` may be NULL if no call stack will be kept. */
struct graph *graph_new(edge_classifier *classify);
/* An empty graph that shares the functions of `other`, which must outlive it. */
struct graph *graph_new_beside(const struct graph *other);
/*
 * Before the first edge: gives edges scripts for the inlined functions with these names, or with none for
 * all. The names must outlive the graph.
 */
void graph_follow_inlines(struct graph *graph, char *const *names, size_t count);
/* Likewise: marks the functions that these names mean (image/naming.h). */
void graph_name_functions(struct graph *graph, char *const *names, size_t count);
void graph_free(struct graph *graph);

/* `previous` is NULL at the start of a stretch. `bits` may be 0, to go by the image. */
const struct block *graph_block(struct graph *graph, const struct block *previous,
                                const struct region *region, u64 start, unsigned bits);
const struct block *graph_block_of(struct graph *graph, const struct block_key *key);

const struct edge *graph_edge(struct graph *graph, const struct edge_key *key);
/* The edge of the branch that ends a block. `extra_flags` are added to those of its class. */
const struct edge *graph_branch(struct graph *graph, const struct block *block,
                                const struct region *to_region, u64 to_ip, u32 extra_flags);
/* No edge so far has an index this high. */
size_t graph_edge_count(const struct graph *graph);

/* `ip` counts only if the symbol has no name. */
const struct function *graph_function(struct graph *graph, struct symbol *symbol, u64 ip);
const struct function *graph_function_at(struct graph *graph, const struct region *region, u64 ip);
size_t graph_function_count(struct graph *graph);
const struct function *graph_function_by_index(struct graph *graph, u32 index);
