#include "trace/inline_script.h"

#include "base/intern.h"
#include "base/vec.h"
#include "image/naming.h"

#include <string.h>

/* ---- The filter ---- */

struct inline_filter {
    char *const *names;
    size_t name_count; /* 0 for all */
    struct intern_set verdicts;
};

/* Comparing a name takes demangling, so it is done once for each function. */
struct verdict {
    const struct symbol *symbol;
    bool is_wanted;
};

struct inline_filter *inline_filter_open(char *const *names, size_t count)
{
    struct inline_filter *filter = mem_alloc(1, sizeof *filter);
    filter->names = names;
    filter->name_count = count;
    intern_init(&filter->verdicts, sizeof(struct verdict), 0, offsetof(struct verdict, is_wanted));
    return filter;
}

void inline_filter_close(struct inline_filter *filter)
{
    intern_free(&filter->verdicts);
    free(filter);
}

static void judge(void *object, void *context)
{
    struct verdict *verdict = object;
    const struct inline_filter *filter = context;
    for (size_t i = 0; i < filter->name_count && !verdict->is_wanted; i++)
        verdict->is_wanted = symbol_is_named(verdict->symbol, filter->names[i]);
}

/* The scope itself if it is wanted, or else the nearest around it that is; or NULL. */
static const struct inline_scope *nearest_wanted(struct inline_filter *filter,
                                                 const struct inline_scope *scope)
{
    while (scope && filter->name_count &&
           !((const struct verdict *)intern(&filter->verdicts, &scope->symbol, judge, filter))->is_wanted)
        scope = scope->parent;
    return scope;
}

/* ---- The scopes in a stretch, as a tree ---- */

enum { NO_NODE = 0, ROOT_NODE = 0 };

struct node {
    const struct inline_scope *scope;
    u32 first, end; /* of its instructions, and its children's */
    u32 parent, first_child, last_child, next_sibling;
};

struct tree {
    struct inline_filter *filter;
    VEC(struct node) nodes;
    VEC(struct inline_step) steps;
    u32 instruction_count;
    bool keeps_last_open; /* the branch is an interrupt, or stays in the function */
};

/* It recurses as deep as functions are inlined, which the reader of DWARF bounds. */
static u32 node_of(struct tree *tree, const struct inline_scope *scope, u32 instruction)
{
    if (!scope)
        return ROOT_NODE;
    u32 parent = node_of(tree, nearest_wanted(tree->filter, scope->parent), instruction);
    u32 child = tree->nodes.items[parent].first_child;
    while (child && tree->nodes.items[child].scope != scope)
        child = tree->nodes.items[child].next_sibling;
    if (child)
        return child;
    child = (u32)tree->nodes.count;
    VEC_PUSH(&tree->nodes, (struct node){.scope = scope, .first = instruction, .parent = parent});
    struct node *above = &tree->nodes.items[parent];
    *(above->last_child ? &tree->nodes.items[above->last_child].next_sibling : &above->first_child) = child;
    return above->last_child = child;
}

/* For the instructions of the stretch, up to and including those of `block`. */
static void add_block(struct tree *tree, const struct block *block, const struct edge *edge)
{
    if (block->key.previous)
        add_block(tree, block->key.previous, edge);
    const struct region *region = block->key.region;
    const struct inline_scope *last = NULL;
    u32 node = ROOT_NODE, end = (u32)min_u64(block->before + block->count, edge->instructions);
    u64 ip = block->key.start;
    for (u32 instruction = block->before; instruction < end; instruction++) {
        const struct inline_scope *scope = inlines_at(region->image, region_offset_of(region, ip));
        if (scope != last)
            node = node_of(tree, nearest_wanted(tree->filter, scope), instruction);
        last = scope;
        for (u32 each = node; each != ROOT_NODE; each = tree->nodes.items[each].parent)
            tree->nodes.items[each].end = instruction + 1;
        ip += block_instruction(block, ip).length;
    }
}

/* ---- Steps ---- */

static void add_step(struct tree *tree, int kind, u32 node, u32 depth, u32 instruction)
{
    u32 earliest = tree->steps.count ? VEC_LAST(&tree->steps)->instruction : 0;
    VEC_PUSH(&tree->steps, (struct inline_step){.kind = kind,
                                                .depth = depth,
                                                .instruction = (u32)max_u64(instruction, earliest),
                                                .scope = tree->nodes.items[node].scope});
}

static void add_children(struct tree *tree, u32 parent, u32 depth, u32 limit, bool is_last);

/* It has to end by `limit`. `is_last` says that no frame begins after it, so that it may stay open. */
static void add_node(struct tree *tree, u32 index, u32 depth, u32 limit, bool is_last)
{
    const struct node *node = &tree->nodes.items[index];
    u32 end = (u32)min_u64(node->end, limit);
    bool holds_branch = is_last && end == tree->instruction_count;
    add_step(tree, INLINE_BEGIN, index, depth, (u32)min_u64(node->first, end));
    add_children(tree, index, depth + 1, end, is_last);
    if (!holds_branch)
        add_step(tree, is_last && tree->keeps_last_open ? INLINE_PAUSE : INLINE_END, index, depth, end);
}

static void add_children(struct tree *tree, u32 parent, u32 depth, u32 limit, bool is_last)
{
    const struct node *nodes = tree->nodes.items;
    u32 first = nodes[parent].first_child, holder = first;
    while (holder && nodes[holder].end != tree->instruction_count)
        holder = nodes[holder].next_sibling;
    for (u32 child = holder == first ? NO_NODE : first, next; child; child = next) {
        next = nodes[child].next_sibling;
        if (child == holder)
            continue;
        u32 follower = next && next == holder ? nodes[next].next_sibling : next;
        u32 until = follower                                             ? nodes[follower].first
                    : holder && nodes[holder].first > nodes[child].first ? nodes[holder].first
                                                                         : limit;
        add_node(tree, child, depth, (u32)min_u64(until, limit), is_last && !follower && !holder);
    }
    if (holder)
        add_node(tree, holder, depth, limit, is_last);
}

static const struct inline_scope *steady_scope_of(const struct tree *tree, const struct edge *edge)
{
    VEC_EACH (step, &tree->steps)
        if (step->kind != INLINE_BEGIN)
            return NULL;
    return edge->effect || edge->needs_stack ? NULL : VEC_LAST(&tree->steps)->scope;
}

static bool leaves_open(const struct tree *tree)
{
    size_t open = 0;
    VEC_EACH (step, &tree->steps)
        open = step->kind == INLINE_PAUSE ? open : step->depth + (step->kind == INLINE_BEGIN);
    return open;
}

struct inline_script *inline_script_for(const struct edge *edge, struct inline_filter *filter,
                                        struct function_source functions)
{
    if (!edge->key.block || !edge->instructions)
        return NULL;
    struct tree tree = {.filter = filter,
                        .instruction_count = edge->instructions,
                        .keeps_last_open = !edge->effect || edge->key.type & BRANCH_ASYNC};
    VEC_PUSH(&tree.nodes, (struct node){0});
    add_block(&tree, edge->key.block, edge);
    add_children(&tree, ROOT_NODE, 0, edge->instructions, true);
    struct inline_script *script = NULL;
    if (tree.steps.count) {
        VEC_EACH (step, &tree.steps)
            step->function = functions.find(functions.context, step->scope->symbol);
        script = mem_alloc(1, sizeof *script + tree.steps.count * sizeof *script->steps);
        script->steady_scope = steady_scope_of(&tree, edge);
        script->leaves_open = leaves_open(&tree);
        script->step_count = tree.steps.count;
        memcpy(script->steps, tree.steps.items, tree.steps.count * sizeof *script->steps);
    }
    VEC_FREE(&tree.nodes);
    VEC_FREE(&tree.steps);
    return script;
}

bool inline_script_follows_call(const struct edge *edge, struct inline_filter *filter)
{
    if (!edge->key.block || !edge->instructions)
        return false;
    const struct region *region = edge->key.block->key.region;
    u64 start = block_stretch_start(edge->key.block);
    return start > region->start && start <= region->end &&
           nearest_wanted(filter, inlines_at(region->image, region_offset_of(region, start - 1)));
}
