/* Copies of basic blocks that log their own numbers. None of the added code touches the flags. */
#include "capture.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>

#define AREA(n) (TABLE + 0x100000 * ((u64)(n) + 1)) /* GS base: scratch page, then the log */
#define RSP_LOG(n) (2 * (AREA(n) + 4096))           /* each entry at twice the address of the log's */
#define LOG_BYTES 0x10000
#define CACHE_BYTES (64u << 20)
#define STUB 14
enum { GS_RAX = 0, GS_LOG = 8, GS_RCX = 16, GS_TARGET = 24 };

static u8 code[2048];
static size_t ncode;
static u64 code_base;

static void emit(const void *p, size_t n)
{
    memcpy(code + ncode, p, n);
    ncode += n;
}
#define EMIT(s) emit(s, sizeof(s) - 1)
static void emit8(u8 v)
{
    emit(&v, 1);
}
static void emit32(u32 v)
{
    emit(&v, 4);
}
static void emit64(u64 v)
{
    emit(&v, 8);
}

enum { RAX, RCX };
static void emit_gs(u8 opcode, int reg, u32 off)
{
    EMIT("\x65\x48");
    emit8(opcode);
    emit8(reg << 3 | 4);
    emit8(0x25);
    emit32(off);
}
static void gs_store(int reg, u32 off)
{
    emit_gs(0x89, reg, off);
}
static void gs_load(int reg, u32 off)
{
    emit_gs(0x8b, reg, off);
}
static void emit_jump(u64 to)
{
    EMIT("\xff\x25\0\0\0\0");
    emit64(to);
}

/* A way out of a block: a jump to the target's copy, or until then a trap naming the target. */
static void emit_exit(struct task *t, u64 pc)
{
    u64 copy = find_slot(t->sp, pc)->code;
    if (copy) {
        emit_jump(copy);
        return;
    }
    emit8(0xcc);
    emit64(pc);
    EMIT("\0\0\0\0\0");
}

static void emit_push(u64 v)
{
    emit8(0x68);
    emit32(v);
    EMIT("\xc7\x44\x24\x04");
    emit32(v >> 32);
}

/* The instruction just emitted stood before `next`: keep a RIP-relative operand pointing right. */
static void fix_rip(const struct insn *in, u64 next)
{
    const ZydisDecodedInstruction *d = &in->d;
    if (!(d->attributes & ZYDIS_ATTRIB_HAS_MODRM) || d->raw.modrm.mod || d->raw.modrm.rm != 5)
        return;
    int64_t disp = next + d->raw.disp.value - (code_base + ncode);
    if (disp != (int32_t)disp)
        errx(1, "operand out of reach before %lx", next);
    memcpy(code + ncode - d->length + d->raw.disp.offset, &disp, 4);
}

static void emit_branch(struct task *t, const struct insn *in, u64 next)
{
    const ZydisDecodedInstruction *d = &in->d;
    u64 target = next + d->raw.imm[0].value.s;
    switch (in->kind) {
    case JCC:
        if (d->address_width == 32)
            emit8(0x67);
        emit8(d->opcode >= 0xe0 ? d->opcode : 0x70 | (d->opcode & 15));
        emit8(STUB);
        emit_exit(t, next);
        emit_exit(t, target);
        return;
    case CALL:
        emit_push(next);
        /* fall through */
    case JMP:
        emit_exit(t, target);
        return;
    case RET:
        gs_store(RCX, GS_RCX);
        emit8(0x59); /* pop rcx */
        if (d->opcode == 0xc2) {
            EMIT("\x48\x8d\xa4\x24");
            emit32(d->raw.imm[0].value.u);
        }
        break;
    default: { /* turn "jmp/call operand" into "mov rcx, operand" */
        int m = d->raw.modrm.offset;
        gs_store(RCX, GS_RCX);
        if (d->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS)
            emit8(0x64);
        emit8(0x48 | d->raw.rex.X << 1 | d->raw.rex.B);
        emit8(0x8b);
        emit8((in->bytes[m] & 0xc7) | RCX << 3);
        emit(in->bytes + m + 1, d->length - m - 1);
        fix_rip(in, next);
        if (in->kind == ICALL)
            emit_push(next);
    }
    }
    gs_store(RCX, GS_TARGET);
    gs_store(RAX, GS_RAX);
    EMIT("\x0f\xb7\xc9\x48\xb8");
    emit64(TABLE);        /* movzx ecx, cx; mov rax, TABLE */
    EMIT("\xff\x24\xc8"); /* jmp [rax + rcx*8] */
}

/* Room for copies, from which RIP-relative operands of code at pc are within reach. */
static struct cache *cache_near(struct task *t, u64 pc)
{
    struct space *sp = t->sp;
    int c = 0;
    if (!sp->has_table) {
        map_in_tracee(t, TABLE, MISS - TABLE + 4096);
        clear_table(t);
        sp->has_table = true;
    }
    while (c < sp->ncaches && labs((long)(sp->cache[c].base - pc)) > 0x60000000)
        c++;
    if (c == sp->ncaches) {
        sp->cache[sp->ncaches++].base = (pc & ~0xfffffull) + (pc >> 32 ? -0x40000000L : 0x50000000L);
        map_in_tracee(t, sp->cache[c].base, CACHE_BYTES);
    }
    return &sp->cache[c];
}

/* The copy of the block at pc, or 0 if its first instruction must run in place. */
static u64 translate(struct task *t, u64 pc)
{
    struct slot *s = find_slot(t->sp, pc);
    struct block b = {.start = pc};
    struct insn in;
    if (s->code)
        return s->code;
    decode(t, pc, &in);
    if (in.kind >= SYSCALL)
        return 0;
    struct cache *cache = cache_near(t, pc);
    code_base = cache->base + cache->used;
    ncode = 0;

    /* Entry for indirect branches: is this the target?  If not, try the rest of the bucket. */
    u64 bucket = TABLE + (pc & 0xffff) * 8;
    gs_load(RCX, GS_TARGET);
    EMIT("\x48\xb8");
    emit64(-pc);
    EMIT("\x48\x8d\x0c\x01\xe3");
    emit8(STUB);
    emit_jump(peek64(t, bucket));
    gs_load(RCX, GS_RCX);
    gs_load(RAX, GS_RAX);

    s->code = code_base + ncode;
    gs_store(RAX, GS_RAX);
    gs_load(RAX, GS_LOG);
    EMIT("\xc7\x00");
    emit32(nblocks);                          /* faults when the log is full */
    EMIT("\x48\x89\x24\x00\x48\x8d\x40\x04"); /* mov [rax + rax], rsp; lea rax, [rax + 4] */
    gs_store(RAX, GS_LOG);
    gs_load(RAX, GS_RAX);
    b.body = code_base + ncode;
    for (;; decode(t, pc, &in)) {
        if (in.kind >= SYSCALL || b.n == MAX_INSNS) {
            in.kind = PLAIN;
            emit_exit(t, pc);
            break;
        }
        pc += b.len[b.n++] = in.d.length;
        if (in.kind != PLAIN) {
            emit_branch(t, &in, pc);
            break;
        }
        b.loads_rsp |= loads_rsp(&in);
        emit(in.bytes, in.d.length);
        fix_rip(&in, pc);
    }
    add_block(&b, in.kind);
    if ((cache->used += (ncode + 15) & ~15ul) > CACHE_BYTES)
        errx(1, "code cache full");
    poke(t, code_base, code, ncode);
    poke64(t, bucket, code_base);
    return s->code;
}

/* Move the task's log to its flow file.  After a fault, cut the last block short at the fault. */
static void drain(struct task *t, bool fault)
{
    static u32 ids[LOG_BYTES / 4];
    static u64 rsps[LOG_BYTES / 4];
    u64 area = AREA(t->number), n = (peek64(t, area + GS_LOG) - area - 4096) / 4;
    if (!n)
        return;
    peek(t, area + 4096, ids, n * 4);
    poke64(t, area + GS_LOG, area + 4096);
    if (fault) {
        struct block b = blocks[ids[n - 1]];
        u64 done = 0, want = t->r.rip - b.body;
        int k = 0;
        while (k < b.n && done < want)
            done += b.len[k++];
        if (done != want)
            errx(1, "fault in a branch of block %lx", b.start);
        b.n = k;
        ids[n - 1] = add_block(&b, PLAIN);
        t->r.rip = b.start + done;
    }
    fwrite(ids, 4, n, t->flow);
    if (options.keep_rsp) {
        peek(t, RSP_LOG(t->number), rsps, n * 8);
        fwrite(rsps, 8, n, t->rsp);
    }
}

bool is_fault(int sig)
{
    return sig == SIGSEGV || sig == SIGFPE || sig == SIGILL || sig == SIGBUS;
}

/* Point the task at the copy of its next block, if that can have one. */
void enter_copies(struct task *t)
{
    u64 copy = is32(t) ? 0 : translate(t, t->r.rip), area = AREA(t->number);
    if (!copy)
        return;
    if (!t->has_area) {
        map_in_tracee(t, area, 4096 + LOG_BYTES);
        map_in_tracee(t, RSP_LOG(t->number), 2 * LOG_BYTES);
        poke64(t, area + GS_LOG, area + 4096);
        t->has_area = true;
    }
    t->r.gs_base = area;
    t->r.rip = copy;
    t->state = IN_CACHE;
}

/* Run copies until the log is full (IN_CACHE) or the real registers are back (READY). */
void run_copies(struct task *t)
{
    u64 area = AREA(t->number);
    for (;;) {
        int sig = resume(t, PTRACE_CONT, 0);
        if (sig == SIGSEGV && t->r.rax == area + 4096 + LOG_BYTES) {
            drain(t, false);
            t->r.rax = area + 4096;
            t->state = IN_CACHE;
            return;
        }
        if (sig != SIGTRAP) {
            t->held = sig;
            if (!is_fault(sig))
                continue;
            drain(t, true);
            break;
        }
        u64 trap = t->r.rip - 1;
        if (trap == MISS) {
            t->r.rax = peek64(t, area + GS_RAX);
            t->r.rcx = peek64(t, area + GS_RCX);
        }
        t->r.rip = peek64(t, trap == MISS ? area + GS_TARGET : trap + 1);
        u64 copy = translate(t, t->r.rip);
        if (!copy || t->held) {
            drain(t, false);
            break;
        }
        if (trap != MISS) {
            ncode = 0;
            emit_jump(copy);
            poke(t, trap, code, STUB);
        }
        t->r.rip = copy;
    }
    t->state = READY;
}
