/* The memory, registers and instructions of a stopped task. */
#include "capture.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

void peek(struct task *t, u64 addr, void *p, size_t n)
{
    if (pread(t->sp->mem, p, n, addr) != (ssize_t)n)
        err(1, "read at %lx", addr);
}

u64 peek64(struct task *t, u64 addr)
{
    u64 v;
    peek(t, addr, &v, 8);
    return v;
}

void poke(struct task *t, u64 addr, const void *p, size_t n)
{
    if (pwrite(t->sp->mem, p, n, addr) != (ssize_t)n)
        err(1, "write at %lx", addr);
}

void poke64(struct task *t, u64 addr, u64 v)
{
    poke(t, addr, &v, 8);
}
void get_regs(struct task *t)
{
    ptrace(PTRACE_GETREGS, t->tid, 0, &t->r);
}
bool is32(struct task *t)
{
    return t->r.cs == 0x23;
}

void set_regs(struct task *t)
{
    if (!t->interrupted) /* else the kernel has yet to choose between EINTR and a restart */
        t->r.orig_rax = -1;
    t->interrupted = false;
    if (ptrace(PTRACE_SETREGS, t->tid, 0, &t->r))
        err(1, "set registers");
}

/* Resume, wait, and return the signal that stopped the task. */
int resume(struct task *t, int how, long sig)
{
    int st;
    set_regs(t);
    ptrace(how, t->tid, 0, sig);
    if (waitpid(t->tid, &st, __WALL) < 0 || !WIFSTOPPED(st))
        errx(1, "task %d died outside a system call", t->number);
    get_regs(t);
    return WSTOPSIG(st);
}

FILE *open_proc(struct task *t, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", t->tid, name);
    FILE *f = fopen(path, "r");
    if (!f)
        err(1, "%s", path);
    return f;
}

char *read_proc(struct task *t, const char *name)
{
    static char text[8192];
    FILE *f = open_proc(t, name);
    text[fread(text, 1, sizeof text - 1, f)] = 0;
    fclose(f);
    return text;
}

void map_in_tracee(struct task *t, u64 addr, u64 len)
{
    struct user_regs_struct saved = t->r;
    u8 old[2];
    int sig;
    peek(t, saved.rip, old, 2);
    poke(t, saved.rip, "\x0f\x05", 2);
    t->r.rax = SYS_mmap;
    t->r.rdi = addr;
    t->r.rsi = len;
    t->r.r8 = -1;
    t->r.r9 = 0;
    t->r.rdx = PROT_READ | PROT_WRITE | PROT_EXEC;
    t->r.r10 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    while ((sig = resume(t, PTRACE_SINGLESTEP, 0)) != SIGTRAP)
        t->held = sig;
    if (t->r.rax != addr)
        errx(1, "cannot map %lx in the program", addr);
    poke(t, saved.rip, old, 2);
    t->r = saved;
}

void decode(struct task *t, u64 pc, struct insn *in)
{
    ZydisDecoder dec;
    ssize_t n = pread(t->sp->mem, in->bytes, 15, pc);
    ZydisDecoderInit(&dec, is32(t) ? ZYDIS_MACHINE_MODE_LONG_COMPAT_32 : ZYDIS_MACHINE_MODE_LONG_64,
                     is32(t) ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_64);
    if (n <= 0 || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&dec, in->bytes, n, &in->d, in->op)))
        errx(1, "cannot decode the instruction at %lx", pc);
    bool direct = in->d.raw.imm[0].is_relative;
    switch (in->d.mnemonic) {
    case ZYDIS_MNEMONIC_JMP:
        in->kind = direct ? JMP : IJMP;
        break;
    case ZYDIS_MNEMONIC_CALL:
        in->kind = direct ? CALL : ICALL;
        break;
    case ZYDIS_MNEMONIC_RET:
        in->kind = RET;
        break;
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_SYSCALL:
        in->kind = SYSCALL;
        break;
    case ZYDIS_MNEMONIC_PTWRITE:
        in->kind = PTWRITE;
        break;
    default:
        in->kind = direct ? JCC : PLAIN;
    }
}

/* Could this be a move to another stack, rather than along this one? */
bool loads_rsp(const struct insn *in)
{
    return in->d.mnemonic == ZYDIS_MNEMONIC_MOV && in->op[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           (in->op[0].reg.value == ZYDIS_REGISTER_RSP || in->op[0].reg.value == ZYDIS_REGISTER_ESP);
}
