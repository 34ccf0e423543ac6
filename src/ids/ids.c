#include "ids/ids.h"

#include <string.h>

void catalog_free(struct catalog *catalog)
{
    VEC_FREE(&catalog->edges);
    VEC_FREE(&catalog->symbols);
    VEC_FREE(&catalog->images);
    VEC_FREE(&catalog->machines);
    VEC_FREE(&catalog->threads);
    VEC_FREE(&catalog->comms);
    VEC_FREE(&catalog->actors);
    VEC_FREE(&catalog->contexts);
    VEC_FREE(&catalog->causes);
    VEC_FREE(&catalog->events);
    VEC_FREE(&catalog->event_ids);
    hash_free(&catalog->actor_set);
    hash_free(&catalog->context_set);
    hash_free(&catalog->cause_set);
    arena_free(&catalog->arena);
}

struct comm *command_of(const struct thread *thread, u64 moment)
{
    u64 until;
    struct comm *comm = timeline_comm(thread->process, timeline_last_exec(thread->process, moment), &until);
    return comm ? comm : timeline_comm(thread, 0, &until);
}

u32 catalog_machine(struct catalog *catalog, struct machine *machine)
{
    if (machine && !machine->row_id) {
        VEC_PUSH(&catalog->machines, machine);
        machine->row_id = (u32)catalog->machines.count;
    }
    return machine ? machine->row_id : 0;
}

static void add_comm(struct catalog *catalog, struct comm *comm)
{
    if (comm && !comm->row_id) {
        VEC_PUSH(&catalog->comms, comm);
        comm->row_id = (u32)catalog->comms.count;
    }
}

static void add_thread(struct catalog *catalog, struct thread *thread)
{
    if (thread->row_id)
        return;
    VEC_PUSH(&catalog->threads, thread);
    thread->row_id = (u32)catalog->threads.count;
    catalog_machine(catalog, thread->machine);
    for (u64 moment = 0; moment != MOMENT_NEVER;)
        add_comm(catalog, timeline_comm(thread, moment, &moment));
}

u32 catalog_thread(struct catalog *catalog, struct thread *thread)
{
    if (!thread)
        return 0;
    add_thread(catalog, thread->process);
    add_thread(catalog, thread);
    return thread->row_id;
}

u32 catalog_image(struct catalog *catalog, struct image *image, struct machine *machine)
{
    if (image && !image->row_id) {
        VEC_PUSH(&catalog->images, (struct catalog_image){image, machine});
        image->row_id = (u32)catalog->images.count;
        catalog_machine(catalog, machine);
    }
    return image ? image->row_id : 0;
}

static void add_symbol(struct catalog *catalog, struct symbol *symbol)
{
    if (!symbol->row_id) {
        VEC_PUSH(&catalog->symbols, symbol);
        symbol->row_id = (u32)catalog->symbols.count;
    }
}

u32 catalog_symbol(struct catalog *catalog, struct symbol *symbol, struct machine *machine)
{
    if (!symbol || symbol->row_id)
        return symbol ? symbol->row_id : 0;
    catalog_image(catalog, symbol->image, machine);
    add_symbol(catalog, symbol->function);
    add_symbol(catalog, symbol);
    return symbol->row_id;
}

static void add_event(struct catalog *catalog, u32 event)
{
    while (catalog->event_ids.count <= event)
        VEC_PUSH(&catalog->event_ids, 0);
    if (!catalog->event_ids.items[event]) {
        VEC_PUSH(&catalog->events, event);
        catalog->event_ids.items[event] = (u32)catalog->events.count;
    }
}

void catalog_edge(struct catalog *catalog, const struct edge *edge, struct machine *machine)
{
    if (atomic_load_explicit(&edge->row_id, memory_order_relaxed))
        return;
    VEC_PUSH(&catalog->edges, edge);
    atomic_store_explicit(&((struct edge *)edge)->row_id, (u32)catalog->edges.count, memory_order_relaxed);
    add_event(catalog, edge->key.event);
    catalog_symbol(catalog, edge->symbol, machine);
    catalog_symbol(catalog, edge->to_symbol, machine);
}

const struct actor *catalog_actor(struct catalog *catalog, struct thread *thread, struct comm *command)
{
    struct actor key = {thread, command};
    bool is_new;
    struct actor *actor =
        hash_intern(&catalog->actor_set, &catalog->arena, &key, sizeof key, sizeof key, &is_new);
    if (is_new) {
        VEC_PUSH(&catalog->actors, actor);
        catalog_thread(catalog, thread);
        add_comm(catalog, command);
    }
    return actor;
}

u32 catalog_context(struct catalog *catalog, const struct actor *actor, i32 cpu, u32 state)
{
    struct context key = {actor, cpu, state, (u32)catalog->contexts.count + 1};
    bool is_new;
    struct context *context = hash_intern(&catalog->context_set, &catalog->arena, &key, sizeof key,
                                          offsetof(struct context, row_id), &is_new);
    if (is_new)
        VEC_PUSH(&catalog->contexts, context);
    return context->row_id;
}

static bool is_same_cause(const void *item, const void *key)
{
    const struct cause *a = item, *b = key;
    return a->kind == b->kind && strcmp(a->message, b->message) == 0;
}

struct cause *catalog_cause(struct catalog *catalog, enum problem_kind kind, const char *message,
                            const char *remedy)
{
    struct cause key = {kind, (char *)message, remedy, (u32)catalog->causes.count + 1, 0};
    u64 hash = hash_text(message);
    struct cause *cause = hash_find(&catalog->cause_set, hash, is_same_cause, &key);
    if (!cause) {
        key.message = arena_strdup(&catalog->arena, message);
        cause = arena_copy(&catalog->arena, &key, sizeof key);
        hash_add(&catalog->cause_set, hash, cause);
        VEC_PUSH(&catalog->causes, cause);
    }
    return cause;
}
