/* coroutines SEED: four ucontext coroutines, resumed in turn, that yield from inside nested calls. */
#include <stdlib.h>
#include <ucontext.h>

#define KEEP __attribute__((noipa))
#define COUNT 4

static ucontext_t scheduler, context[COUNT];
static int current, finished[COUNT];
static unsigned state;
static volatile unsigned sink;

KEEP unsigned roll(unsigned n)
{
    return ((state = state * 1664525 + 1013904223) >> 12) % n;
}
KEEP void yield(void)
{
    swapcontext(&context[current], &scheduler), sink++;
}
KEEP void resume(int which)
{
    swapcontext(&scheduler, &context[current = which]), sink++;
}

KEEP void read_byte(void)
{
    yield(), sink += roll(256);
}
KEEP void read_line(void)
{
    for (int n = 1 + roll(5); n--;)
        read_byte();
}
KEEP void reader_main(void)
{
    for (int i = 0; i < 60; i++)
        read_line();
    finished[current] = 1;
}

KEEP void walk_tree(int depth)
{
    if (depth)
        walk_tree(depth - 1), walk_tree(roll(depth));
    else
        yield();
    sink++;
}
KEEP void walker_main(void)
{
    for (int i = 0; i < 8; i++)
        walk_tree(6);
    finished[current] = 1;
}

KEEP int compare_slowly(const void *a, const void *b)
{
    yield();
    return *(const int *)a - *(const int *)b;
}
KEEP void sorter_main(void)
{
    int values[40];
    for (int i = 0; i < 40; i++)
        values[i] = roll(1000);
    qsort(values, 40, sizeof *values, compare_slowly);
    finished[current] = 1;
}

KEEP void ticker_main(void)
{
    for (int i = 0; i < 100; i++)
        sink += roll(10), yield();
    finished[current] = 1;
}

int main(int argc, char **argv)
{
    static void (*const entry[COUNT])(void) = {reader_main, walker_main, sorter_main, ticker_main};
    static char stack[COUNT][65536];
    state = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < COUNT; i++) {
        getcontext(&context[i]);
        context[i].uc_stack = (stack_t){.ss_sp = stack[i], .ss_size = sizeof stack[i]};
        context[i].uc_link = &scheduler;
        makecontext(&context[i], entry[i], 0);
    }
    for (int i = 0, left = COUNT; left; i = (i + 1) % COUNT)
        if (!finished[i]) {
            resume(i);
            left -= finished[i];
        }
    return 0;
}
