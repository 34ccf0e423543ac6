/*
 * Stage 1 of softpt: run a program and write down its user-mode control flow.
 *
 *   capture [--vdso] [--stacks] OUTDIR PROGRAM [ARG...]
 *
 * The program runs on the real CPU under ptrace, one thread at a time.  Between
 * system calls it runs from copies of its basic blocks, each of which logs its
 * own number; system calls and signal delivery happen at the real addresses.
 * 32-bit code is single-stepped instead, which is far slower.  Unless --vdso is
 * given the program is not told of the vDSO, and makes system calls instead.
 * An instruction this CPU lacks is counted and stepped over.
 *
 * Output: OUTDIR/flow.N, the 32-bit block numbers thread N ran; with --stacks
 * OUTDIR/rsp.N, the 64-bit stack pointer on entry to each; and OUTDIR/log:
 *   B kind start last next lengths   the next block number is this block
 *   L block                          it loads the stack pointer
 *   S thread nr seq                  system call entered
 *   R thread seq blocked             system call returned
 *   N thread child is_thread         it made a task
 *   X thread bits comm               it replaced the program
 *   C thread comm                    it renamed the task
 *   M thread start end offset path   it mapped code
 *   W thread size payload            PTWRITE (emulated here)
 *   E thread status                  the task is gone
 */
#pragma once

#include <Zydis/Zydis.h>
#include <err.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>
#include <sys/user.h>

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;

/* Keep in step with flow.py. */
enum kind { PLAIN, JCC, JMP, CALL, RET, IJMP, ICALL, SYSCALL, PTWRITE, SIGNAL };

#define TABLE 0x200000000000ull /* in the tracee: 65536 bucket heads, then the miss trap */
#define MISS (TABLE + 0x80000)
#define SLOTS (1u << 19)
#define MAX_INSNS 64
#define MAX_TASKS 128
#define MAX_MAPS 512

struct insn {
    ZydisDecodedInstruction d;
    ZydisDecodedOperand op[ZYDIS_MAX_OPERAND_COUNT];
    u8 bytes[16];
    enum kind kind;
};

struct block {
    u64 start, body; /* real address; address of the copied instructions */
    int n;
    u8 len[MAX_INSNS];
    bool loads_rsp;
};

struct space {
    int mem, ncaches, nmaps;
    bool has_table;
    struct cache {
        u64 base, used;
    } cache[8];
    char maps[MAX_MAPS][400];
    struct slot {
        u64 pc, code;
        u32 single;
    } slot[SLOTS]; /* single: block number + 1 */
};

struct task {
    int number;
    pid_t pid, tid;
    enum { READY, IN_CACHE, IN_SYSCALL, GONE } state;
    struct space *sp;
    struct user_regs_struct r;
    FILE *flow, *rsp;
    bool has_area, blocked, execed, entering, in_vfork, interrupted;
    int held; /* signal waiting for a point where the real registers are known */
    long nr;
    u64 arg0;
};

struct options {
    const char *outdir;
    bool keep_vdso, keep_rsp;
};

extern struct options options;
extern FILE *log_file;
extern struct block *blocks;
extern u32 nblocks;
extern struct task tasks[MAX_TASKS];
extern int ntasks, nlive;

static inline void *checked(void *memory)
{
    if (!memory)
        errx(1, "out of memory");
    return memory;
}

/* tracee.c */
void peek(struct task *t, u64 addr, void *p, size_t n);
u64 peek64(struct task *t, u64 addr);
void poke(struct task *t, u64 addr, const void *p, size_t n);
void poke64(struct task *t, u64 addr, u64 v);
void get_regs(struct task *t);
bool is32(struct task *t);
void set_regs(struct task *t);
int resume(struct task *t, int how, long sig);
FILE *open_proc(struct task *t, const char *name);
char *read_proc(struct task *t, const char *name);
void map_in_tracee(struct task *t, u64 addr, u64 len);
void decode(struct task *t, u64 pc, struct insn *in);
bool loads_rsp(const struct insn *in);

/* space.c */
struct space *new_space(struct task *t, const struct space *from);
struct slot *find_slot(struct space *sp, u64 pc);
void clear_table(struct task *t);
void scan_maps(struct task *t);

/* flow.c */
void open_log(void);
void open_flow(struct task *t);
u32 add_block(const struct block *b, enum kind kind);
void put_flow(struct task *t, u32 id, u64 rsp);
void put_single(struct task *t, u64 pc, u64 rsp, const struct insn *in);

/* copies.c */
bool is_fault(int sig);
void enter_copies(struct task *t);
void run_copies(struct task *t);

/* tasks.c */
struct task *new_task(pid_t tid);
void after_exec(struct task *t);
void deliver_signal(struct task *t);
void settle(struct task *t);
void start_syscall(struct task *t);
