/* Works out, once for each edge, what it does to the call stack. */
#include "trace/block.h"

static enum symbol_role role_of(const struct symbol *symbol)
{
    return symbol ? symbol->role : SYMBOL_UNNAMED;
}

static bool is_thunk(const struct symbol *symbol)
{
    return symbol_is_stub(symbol) || role_of(symbol) == SYMBOL_RETURN_THUNK;
}

/* A call that only pushes an address: to learn its own, or to steer speculation into an INT3 or PAUSE. */
static bool never_returns_here(const struct block *block)
{
    enum { LONGEST_TRAP = 16 };
    const struct region *region = block->key.region;
    u64 skipped = block->target - block->next;
    if (block->end != X86_CALL || skipped > LONGEST_TRAP)
        return false;
    if (!skipped || block->target - region->start > region->readable)
        return !skipped;
    const u8 *trap = block_bytes(block, block->next);
    return (skipped == 1 && trap[0] == 0xcc) || (skipped > 1 && trap[0] == 0xf3 && trap[1] == 0x90);
}

static enum step step_of_call(const struct edge *edge)
{
    if (is_thunk(edge->symbol) && is_thunk(edge->to_symbol))
        return STEP_NONE;
    bool is_local = edge->symbol == edge->to_symbol || edge->key.to_ip == edge->return_ip;
    return is_local && never_returns_here(edge->key.block) ? STEP_NONE : STEP_CALL;
}

static enum step step_of_jump(const struct edge *edge)
{
    if (is_thunk(edge->to_symbol))
        return STEP_NONE;
    if (symbol_is_stub(edge->symbol))
        return edge->symbol->role == SYMBOL_PLT_HEADER ? STEP_ENTER_BINDER : STEP_LEAVE_STUB;
    const struct symbol *from = edge->function->symbol, *to = edge->to_function->symbol;
    return from == to ? STEP_NONE : STEP_JUMP;
}

static enum step step_of(const struct edge *edge)
{
    u32 type = edge->key.type;
    if (edge->key.event != EVENT_BRANCHES)
        return STEP_NOT_A_BRANCH;
    if (type & (BRANCH_BEGIN | BRANCH_END))
        return type & BRANCH_BEGIN ? STEP_BEGIN : STEP_END;
    /* Each is two halves: the host's thread enters and leaves a frame, while the guest's merely pauses. */
    if (type & BRANCH_VM_ENTRY)
        return edge->key.ip ? STEP_ENTER : STEP_LAND;
    if (type & BRANCH_VM_EXIT)
        return edge->key.ip ? STEP_NONE : STEP_LEAVE;
    if (type & (BRANCH_SYSTEM | BRANCH_INTERRUPT))
        return type & BRANCH_CALL ? STEP_ENTER : STEP_LEAVE;
    if (type & BRANCH_ABORT || !edge->key.block)
        return STEP_LAND;
    if (type & BRANCH_CALL)
        return step_of_call(edge);
    if (type & BRANCH_RETURN)
        return role_of(edge->symbol) == SYMBOL_STUB ? STEP_LEAVE_STUB : STEP_RETURN;
    return step_of_jump(edge);
}

void edge_classify(struct edge *edge)
{
    const struct symbol *to = edge->to_symbol;
    edge->step = step_of(edge);
    edge->to_stub = symbol_is_stub(to);
    edge->to_entry = role_of(to) == SYMBOL_UNNAMED ||
                     region_offset_of(edge->key.to_region, edge->key.to_ip) == to->function->start;

    bool is_jump = edge->step == STEP_JUMP || edge->step == STEP_LEAVE_STUB;
    edge->needs_history = edge->step >= STEP_NOT_A_BRANCH || (is_jump && !edge->to_entry) ||
                          (edge->step == STEP_CALL && to && to->is_setjmp) ||
                          (edge->key.block && edge->key.block->loads_stack_pointer) ||
                          edge->key.type & BRANCH_VM_EXIT;
}
