/* Tasks, their signals and their system calls. */
#include "capture.h"

#include <elf.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

struct task tasks[MAX_TASKS];
int ntasks, nlive;
static u64 seq; /* system calls made so far, by all tasks */

struct task *new_task(pid_t tid)
{
    struct task *t = &tasks[ntasks];
    int st;
    if (++ntasks > MAX_TASKS)
        errx(1, "too many tasks");
    t->number = ntasks - 1;
    open_flow(t);
    t->pid = t->tid = tid;
    if (waitpid(tid, &st, __WALL) < 0 || !WIFSTOPPED(st))
        errx(1, "the program did not start");
    get_regs(t);
    nlive++;
    return t;
}

void after_exec(struct task *t)
{
    t->sp = new_space(t, NULL);
    t->has_area = t->execed = false;
    fprintf(log_file, "X %d %d %s", t->number, is32(t) ? 32 : 64, read_proc(t, "comm"));
    scan_maps(t);
    if (is32(t) || options.keep_vdso)
        return;
    u64 p = t->r.rsp + 8 * (peek64(t, t->r.rsp) + 2);
    while (peek64(t, p))
        p += 8;
    for (p += 8; peek64(t, p) != AT_NULL; p += 16)
        if (peek64(t, p) == AT_SYSINFO_EHDR)
            poke64(t, p, AT_IGNORE);
}

static void end_task(struct task *t, int st)
{
    fprintf(log_file, "E %d %d\n", t->number, st);
    fclose(t->flow);
    fclose(t->rsp);
    t->state = GONE;
    nlive--;
}

/* Let the task go on to an exit_group or a fatal signal.  Its leader can only be waited for last. */
static void end_process(struct task *t, long sig)
{
    set_regs(t);
    ptrace(PTRACE_CONT, t->tid, 0, sig);
    for (int i = ntasks - 1, st = 0; i >= 0; i--)
        if (tasks[i].state != GONE && tasks[i].pid == t->pid) {
            while (waitpid(tasks[i].tid, &st, __WALL) > 0 && WIFSTOPPED(st))
                ptrace(PTRACE_CONT, tasks[i].tid, 0, &tasks[i] == t ? sig : 0);
            end_task(&tasks[i], st);
        }
}

static bool in_mask(struct task *t, const char *name, int sig)
{
    return strtoull(strstr(read_proc(t, "status"), name) + 7, NULL, 16) >> (sig - 1) & 1;
}

static bool is_ignored(struct task *t, int sig)
{
    bool harmless = (sig >= SIGCHLD && sig <= SIGURG) || sig == SIGWINCH; /* job control too */
    return in_mask(t, "SigIgn:", sig) || (harmless && !in_mask(t, "SigCgt:", sig));
}

void deliver_signal(struct task *t)
{
    int sig = t->held;
    t->held = 0;
    if (!in_mask(t, "SigCgt:", sig)) {
        if (sig == SIGILL) { /* this CPU lacks the instruction: count it and go on */
            struct insn in;
            decode(t, t->r.rip, &in);
            if (in.d.mnemonic == ZYDIS_MNEMONIC_UD2)
                errx(1, "UD2 at %llx", t->r.rip);
            put_single(t, t->r.rip, t->r.rsp, &in);
            t->r.rip += in.d.length;
        } else if (is_fault(sig)) {
            errx(1, "unhandled signal %d at %llx", sig, t->r.rip);
        } else if (!is_ignored(t, sig)) {
            end_process(t, sig);
        }
        return;
    }
    put_flow(t, add_block(&(struct block){.start = t->r.rip}, SIGNAL), t->r.rsp);
    resume(t, PTRACE_SINGLESTEP, sig); /* stops on the handler's first instruction */
}

static void on_new_child(struct task *t)
{
    unsigned long tid;
    u64 flags = t->nr == SYS_clone3  ? peek64(t, t->arg0)
                : t->nr == SYS_clone ? t->arg0
                : t->nr == SYS_vfork ? CLONE_VM | CLONE_VFORK
                                     : 0;
    t->in_vfork = flags & CLONE_VFORK;
    ptrace(PTRACE_GETEVENTMSG, t->tid, 0, &tid);
    struct task *child = new_task(tid);
    child->pid = flags & CLONE_THREAD ? t->pid : child->tid;
    child->sp = flags & CLONE_VM ? t->sp : new_space(child, t->sp);
    fprintf(log_file, "N %d %d %d\n", t->number, child->number, !!(flags & CLONE_THREAD));
}

/* A signal broke into the call: unless a handler runs, the kernel will make it again. */
static bool must_restart(struct task *t)
{
    return (long)t->r.rax <= -512 && (long)t->r.rax >= -516;
}

static void finish_syscall(struct task *t)
{
    t->state = READY;
    if (t->execed)
        after_exec(t);
    else if (t->nr == SYS_mmap || t->nr == SYS_munmap || t->nr == SYS_mprotect)
        scan_maps(t);
    else if (t->nr == SYS_prctl && t->arg0 == PR_SET_NAME)
        fprintf(log_file, "C %d %s", t->number, read_proc(t, "comm"));
    fprintf(log_file, "R %d %lu %d\n", t->number, seq, t->blocked);
    if (t->nr == SYS_kill || t->nr == SYS_tgkill) { /* take a signal to self at once */
        const char *status = read_proc(t, "status");
        u64 pending = strtoull(strstr(status, "SigPnd:") + 7, NULL, 16) |
                      strtoull(strstr(status, "ShdPnd:") + 7, NULL, 16);
        if (pending & ~strtoull(strstr(status, "SigBlk:") + 7, NULL, 16))
            t->held = resume(t, PTRACE_CONT, 0);
    }
}

/* Follow a system call until it has returned or is asleep. */
void settle(struct task *t)
{
    while (t->state == IN_SYSCALL) {
        int st;
        if (!waitpid(t->tid, &st, __WALL | (nlive > 1 ? WNOHANG : 0))) {
            char state = strrchr(read_proc(t, "stat"), ')')[2];
            /* State D passes by itself, except in a parent waiting for its vfork child. */
            if (state == 'S' || (state == 'D' && t->in_vfork)) {
                t->blocked = true;
                return;
            }
            sched_yield();
            continue;
        }
        if (!WIFSTOPPED(st)) {
            end_task(t, st);
            return;
        }
        if (st >> 16 == PTRACE_EVENT_EXEC) {
            t->execed = true;
        } else if (st >> 16) {
            on_new_child(t);
        } else if (WSTOPSIG(st) != (SIGTRAP | 0x80)) {
            t->held = WSTOPSIG(st);
            get_regs(t);
            if ((t->interrupted = must_restart(t) && !is_ignored(t, t->held)))
                break;
        } else if (t->entering) {
            t->entering = false;
        } else {
            get_regs(t);
            if (!(t->entering = must_restart(t)))
                break;
        }
        ptrace(PTRACE_SYSCALL, t->tid, 0, 0);
    }
    if (t->state == IN_SYSCALL)
        finish_syscall(t);
}

void start_syscall(struct task *t)
{
    t->nr = is32(t) ? -1 : (long)t->r.rax;
    t->arg0 = t->r.rdi;
    fprintf(log_file, "S %d %ld %lu\n", t->number, t->nr, seq++);
    if (t->nr == SYS_exit_group) {
        end_process(t, 0);
        return;
    }
    t->state = IN_SYSCALL;
    t->entering = true;
    t->blocked = t->in_vfork = false;
    set_regs(t);
    ptrace(PTRACE_SYSCALL, t->tid, 0, 0);
    settle(t);
}
