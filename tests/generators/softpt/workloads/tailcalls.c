/* tailcalls SEED: an interpreter that dispatches by tail calls, mutual tail recursion, .cold parts, a PLT
 * tail call. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEEP __attribute__((noipa))
#define STEPS 100000

typedef unsigned op(const unsigned char *pc, unsigned value);
static op *const ops[6];
static unsigned char program[STEPS];
static volatile unsigned sink;

#define NEXT(value) return ops[*pc](pc + 1, value)

KEEP unsigned mix(unsigned value)
{
    return value * 1664525 + 1013904223;
}
KEEP __attribute__((cold)) void complain(unsigned value)
{
    sink += value;
}

KEEP unsigned op_add(const unsigned char *pc, unsigned value)
{
    NEXT(value + 7);
}
KEEP unsigned op_xor(const unsigned char *pc, unsigned value)
{
    NEXT(value ^ value >> 9);
}
KEEP unsigned op_mul(const unsigned char *pc, unsigned value)
{
    NEXT(value * 31);
}
KEEP unsigned op_mix(const unsigned char *pc, unsigned value)
{
    NEXT(mix(value));
}
KEEP unsigned op_halt(const unsigned char *pc, unsigned value)
{
    return value + !pc;
}

KEEP unsigned op_check(const unsigned char *pc, unsigned value)
{
    if (value % 61 == 0) /* in op_check.cold, which jumps back */
        complain(value++);
    NEXT(value);
}

static op *const ops[6] = {op_add, op_xor, op_mul, op_mix, op_check, op_halt};

KEEP unsigned interpret(const unsigned char *pc, unsigned value)
{
    NEXT(value);
}

KEEP int is_odd(unsigned n);
KEEP int is_even(unsigned n)
{
    return n ? is_odd(n - 1) : 1;
}
KEEP int is_odd(unsigned n)
{
    return n ? is_even(n - 1) : 0;
}

KEEP unsigned add_up(unsigned value, int n)
{
    unsigned sum = 0;
    while (n--) {
        value = mix(value);
        if (value >> 28 == 0) /* in add_up.cold, which jumps back into the loop */
            complain(value), sum /= 3;
        sum += value;
    }
    return sum;
}

KEEP long to_number(const char *text)
{
    return strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
    unsigned state = to_number(argc > 1 ? argv[1] : "0"); /* bound lazily here, already bound below */
    for (int i = 0; i < 1000; i++)
        program[i] = ((state = mix(state)) >> 12) % 5;
    for (int i = 1000; i < STEPS; i += 1000)
        memcpy(program + i, program, 1000);
    program[STEPS - 1] = 5;
    sink += interpret(program, state);
    sink += is_even(10000 + state % 1000);
    sink += add_up(state, 500);
    sink += to_number("42");
    return 0;
}
