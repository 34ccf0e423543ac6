#include "db/syscall_numbers.h"

#include "base/keyed.h"
#include "x86/register_source.h"

/* Of one search. Past either, the number is not known. */
enum { MOST_STEPS = 256, LONGEST_STRETCH = 512 };

/* A way in which execution came to an address: by a branch to it, or back from a call or interrupt there. */
struct arrival {
    u64 key; /* see place_key() */
    const struct edge *edge;
    bool is_back;
};

/* The value that a register has at the end of an edge's stretch, before its branch. */
struct step {
    const struct edge *edge;
    unsigned wanted;
};

struct search {
    const struct sites *sites;
    const u64 *counts;
    struct register_reader *reader;
    VEC(struct arrival) arrivals; /* listed when a search first leaves its stretch */
    VEC(struct step) steps;
    struct syscall_number made; /* what all results of the search under way share */
    syscall_number_list numbers;
};

static u64 place_key(const struct region *region, u64 ip)
{
    const u64 place[] = {(uintptr_t)region->image, region_offset_of(region, ip)};
    return hash_bytes(place, sizeof place);
}

static bool makes_system_call(const struct edge *edge)
{
    const struct block *block = edge->key.block;
    return (edge->key.type & (BRANCH_CALL | BRANCH_ASYNC)) == BRANCH_CALL && block && block->key.region &&
           (block->end == X86_SYSCALL || block->is_int_80);
}

static void list_arrivals(struct search *search)
{
    for (size_t i = 0; i < search->sites->edges.count; i++) {
        const struct edge *edge = search->sites->edges.items[i];
        const struct edge_key *key = &edge->key;
        if (!search->counts[i] || key->event != EVENT_BRANCHES || key->type & BRANCH_RETURN || !key->block ||
            !key->region)
            continue;
        if (key->type & BRANCH_ASYNC)
            VEC_PUSH(&search->arrivals, (struct arrival){place_key(key->region, key->ip), edge, true});
        else if (key->to_region)
            VEC_PUSH(&search->arrivals, (struct arrival){place_key(key->to_region, key->to_ip), edge, false});
        if ((key->type & (BRANCH_CALL | BRANCH_ASYNC)) == BRANCH_CALL)
            VEC_PUSH(&search->arrivals,
                     (struct arrival){place_key(key->region, key->block->next), edge, true});
    }
    KEYED_SORT(&search->arrivals);
}

/* By the System V conventions for calls, and Linux's for system calls. */
static bool survives(const struct edge *edge, unsigned wanted)
{
    enum { R11 = 11, R12 = 12 };
    if (edge->key.type & BRANCH_ASYNC)
        return true;
    if (makes_system_call(edge))
        return wanted != REGISTER_AX && wanted != REGISTER_CX && wanted != R11;
    return wanted == REGISTER_BX || wanted == REGISTER_BP || wanted >= R12 ||
           (edge->key.block->key.bits == 32 && wanted >= REGISTER_SI);
}

static void add_result(struct search *search, const struct edge *edge, i64 number)
{
    search->made.loader = edge->symbol ? edge->symbol->function : NULL;
    search->made.number = number;
    VEC_PUSH(&search->numbers, search->made);
}

static void add_step(struct search *search, struct step step)
{
    VEC_EACH (known, &search->steps)
        if (known->edge == step.edge && known->wanted == step.wanted)
            return;
    if (search->steps.count <= MOST_STEPS)
        VEC_PUSH(&search->steps, step);
}

/* Goes on in the stretches that came before this edge's, at whose start the number was in `wanted`. */
static void leave_stretch(struct search *search, const struct edge *edge, const struct block *first,
                          unsigned wanted)
{
    if (!search->arrivals.count)
        list_arrivals(search);
    u64 key = place_key(first->key.region, first->key.start);
    const struct arrival *arrival = KEYED_FIND(&search->arrivals, key);
    if (!arrival)
        add_result(search, edge, -1);
    for (; arrival && arrival->key == key; arrival = arrival == search->arrivals.items ? NULL : arrival - 1) {
        if (!arrival->is_back || survives(arrival->edge, wanted))
            add_step(search, (struct step){arrival->edge, wanted});
        else
            add_result(search, edge, -1);
    }
}

/* Through the block's instructions that come before `end`, from the last to the first. */
static struct register_source source_in_block(struct search *search, const struct block *block, u64 end,
                                              struct register_source source)
{
    u64 starts[LONGEST_STRETCH + 1] = {block->key.start};
    size_t count = 0;
    for (; count < block->count && starts[count] != end; count++) {
        if (count == LONGEST_STRETCH)
            return (struct register_source){SOURCE_UNKNOWN, 0};
        starts[count + 1] = starts[count] + block_instruction(block, starts[count]).length;
    }
    while (count-- && source.kind == SOURCE_REGISTER)
        source = register_source_of(search->reader, block_bytes(block, starts[count]),
                                    starts[count + 1] - starts[count], block->key.bits, source.value);
    return source;
}

static void take_step(struct search *search, struct step step)
{
    struct register_source source = {SOURCE_REGISTER, step.wanted};
    const struct block *block = step.edge->key.block;
    for (;; block = block->key.previous) {
        source = source_in_block(search, block, step.edge->key.ip, source);
        if (source.kind != SOURCE_REGISTER || !block->key.previous)
            break;
    }
    if (source.kind == SOURCE_REGISTER && block->key.region)
        leave_stretch(search, step.edge, block, source.value);
    else
        add_result(search, step.edge, source.kind == SOURCE_CONSTANT ? (i64)source.value : -1);
}

static void search_from(struct search *search, const struct edge *edge)
{
    const struct block *block = edge->key.block;
    size_t known = search->numbers.count;
    search->made = (struct syscall_number){.maker = edge->symbol->function,
                                           .is_i386 = block->is_int_80 || block->key.bits != 64};
    search->steps.count = 0;
    add_step(search, (struct step){edge, REGISTER_AX});
    for (size_t i = 0; i < search->steps.count; i++)
        take_step(search, search->steps.items[i]);
    if (search->steps.count > MOST_STEPS) {
        search->numbers.count = known;
        add_result(search, edge, -1);
    }
}

syscall_number_list syscall_numbers_find(const struct sites *sites, const u64 *counts)
{
    struct search search = {.sites = sites, .counts = counts, .reader = register_reader_open()};
    for (size_t i = 0; i < sites->edges.count; i++)
        if (counts[i] && sites->edges.items[i]->symbol && makes_system_call(sites->edges.items[i]))
            search_from(&search, sites->edges.items[i]);
    register_reader_close(search.reader);
    VEC_FREE(&search.arrivals);
    VEC_FREE(&search.steps);
    KEYED_SORT(&search.numbers);
    return search.numbers;
}
