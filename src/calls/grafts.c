#include "calls/grafts.h"

#include "base/sorted.h"
#include "trace/graph.h"

/* The frames of one thread, which lie together and in order of entry. */
struct frame_range {
    const struct known_frame *first;
    size_t count;
};

void grafts_free(struct grafts *grafts)
{
    free(grafts->functions);
    VEC_FREE(&grafts->threads);
    VEC_FREE(&grafts->chain);
    hash_free(&grafts->symbols);
    arena_free(&grafts->arena);
}

static const struct zoom *zoom_of(const struct grafts *grafts)
{
    return grafts->setup->selection->zoom;
}

static const struct known_frame *parent_of(const struct grafts *grafts, const struct known_frame *frame)
{
    return zoom_parent_of(zoom_of(grafts), frame);
}

/* ---- Functions ---- */

static struct image *image_of(const struct grafts *grafts, const struct known_function *known)
{
    size_t count;
    struct image *const *images = timeline_images(grafts->setup->timeline, &count);
    for (size_t i = 0; i < count && known->image_name; i++) {
        if (strcmp(images[i]->long_name, known->image_name) != 0)
            continue;
        image_load(images[i]);
        if (strcmp(build_id_format(&images[i]->build_id).hex, known->build_id) == 0)
            return images[i];
    }
    return NULL;
}

static bool is_same_symbol(const void *item, const void *key)
{
    const struct symbol *a = item, *b = key;
    return a->image == b->image && a->start == b->start && strcmp(a->name, b->name) == 0;
}

static struct symbol *symbol_of(struct grafts *grafts, const struct known_function *known)
{
    if (!known->raw_name)
        return NULL;
    struct image *image = image_of(grafts, known);
    struct symbol *symbol = image ? image_symbol_at(image, known->start) : NULL;
    if (symbol && strcmp(symbol->name, known->raw_name) == 0)
        return symbol;
    /* It is inlined, a placeholder, or code without names. */
    struct symbol made = {.start = known->start,
                          .end = known->end,
                          .name = known->raw_name,
                          .image = image,
                          .role = known->ip ? SYMBOL_UNNAMED : SYMBOL_PLAIN};
    u64 hash = hash_text(made.name);
    if (!(symbol = hash_find(&grafts->symbols, hash, is_same_symbol, &made))) {
        symbol = arena_copy(&grafts->arena, &made, sizeof made);
        symbol->function = symbol;
        hash_add(&grafts->symbols, hash, symbol);
    }
    return symbol;
}

static u32 function_index_of(struct grafts *grafts, const struct known_frame *frame)
{
    const struct zoom *zoom = zoom_of(grafts);
    if (!grafts->functions)
        grafts->functions = mem_zalloc(zoom->frames.count, sizeof(struct function *));
    const struct function **function = &grafts->functions[frame - zoom->frames.items];
    if (!*function)
        *function =
            graph_function(grafts->setup->graph, symbol_of(grafts, &frame->function), frame->function.ip);
    return (*function)->index;
}

/* In a loop of tail calls, a tree begins with whichever link happens to run, and not the function that was
 * called. */
static bool is_frame_of(const struct grafts *grafts, const struct known_frame *known,
                        const struct frame *frame)
{
    const struct function *function = graph_function_by_index(grafts->setup->graph, frame->function);
    return known->kind != FRAME_INLINE && (frame->is_flat || known_function_is(&known->function, function));
}

/* A root has no call to tell its kind, or the entry of a function without a name. */
static void adopt(struct grafts *grafts, const struct known_frame *known, struct frame *root)
{
    root->kind = known->kind;
    if (known->function.ip ||
        !known_function_is(&known->function, graph_function_by_index(grafts->setup->graph, root->function)))
        root->function = function_index_of(grafts, known);
}

/* ---- Finding the outermost root ---- */

static void list_threads(struct grafts *grafts)
{
    VEC_EACH (frame, &zoom_of(grafts)->frames) {
        struct frame_range *last = grafts->threads.count ? VEC_LAST(&grafts->threads) : NULL;
        if (last && memcmp(&frame->thread, &frame[-1].thread, sizeof frame->thread) == 0 &&
            frame->call_ns >= frame[-1].call_ns)
            last->count++;
        else
            VEC_PUSH(&grafts->threads, (struct frame_range){frame, 1});
    }
}

static bool began_before(const struct known_frame *frame, u64 ns)
{
    return frame->call_ns < ns || (frame->call_ns == ns && frame->flags & FRAME_NO_CALL);
}

static bool lasts_through(const struct known_frame *frame, u64 from_ns, u64 to_ns)
{
    return frame->kind != FRAME_INLINE && began_before(frame, from_ns) &&
           (frame->return_ns > to_ns || (frame->return_ns == to_ns && frame->flags & FRAME_NO_RETURN));
}

/* The last of the thread's frames to begin by then. It or an ancestor is the innermost one under way. */
static const struct known_frame *last_begun(const struct frame_range *thread, u64 ns)
{
    size_t count = COUNT_UP_TO(thread->first, thread->count, call_ns, ns);
    return count ? &thread->first[count - 1] : NULL;
}

/* The frame of a sought call whose entry and end this root has both seen; or NULL. */
static const struct known_frame *sought_within(const struct zoom *zoom, const struct thread *thread,
                                               const struct frame *root)
{
    VEC_EACH (call, &zoom->calls) {
        const struct known_frame *frame = zoom_frame(zoom, call->id);
        if (frame && known_thread_is(call->thread, thread) && call->elapsed_ns &&
            !(frame->flags & FRAME_NO_CALL) && call->call_ns >= root->call_ns &&
            frame->return_ns <= root->call_ns + root->elapsed_ns)
            return frame;
    }
    return NULL;
}

bool grafts_hold_sought_call(const struct grafts *grafts, const struct thread *thread,
                             const struct frame *root)
{
    return sought_within(zoom_of(grafts), thread, root);
}

/* The survey has all ancestors of a call that it has, however short they are. */
static bool may_hold_sought_call(const struct zoom *zoom, const struct thread *thread, u64 from_ns, u64 to_ns)
{
    VEC_EACH (call, &zoom->calls)
        if (call->id && known_thread_is(call->thread, thread) && call->call_ns >= from_ns &&
            call->call_ns <= to_ns)
            return true;
    return false;
}

/* Leaves in `chain` the frames that were under way when the tree began, from the innermost out to `found`. */
static void list_chain(struct grafts *grafts, const struct known_frame *last, const struct known_frame *found,
                       u64 ns)
{
    grafts->chain.count = 0;
    while (last > found && !began_before(last, ns))
        last--;
    for (; last && last > found; last = parent_of(grafts, last))
        VEC_PUSH(&grafts->chain, last);
}

const struct known_frame *grafts_find_root(struct grafts *grafts, const struct thread *thread,
                                           const root_list *roots)
{
    const struct frame *root = &VEC_LAST(roots)->frame;
    u64 from_ns = root->call_ns, to_ns = from_ns + root->elapsed_ns;
    const struct known_frame *sought = sought_within(zoom_of(grafts), thread, root), *found = sought;
    while (found && (found->kind == FRAME_INLINE || !began_before(found, from_ns)))
        found = parent_of(grafts, found);
    if (found) {
        list_chain(grafts, sought, found, from_ns);
        return found;
    }
    if (root->elapsed_ns < zoom_of(grafts)->threshold &&
        !may_hold_sought_call(zoom_of(grafts), thread, from_ns, to_ns))
        return NULL; /* the survey may lack it */
    if (!grafts->threads.count)
        list_threads(grafts);
    VEC_EACH (range, &grafts->threads) {
        const struct known_frame *last =
            known_thread_is(range->first->thread, thread) ? last_begun(range, from_ns) : NULL;
        const struct known_frame *frame = last;
        while (frame && !lasts_through(frame, from_ns, to_ns))
            frame = parent_of(grafts, frame);
        if (!frame || !is_frame_of(grafts, frame, root))
            continue;
        /* The idle threads of all CPUs have one tid. */
        if (found && found->call_path_id != frame->call_path_id)
            return NULL;
        found = frame;
        list_chain(grafts, last, found, from_ns);
    }
    return found;
}

/* ---- Adding roots ---- */

static struct log_entry caller_of(struct grafts *grafts, struct log_entry callee,
                                  const struct known_frame *known)
{
    struct log_entry caller = root_around(callee);
    caller.frame.function = function_index_of(grafts, known);
    caller.frame.kind = known->kind;
    caller.frame.resumption = 0;
    if (known->return_ns != callee.frame.call_ns + callee.frame.elapsed_ns ||
        known->flags & FRAME_NO_RETURN) {
        caller.frame.flags |= FRAME_NO_RETURN;
        caller.frame.return_id = 0;
    }
    return caller;
}

/* The place in `chain`, below `end`, of the frame that this root is; else SIZE_MAX. */
static size_t find_in_chain(const struct grafts *grafts, size_t end, const struct frame *root)
{
    for (size_t at = end; at-- > 0;) {
        const struct known_frame *known = grafts->chain.items[at];
        if (known->kind != FRAME_INLINE && known->return_ns != root->call_ns + root->elapsed_ns)
            break;
        if (is_frame_of(grafts, known, root))
            return at;
    }
    return SIZE_MAX;
}

size_t grafts_add_between(struct grafts *grafts, const struct known_frame *found, root_list *roots)
{
    /* Where each root is in the chain is found from the outermost inwards, for as long as they fit. */
    size_t *places = mem_alloc(roots->count, sizeof *places), first = roots->count - 1;
    places[first] = grafts->chain.count;
    while (first && (places[first - 1] =
                         find_in_chain(grafts, places[first], &roots->items[first - 1].frame)) != SIZE_MAX)
        first--;
    root_list all = {0};
    for (size_t i = 0; i < roots->count; i++) {
        struct log_entry root = roots->items[i];
        root.frame.descendants += all.count - i;
        if (i >= first)
            adopt(grafts, i + 1 < roots->count ? grafts->chain.items[places[i]] : found, &root.frame);
        VEC_PUSH(&all, root);
        for (size_t at = i >= first && i + 1 < roots->count ? places[i] + 1 : SIZE_MAX;
             at != SIZE_MAX && at < places[i + 1]; at++) {
            root = caller_of(grafts, root, grafts->chain.items[at]);
            VEC_PUSH(&all, root);
        }
    }
    free(places);
    size_t added = all.count - roots->count;
    VEC_FREE(roots);
    *roots = all;
    return added;
}

size_t grafts_add_callers(struct grafts *grafts, const struct known_frame *found, size_t supplied,
                          root_list *roots)
{
    const struct known_frame *known = parent_of(grafts, found);
    for (size_t i = roots->count - supplied; i < roots->count; i++, known = parent_of(grafts, known)) {
        if (!known || !is_frame_of(grafts, known, &roots->items[i].frame))
            return 0;
        roots->items[i].frame.kind = known->kind;
    }
    size_t added = 0;
    for (; known; known = parent_of(grafts, known), added++) {
        struct log_entry caller = caller_of(grafts, *VEC_LAST(roots), known);
        VEC_PUSH(roots, caller);
    }
    return added;
}
