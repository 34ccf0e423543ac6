#include "calls/stack.h"

#include "ids/ids.h"

void stack_common_add_placeholders(struct stack_common *common, struct graph *graph)
{
    for (size_t kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        struct symbol *symbol = &common->placeholder_symbols[kind];
        *symbol = (struct symbol){.name = frame_kind_placeholder(kind), .function = symbol};
        common->placeholders[kind] = symbol->name ? graph_function(graph, symbol, 0) : NULL;
    }
}

static void free_tree(struct frame_tree *tree)
{
    VEC_FREE(&tree->roots);
    candidates_clear(&tree->candidates);
    VEC_FREE(&tree->candidates.list);
}

void stack_free(struct stack *stack)
{
    frame_log_free(&stack->log);
    free_tree(&stack->tree);
    free_tree(&stack->doubted.tree);
    VEC_FREE(&stack->frames);
    VEC_FREE(&stack->inlined);
    VEC_FREE(&stack->handlers);
}

static u64 add_to_log(struct stack *stack, const struct log_entry *entry)
{
    return frame_log_add(&stack->log, &stack->common->log_pages, entry);
}

/* ---- Frames ---- */

/* The parent of the next frame: the top one, or a function that is inlined in that. */
static struct live_frame *innermost(const struct stack *stack)
{
    struct inline_frame *last = stack->inlined.count ? VEC_LAST(&stack->inlined) : NULL;
    return last && last->host + 1 == stack->frames.count ? &last->frame : stack_top(stack);
}

static struct live_frame *push_at(struct stack *stack, const struct function *function, u64 ip,
                                  struct stack_point entered)
{
    VEC_PUSH(&stack->frames, (struct live_frame){.head.function = function->index,
                                                 .head.is_stub = symbol_is_stub(function->symbol),
                                                 .function = function,
                                                 .comm_thread = stack->comm_thread,
                                                 .entered = entered,
                                                 .seen_after = stack->now.tally.instructions,
                                                 .is_kernel = is_kernel_address(ip)});
    stack->now.frame_count++;
    return stack_top(stack);
}

struct live_frame *stack_push(struct stack *stack, const struct function *function, enum frame_kind kind,
                              u64 ip, u64 return_ip)
{
    struct live_frame *frame = push_at(stack, function, ip, stack->now);
    frame->head.kind = kind;
    frame->head.return_ip = return_ip;
    frame->position = add_to_log(stack, &(struct log_entry){.type = LOG_FRAME});
    return frame;
}

void stack_push_unseen(struct stack *stack, const struct function *function, u64 ip)
{
    struct live_frame *frame = stack_push(stack, function, FRAME_CALL, ip, 0);
    frame->flags = FRAME_NO_CALL;
    frame->entered.sample_id = 0;
}

void stack_push_placeholder(struct stack *stack, enum frame_kind kind, u64 ip, u64 return_ip)
{
    stack_push(stack, stack->common->placeholders[kind], kind, ip, return_ip)->is_placeholder = true;
}

void stack_add_paired(struct stack *stack, u64 piece_number, u32 first, u32 count, u64 elapsed_ns)
{
    if (count)
        add_to_log(stack, &(struct log_entry){.type = LOG_PAIRED,
                                              .comm_thread = stack->comm_thread,
                                              .piece = piece_number,
                                              .first = first,
                                              .count = count});
    innermost(stack)->children_ns += elapsed_ns;
    stack->now.frame_count += count;
}

void stack_add_sums(struct stack *stack, u64 piece_number, u32 first, u32 count)
{
    add_to_log(stack, &(struct log_entry){.type = LOG_SUMS,
                                          .comm_thread = stack->comm_thread,
                                          .piece = piece_number,
                                          .first = first,
                                          .count = count});
    stack->now.frame_count++;
}

static struct frame ended(const struct live_frame *frame, const struct stack_point *end, u8 flags)
{
    return (struct frame){.descendants = end->frame_count - frame->entered.frame_count - 1,
                          .call_id = frame->entered.sample_id,
                          .return_id = end->sample_id,
                          .call_ns = frame->entered.time_ns,
                          .elapsed_ns = end->time_ns - frame->entered.time_ns,
                          .children_ns = frame->children_ns,
                          .off_cpu_ns = end->off_cpu_ns - frame->entered.off_cpu_ns,
                          .interrupt_ns = frame->interrupt_ns,
                          .tally = tally_since(end->tally, frame->entered.tally),
                          .function = frame->function->index,
                          .kind = frame->head.kind,
                          .flags = frame->flags | flags,
                          .is_flat = frame->head.is_flat};
}

static void log_ended(struct stack *stack, u64 position, const struct log_entry *entry)
{
    struct live_frame *parent = innermost(stack);
    parent->children_ns += entry->frame.elapsed_ns;
    parent->interrupt_ns += frame_interrupt_share(&entry->frame);
    frame_log_replace(&stack->log, &stack->common->log_pages, position, entry);
}

void stack_push_inlined(struct stack *stack, const struct inline_scope *scope,
                        const struct function *function, struct stack_point entered)
{
    entered.sample_id = 0;
    entered.frame_count = stack->now.frame_count++;
    struct live_frame frame = {.head.kind = FRAME_INLINE,
                               .function = function,
                               .comm_thread = stack->comm_thread,
                               .position = add_to_log(stack, &(struct log_entry){.type = LOG_FRAME}),
                               .entered = entered};
    VEC_PUSH(&stack->inlined,
             (struct inline_frame){.frame = frame, .scope = scope, .host = stack->frames.count - 1});
}

void stack_pop_inlined(struct stack *stack, const struct stack_point *end, u8 flags)
{
    const struct live_frame *frame = &stack->inlined.items[--stack->inlined.count].frame;
    struct log_entry entry = {
        .type = LOG_FRAME, .comm_thread = frame->comm_thread, .frame = ended(frame, end, flags)};
    entry.frame.return_id = 0;
    log_ended(stack, frame->position, &entry);
}

/* Returns the frame as it has ended. */
static struct frame pop_at(struct stack *stack, const struct stack_point *end, u8 flags)
{
    while (UNLIKELY(innermost(stack) != stack_top(stack)))
        stack_pop_inlined(stack, end, flags);
    const struct live_frame *frame = &stack->frames.items[--stack->frames.count];
    struct log_entry entry = {
        .type = LOG_FRAME, .comm_thread = frame->comm_thread, .frame = ended(frame, end, flags)};
    while (stack->handlers.count && VEC_LAST(&stack->handlers)->frame >= stack->frames.count)
        stack->handlers.count--;
    if (stack_is_empty(stack)) {
        entry.type = LOG_ROOT;
        VEC_PUSH(&stack->tree.roots, entry);
    } else {
        log_ended(stack, frame->position, &entry);
    }
    return entry.frame;
}

void stack_pop(struct stack *stack, u8 flags)
{
    pop_at(stack, &stack->now, flags);
}

static void swap_trees(struct stack *stack)
{
    struct frame_tree other = stack->doubted.tree;
    stack->doubted.tree = stack->tree;
    stack->tree = other;
}

/* Ends the present tree, and makes the one in doubt the present one again. */
static void lift_doubt(struct stack *stack)
{
    stack_end_tree(stack);
    swap_trees(stack);
    stack->doubted.count = 0;
}

void stack_go_on_in(struct stack *stack, size_t index)
{
    if (index >= stack->doubted.count) {
        while (stack->frames.count > index + 1)
            stack_pop(stack, FRAME_NO_RETURN);
        return;
    }
    lift_doubt(stack);
    while (stack->frames.count > index + 1)
        pop_at(stack, &stack->doubted.since, FRAME_NO_RETURN);
    innermost(stack)->children_ns += stack->doubted.children_ns;
    innermost(stack)->interrupt_ns += stack->doubted.interrupt_ns;
}

void stack_return_from(struct stack *stack, size_t index, u8 flags)
{
    if (index + 1 + stack_top(stack)->head.link == stack->frames.count && index >= stack->doubted.count)
        while (stack->frames.count > index + 1)
            stack_pop(stack, flags);
    stack_go_on_in(stack, index);
    stack_pop(stack, flags);
}

/* ---- For the plain rules ---- */

static struct frame_head *head_at(void *stack, size_t depth)
{
    return &(stack_top(stack) - depth)->head;
}

static void push_target(void *stack, const struct edge *edge, enum frame_kind kind, u64 return_ip)
{
    stack_push(stack, edge->to_function, kind, edge->key.to_ip, return_ip)->head.is_stub = edge->to_stub;
}

static void pop_returned(void *stack)
{
    stack_pop(stack, 0);
}

static void rename_top(void *stack, const struct edge *edge)
{
    stack_top(stack)->function = edge->to_function;
    stack_top(stack)->head.function = edge->to_function_index;
}

const struct frame_ops stack_ops = {
    .head = head_at, .push = push_target, .pop = pop_returned, .rename = rename_top};

/* ---- Trees ---- */

static void push_root(struct stack *stack, const struct function *function, u64 ip)
{
    struct live_frame *root = push_at(stack, function, ip, stack->tree.began);
    root->flags = FRAME_NO_CALL;
    if (stack->tree.roots.count) {
        const struct log_entry *child = VEC_LAST(&stack->tree.roots);
        root->comm_thread = child->comm_thread; /* an exec may have renamed the process since */
        root->children_ns = child->frame.elapsed_ns;
        root->interrupt_ns = frame_interrupt_share(&child->frame);
    }
}

void stack_begin_tree(struct stack *stack, const struct function *function, u64 ip)
{
    struct frame_tree *tree = &stack->tree;
    tree->position = add_to_log(stack, &(struct log_entry){.type = LOG_ROOT_LIST});
    tree->began = stack->now;
    tree->began.sample_id = 0;
    push_root(stack, function, ip);
}

void stack_add_root(struct stack *stack, const struct function *function, u64 ip)
{
    const struct grafts *grafts = &stack->common->grafts;
    /* What comes after a sought call, such as an exception, could mislead the rules about its callers. */
    if (UNLIKELY(grafts->setup) && stack->tree.roots.count &&
        grafts_hold_sought_call(grafts, stack->comm_thread->thread, &VEC_LAST(&stack->tree.roots)->frame)) {
        stack_end_tree(stack);
        stack_begin_tree(stack, function, ip);
    } else {
        push_root(stack, function, ip);
    }
}

/* Adds the roots that the trace has not shown, from a saved stack and from a zoom's survey. */
static void complete_roots(struct stack *stack, u64 last_id, ended_list *ended)
{
    struct frame_tree *tree = &stack->tree;
    struct grafts *grafts = &stack->common->grafts;
    const struct thread *thread = stack->comm_thread->thread;
    /* Above frames in doubt, a tree may yet turn out to be within those. The survey knows better of its own
     * calls. */
    bool is_grafted =
        grafts->setup &&
        (!stack->doubted.count || grafts_hold_sought_call(grafts, thread, &VEC_LAST(&tree->roots)->frame));
    const struct known_frame *known = is_grafted ? grafts_find_root(grafts, thread, &tree->roots) : NULL;
    size_t outer_count;
    if (known && !candidates_choice(&tree->candidates))
        stack->now.frame_count += grafts_add_between(grafts, known, &tree->roots);
    stack->now.frame_count += roots_complete(&tree->roots, &tree->candidates, last_id,
                                             stack->common->log_pages.spill, ended, &outer_count);
    if (known)
        stack->now.frame_count += grafts_add_callers(grafts, known, outer_count, &tree->roots);
}

/* `ended`, unless NULL, gets the frames that were live, and their callers as far as those are known. */
static void end_tree_at(struct stack *stack, struct stack_point end, ended_list *ended)
{
    struct frame_tree *tree = &stack->tree;
    while (!stack_is_empty(stack)) {
        struct frame frame = pop_at(stack, &end, FRAME_NO_RETURN);
        if (ended && !stack_is_empty(stack))
            VEC_PUSH(ended, ended_frame_of(&frame));
    }
    if (!tree->roots.count)
        return;
    complete_roots(stack, end.sample_id, ended);

    struct log_entry list = {
        .type = LOG_ROOT_LIST, .first = frame_log_size(&stack->log), .count = tree->roots.count};
    frame_log_replace(&stack->log, &stack->common->log_pages, tree->position, &list);
    VEC_EACH (entry, &tree->roots)
        add_to_log(stack, entry);
    const struct frame *outermost = &VEC_LAST(&tree->roots)->frame;
    stack->doubted.children_ns += outermost->elapsed_ns;
    stack->doubted.interrupt_ns += frame_interrupt_share(outermost);
    tree->roots.count = 0;
    candidates_clear(&tree->candidates);
}

void stack_end_tree(struct stack *stack)
{
    end_tree_at(stack, stack->now, NULL);
}

/* No sample ends the frames, and what the rules expected to come next is void. */
static void forget_place(struct stack *stack)
{
    stack->now.sample_id = 0;
    stack->doubts_resume = false;
    stack->resume_ip = 0;
}

void stack_end_all(struct stack *stack)
{
    forget_place(stack);
    if (!stack->doubted.count) {
        stack_end_tree(stack);
        return;
    }
    lift_doubt(stack);
    end_tree_at(stack, stack->doubted.since, NULL);
}

void stack_suspend(struct stack *stack)
{
    const struct saved_frame *top = stack_save(stack);
    ended_list ended = {0};
    u64 sample_id = stack->now.sample_id;
    end_tree_at(stack, stack->now, &ended); /* first, so that its frames end with this sample */
    stack_end_all(stack);
    stack->now.sample_id = sample_id; /* which may begin a frame on the other stack */

    /* Only now has the stack all its roots. The frames that were live, with their descendants, are its last.
     */
    struct waiter *waiter = mem_alloc(1, sizeof *waiter + ended.count * sizeof *waiter->rows);
    waiter->row_count = ended.count;
    for (size_t i = 0; i < ended.count; i++) {
        const struct ended_frame *frame = &ended.items[i];
        struct suspended_row *row = &waiter->rows[i];
        row->place = (struct row_place){stack->number, stack->now.frame_count - frame->descendants - 1};
        row->call = frame->call;
        row->resumption = frame->resumption;
        row->call.first_row = frame->resumption ? frame->call.first_row : row->place;
    }
    VEC_FREE(&ended);
    struct saved_stacks *saved = &stack->common->saved;
    shelf_put(saved, saved_stacks_shelf(saved, stack->process), top, waiter);
}

void stack_doubt(struct stack *stack)
{
    forget_place(stack);
    stack->is_lost = true;
    /* Only one tree is kept in doubt: the oldest, which has the outermost frames. */
    if (stack->doubted.count || stack_is_empty(stack)) {
        stack_end_tree(stack);
        return;
    }
    swap_trees(stack);
    stack->doubted.count = stack->frames.count;
    stack->doubted.since = stack->now;
    stack->doubted.children_ns = stack->doubted.interrupt_ns = 0;
}

/* ---- Reading it ---- */

const struct saved_frame *stack_save(struct stack *stack)
{
    /* If the root is known to be a frame of a saved stack, that frame stands for it, with its callers. */
    const struct saved_frame *top = candidates_root(&stack->tree.candidates);
    for (size_t i = stack->doubted.count + (top != NULL); i < stack->frames.count; i++) {
        const struct live_frame *frame = &stack->frames.items[i];
        top =
            saved_stacks_frame(&stack->common->saved, (struct saved_frame){.caller = top,
                                                                           .function = frame->function,
                                                                           .return_ip = frame->head.return_ip,
                                                                           .kind = frame->head.kind});
    }
    return top;
}

void stack_call_chain(const struct stack *stack, size_t most, function_list *chain)
{
    for (size_t i = stack->frames.count; i > stack->doubted.count && most; i--, most--)
        VEC_PUSH(chain, stack->frames.items[i - 1].function);
}
