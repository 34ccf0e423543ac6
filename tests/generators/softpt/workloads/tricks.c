/* tricks SEED: control flow that does not pair calls with returns, and rare branch encodings. */
#include "calc.h"
#include <ucontext.h>

/* clang-format off */
#define FUNCTION(name, text) ".globl " #name "; .type " #name ", @function; " #name ": " text "; .size " #name ", .-" #name "\n"
asm(".text\n"
    FUNCTION(__x86_indirect_thunk_rdi, "call 2f; 1: pause; lfence; jmp 1b; 2: mov %rdi, (%rsp); ret")
    FUNCTION(by_retpoline, "push %rax; call __x86_indirect_thunk_rdi; pop %rcx; ret")
    FUNCTION(own_address, "call 1f; 1: pop %rax; ret")
    FUNCTION(push_and_return, "push %rdi; ret")
    FUNCTION(pops_argument, "ret $8")
    FUNCTION(callee_pops, "push %rax; call pops_argument; rep ret")
    FUNCTION(drops_a_frame, "pop %rax; ret")
    FUNCTION(return_twice_over, "call drops_a_frame; ud2")
    FUNCTION(counted_loops, "mov $5, %ecx; 1: loop 1b; jrcxz 2f; ud2; 2: jecxz 3f; ud2; 3: jmp 4f; 4: ret")
    FUNCTION(into_an_instruction, ".byte 0xeb, 0xff, 0xc0; ret") /* jmp -1; inc eax */
    FUNCTION(prefixed, "push %rdi; bnd call own_address; notrack call *%rdi; pop %rdi; xor %eax, %eax;"
               ".byte 0x3e; jz 1f; ud2; 1: .byte 0x66, 0x66, 0x48; call own_address; bnd jmp *%rdi")
    FUNCTION(falls_through, "nop")
    FUNCTION(fallen_into, "ret"));
/* clang-format on */

void by_retpoline(void (*)(void)), own_address(void), push_and_return(void (*)(void)), callee_pops(void);
void return_twice_over(void), counted_loops(void), into_an_instruction(void), prefixed(void (*)(void));
void falls_through(void);

static ucontext_t home, away;
static unsigned state;

KEEP void leaf(void)
{
    roll(&state, 2);
}

KEEP void coroutine(void)
{
    for (;;) {
        leaf();
        swapcontext(&away, &home);
    }
}

int main(int argc, char **argv)
{
    static char stack[65536];
    state = argc > 1 ? atoi(argv[1]) : 0;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&away, coroutine, 0);
    for (int i = 0; i < 1500; i++)
        switch (roll(&state, 10)) {
        case 0:
            by_retpoline(leaf);
            break;
        case 1:
            own_address();
            break;
        case 2:
            push_and_return(leaf);
            break;
        case 3:
            callee_pops();
            break;
        case 4:
            return_twice_over();
            break;
        case 5:
            counted_loops();
            break;
        case 6:
            into_an_instruction();
            break;
        case 7:
            prefixed(leaf);
            break;
        case 8:
            falls_through();
            break;
        default:
            swapcontext(&home, &away);
        }
    calc(state, 1);
    return 0;
}
