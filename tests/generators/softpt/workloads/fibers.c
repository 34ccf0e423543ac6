/* fibers SEED: fibers that switch stacks by a jump, straight from one to another and through a scheduler. */
#include <stdlib.h>

#define KEEP __attribute__((noipa))
#define COUNT 3

/* Saves the callee's registers and the stack pointer in *from, and goes on where `to` left off. */
void switch_fiber(void **from, void *to);
__asm__(".text; .globl switch_fiber; .type switch_fiber, @function; switch_fiber:"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; pop %r8; jmp *%r8;"
        ".size switch_fiber, .-switch_fiber");

static void *scheduler, *fibers[COUNT];
static int current;
static unsigned state;
static volatile unsigned sink;

KEEP unsigned roll(unsigned n)
{
    state = state * 1664525 + 1013904223;
    return (state >> 12) % n;
}

KEEP void yield(void)
{
    int from = current;
    current = (int)roll(COUNT);
    if (current != from)
        switch_fiber(&fibers[from], roll(2) ? fibers[current] : scheduler);
    sink++;
}

/* An array of variable size makes the function load the stack pointer without leaving its stack. */
KEEP void scribble(unsigned size)
{
    for (int i = 0; i < 2; i++) {
        volatile unsigned char room[size];
        room[0] = (unsigned char)roll(size);
        if (roll(2))
            yield();
        sink += room[0];
    }
}

KEEP void descend(unsigned depth)
{
    if (depth)
        descend(depth - 1);
    else
        scribble(1 + roll(40));
    sink++;
}

KEEP void digger_main(void)
{
    for (;;)
        descend(roll(5));
}

KEEP void writer_main(void)
{
    for (;;) {
        scribble(8);
        yield();
    }
}

int main(int argc, char **argv)
{
    enum { WORDS = 8192, SAVED = 6 };
    static void (*stacks[COUNT][WORDS])(void) __attribute__((aligned(16)));
    state = argc > 1 ? (unsigned)atoi(argv[1]) : 0;
    for (int i = 0; i < COUNT; i++) {
        stacks[i][WORDS - 2] = i ? digger_main : writer_main;
        fibers[i] = &stacks[i][WORDS - 2 - SAVED];
    }
    for (int i = 0; i < 400; i++)
        switch_fiber(&scheduler, fibers[current]);
    return 0;
}
