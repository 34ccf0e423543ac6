#include "trace/graph.h"

#include "base/intern.h"
#include "image/naming.h"
#include "trace/idioms.h"
#include "trace/inline_script.h"

struct functions {
    struct intern_set set;
    pthread_mutex_t lock;
    VEC(const struct function *) by_index;
    struct inline_filter *inlined; /* NULL if no inlined function gets frames */
    char *const *names;
    size_t name_count;
};

struct graph {
    edge_classifier *classify;
    struct intern_set blocks, edges;
    _Atomic u32 edge_count;
    struct functions *functions;
    bool owns_functions;
    VEC(struct inline_script *) scripts; /* under the lock of `functions` */
};

struct graph *graph_new_beside(const struct graph *other)
{
    struct graph *graph = mem_zalloc(1, sizeof *graph);
    graph->classify = other->classify;
    graph->functions = other->functions;
    intern_init(&graph->blocks, sizeof(struct block), offsetof(struct block, key), sizeof(struct block_key));
    intern_init(&graph->edges, sizeof(struct edge), offsetof(struct edge, key), sizeof(struct edge_key));
    return graph;
}

struct graph *graph_new(edge_classifier *classify)
{
    struct functions *functions = mem_zalloc(1, sizeof *functions);
    intern_init(&functions->set, sizeof(struct function), 0, offsetof(struct function, index));
    pthread_mutex_init(&functions->lock, NULL);
    struct graph *graph = graph_new_beside(&(struct graph){.classify = classify, .functions = functions});
    graph->owns_functions = true;
    return graph;
}

void graph_follow_inlines(struct graph *graph, char *const *names, size_t count)
{
    graph->functions->inlined = inline_filter_open(names, count);
}

void graph_name_functions(struct graph *graph, char *const *names, size_t count)
{
    graph->functions->names = names;
    graph->functions->name_count = count;
}

void graph_free(struct graph *graph)
{
    intern_free(&graph->blocks);
    intern_free(&graph->edges);
    VEC_EACH (script, &graph->scripts)
        free(*script);
    VEC_FREE(&graph->scripts);
    if (graph->owns_functions) {
        if (graph->functions->inlined)
            inline_filter_close(graph->functions->inlined);
        intern_free(&graph->functions->set);
        pthread_mutex_destroy(&graph->functions->lock);
        VEC_FREE(&graph->functions->by_index);
        free(graph->functions);
    }
    free(graph);
}

static void complete_block(void *block, void *context)
{
    (void)context;
    block_decode(block);
}

const struct block *graph_block_of(struct graph *graph, const struct block_key *key)
{
    return intern(&graph->blocks, key, complete_block, NULL);
}

const struct block *graph_block(struct graph *graph, const struct block *previous,
                                const struct region *region, u64 start, unsigned bits)
{
    if (!bits)
        bits = region && region->image->bits == 32 ? 32 : 64;
    return graph_block_of(graph, &(struct block_key){previous, region, start, bits, 0});
}

static void complete_function(void *object, void *context)
{
    struct graph *graph = context;
    struct function *function = object;
    const struct symbol *symbol = function->symbol;
    u64 place = function->ip + (symbol ? symbol->start : 0);
    function->hash = (u32)hash_bytes(&place, sizeof place);
    for (size_t i = 0; symbol && i < graph->functions->name_count && !function->is_named; i++)
        function->is_named = symbol_is_named(symbol, graph->functions->names[i]);
    pthread_mutex_lock(&graph->functions->lock);
    function->index = (u32)graph->functions->by_index.count;
    VEC_PUSH(&graph->functions->by_index, function);
    pthread_mutex_unlock(&graph->functions->lock);
}

const struct function *graph_function(struct graph *graph, struct symbol *symbol, u64 ip)
{
    bool is_named = role_of(symbol) != SYMBOL_UNNAMED;
    struct function key = {.symbol = symbol ? symbol->function : NULL, .ip = is_named ? 0 : ip};
    return intern(&graph->functions->set, &key, complete_function, graph);
}

static struct symbol *symbol_at(const struct region *region, u64 ip)
{
    return region ? image_symbol_at(region->image, region_offset_of(region, ip)) : NULL;
}

const struct function *graph_function_at(struct graph *graph, const struct region *region, u64 ip)
{
    return graph_function(graph, symbol_at(region, ip), ip);
}

size_t graph_function_count(struct graph *graph)
{
    pthread_mutex_lock(&graph->functions->lock);
    size_t count = graph->functions->by_index.count;
    pthread_mutex_unlock(&graph->functions->lock);
    return count;
}

const struct function *graph_function_by_index(struct graph *graph, u32 index)
{
    pthread_mutex_lock(&graph->functions->lock);
    const struct function *function = graph->functions->by_index.items[index];
    pthread_mutex_unlock(&graph->functions->lock);
    return function;
}

static void complete_branch(struct graph *graph, struct edge *edge)
{
    const struct edge_key *key = &edge->key;
    edge->instructions = (u32)key->count;
    if (key->type == (BRANCH | BRANCH_RETURN))
        edge->return_ip = key->to_ip;
    else /* An interrupted instruction has not run, so it is the one to come back to. */
        edge->return_ip = key->block && !(key->type & BRANCH_ASYNC) ? key->block->next : key->ip;

    /* Code without names has one symbol, and only a call or a jump into it tells where a function begins. */
    bool is_entry = key->type & BRANCH_CALL || edge->symbol != edge->to_symbol;
    edge->function = graph_function(graph, edge->symbol, 0);
    edge->to_function =
        is_entry ? graph_function(graph, edge->to_symbol, key->type & BRANCH_RETURN ? 0 : key->to_ip)
                 : edge->function;
    edge->to_function_index = edge->to_function->index;
    edge->to_function_hash = edge->to_function->hash;
    edge->to_named = edge->to_function->is_named;
}

static bool leads_to_entry(const struct edge *edge)
{
    const struct symbol *from = edge->symbol, *to = edge->to_symbol;
    if (role_of(to) == SYMBOL_UNNAMED)
        return true;
    if (to->is_part)
        return false;
    if (from && from->is_padding && from->function == to->function)
        return false; /* the function was entered by the branch into its padding */
    return to->is_padding || region_offset_of(edge->key.to_region, edge->key.to_ip) == to->function->start;
}

static const struct function *function_of_symbol(void *graph, struct symbol *symbol)
{
    return graph_function(graph, symbol, 0);
}

static void add_inline_script(struct graph *graph, struct edge *edge)
{
    struct inline_script *script = inline_script_for(edge, graph->functions->inlined,
                                                     (struct function_source){function_of_symbol, graph});
    edge->needs_stack |= script || inline_script_follows_call(edge, graph->functions->inlined);
    if (!script)
        return;
    edge->inlines = script;
    pthread_mutex_lock(&graph->functions->lock);
    VEC_PUSH(&graph->scripts, script);
    pthread_mutex_unlock(&graph->functions->lock);
}

static void complete_edge(void *object, void *context)
{
    struct graph *graph = context;
    struct edge *edge = object;
    const struct edge_key *key = &edge->key;
    edge->index = graph->edge_count++;
    edge->symbol = symbol_at(key->region, key->ip);
    edge->to_symbol = symbol_at(key->to_region, key->to_ip);
    edge->to_entry = leads_to_entry(edge);
    edge->to_stub = symbol_is_stub(edge->to_symbol) || idiom_leads_to_retpoline(edge);
    if (key->event == EVENT_BRANCHES)
        complete_branch(graph, edge);
    if (graph->classify)
        graph->classify(edge);
    if (graph->functions->inlined && key->event == EVENT_BRANCHES)
        add_inline_script(graph, edge);
    edge->concerns_stack = edge->effect || edge->needs_stack;
}

const struct edge *graph_edge(struct graph *graph, const struct edge_key *key)
{
    return intern(&graph->edges, key, complete_edge, graph);
}

size_t graph_edge_count(const struct graph *graph)
{
    return graph->edge_count;
}

const struct edge *graph_branch(struct graph *graph, const struct block *block,
                                const struct region *to_region, u64 to_ip, u32 extra_flags)
{
    return graph_edge(graph, &(struct edge_key){.block = block,
                                                .region = block->key.region,
                                                .to_region = to_region,
                                                .ip = block->last,
                                                .to_ip = to_ip,
                                                .count = block->before + block->count,
                                                .type = branch_type_of(block->end) | extra_flags});
}
