#include "calls/effect.h"

static bool is_thunk(const struct symbol *symbol)
{
    return symbol_is_stub(symbol) || role_of(symbol) == SYMBOL_RETURN_THUNK;
}

/*
 * A call that only pushes an address, and that nothing returns from:
 *
 *     call 1f        to learn its own         call 2f            to steer speculation into a trap,
 *  1: pop %ebx       address               1: pause; jmp 1b      which may also be an int3
 *                                          2: mov %rax,(%rsp)
 */
static bool never_returns_here(const struct block *block)
{
    enum { LONGEST_TRAP = 16, INT3 = 0xcc, PAUSE_FIRST = 0xf3, PAUSE_SECOND = 0x90 };
    const struct region *region = block->key.region;
    u64 skipped = block->target - block->next;
    if (block->end != X86_CALL || skipped > LONGEST_TRAP)
        return false;
    if (!skipped || block->target - region->start > region->readable)
        return !skipped;
    const u8 *trap = block_bytes(block, block->next);
    return skipped == 1 ? trap[0] == INT3 : trap[0] == PAUSE_FIRST && trap[1] == PAUSE_SECOND;
}

static enum stack_effect effect_of_call(const struct edge *edge)
{
    if (is_thunk(edge->symbol) && is_thunk(edge->to_symbol))
        return EFFECT_NONE;
    bool is_local = edge->symbol == edge->to_symbol || edge->key.to_ip == edge->return_ip;
    return is_local && never_returns_here(edge->key.block) ? EFFECT_NONE : EFFECT_CALL;
}

/* A jump into a thunk counts only when the thunk is left. A cold part belongs to its function. */
static enum stack_effect effect_of_jump(const struct edge *edge)
{
    if (is_thunk(edge->to_symbol))
        return EFFECT_NONE;
    if (symbol_is_stub(edge->symbol))
        return edge->symbol->role == SYMBOL_PLT_HEADER ? EFFECT_ENTER_BINDER : EFFECT_LEAVE_STUB;
    return edge->function->symbol == edge->to_function->symbol ? EFFECT_NONE : EFFECT_JUMP;
}

enum stack_effect effect_of(const struct edge *edge)
{
    u32 type = edge->key.type;
    if (edge->key.event != EVENT_BRANCHES)
        return EFFECT_NOT_A_BRANCH;
    if (type & (BRANCH_BEGIN | BRANCH_END))
        return type & BRANCH_BEGIN ? EFFECT_BEGIN : EFFECT_END;
    /* Each of these is two samples, one for each machine, and only the first has a source. */
    if (type & BRANCH_VM_ENTRY)
        return edge->key.ip ? EFFECT_ENTER : EFFECT_GUEST_RESUMES;
    if (type & BRANCH_VM_EXIT)
        return edge->key.ip ? EFFECT_GUEST_PAUSES : EFFECT_LEAVE;
    if (type & (BRANCH_SYSTEM | BRANCH_INTERRUPT))
        return type & BRANCH_CALL ? EFFECT_ENTER : EFFECT_LEAVE;
    if (type & BRANCH_ABORT)
        return EFFECT_ABORT;
    if (!edge->key.block)
        return EFFECT_UNKNOWN;
    if (type & BRANCH_CALL)
        return effect_of_call(edge);
    if (type & BRANCH_RETURN) /* a retpoline jumps by returning */
        return role_of(edge->symbol) == SYMBOL_STUB ? EFFECT_LEAVE_STUB : EFFECT_RETURN;
    return effect_of_jump(edge);
}
