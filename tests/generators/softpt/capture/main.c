/* The command line, and the loop that gives each task its turn. */
#include "capture.h"

#include <string.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <unistd.h>

static void emulate_ptwrite(struct task *t, const struct insn *in)
{
    const struct user_regs_struct *r = &t->r;
    const u64 gpr[] = {r->rax, r->rcx, r->rdx, r->rbx, r->rsp, r->rbp, r->rsi, r->rdi,
                       r->r8,  r->r9,  r->r10, r->r11, r->r12, r->r13, r->r14, r->r15};
    if (in->op[0].type != ZYDIS_OPERAND_TYPE_REGISTER)
        errx(1, "PTWRITE from memory is not supported");
    u64 v = gpr[ZydisRegisterGetId(in->op[0].reg.value)];
    fprintf(log_file, "W %d %d %lx\n", t->number, in->op[0].size / 8, in->op[0].size == 32 ? (u32)v : v);
    t->r.rip += in->d.length;
}

/* Run one instruction where it is. Returns false if it is a system call. */
static bool step(struct task *t)
{
    u64 pc = t->r.rip, rsp = t->r.rsp;
    struct insn in;
    decode(t, pc, &in);
    if (in.kind == SYSCALL) {
        put_single(t, pc, rsp, &in);
        start_syscall(t);
        return false;
    }
    int sig = SIGTRAP;
    if (in.kind == PTWRITE)
        emulate_ptwrite(t, &in);
    else
        do /* a REP instruction traps once per element */
            sig = resume(t, PTRACE_SINGLESTEP, 0);
        while (sig == SIGTRAP && in.kind == PLAIN && t->r.rip == pc);
    if (sig == SIGTRAP)
        put_single(t, pc, rsp, &in);
    else
        t->held = sig;
    return true;
}

/* Give the task one turn: until its log is full or it enters a system call. */
static void run_task(struct task *t)
{
    for (int steps = 0; steps < 50000; steps++) {
        if (t->state == READY && t->held)
            deliver_signal(t);
        if (t->state == GONE)
            return;
        if (t->state == READY)
            enter_copies(t);
        if (t->state == IN_CACHE)
            run_copies(t);
        else if (!step(t))
            return;
        if (t->state == IN_CACHE)
            return;
    }
}

int main(int argc, char **argv)
{
    int at = 1;
    for (; at < argc; at++) {
        if (!strcmp(argv[at], "--vdso"))
            options.keep_vdso = true;
        else if (!strcmp(argv[at], "--stacks"))
            options.keep_rsp = true;
        else
            break;
    }
    if (argc - at < 2)
        errx(2, "usage: capture [--vdso] [--stacks] OUTDIR PROGRAM [ARG...]");
    options.outdir = argv[at++];
    open_log();
    pid_t pid = fork();
    if (!pid) {
        personality(ADDR_NO_RANDOMIZE);
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        execvp(argv[at], argv + at);
        err(127, "%s", argv[at]);
    }
    after_exec(new_task(pid));
    ptrace(PTRACE_SETOPTIONS, pid, 0,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
               PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL);
    while (nlive)
        for (int i = 0; i < ntasks; i++) {
            if (tasks[i].state == READY || tasks[i].state == IN_CACHE)
                run_task(&tasks[i]);
            for (int j = 0; j < ntasks; j++)
                settle(&tasks[j]);
        }
    return fclose(log_file) != 0;
}
