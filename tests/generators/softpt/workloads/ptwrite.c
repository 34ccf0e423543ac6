/* ptwrite SEED: 4- and 8-byte PTWRITEs between pieces of work. */
#include "calc.h"

KEEP void mark32(unsigned v)
{
    asm volatile("ptwrite %0" : : "r"(v));
}
KEEP void mark64(unsigned long v)
{
    asm volatile("ptwrite %0; ptwrite %1" : : "r"(v), "r"(~v));
}

int main(int argc, char **argv)
{
    unsigned state = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < 200; i++) {
        if (roll(&state, 2))
            mark32(state);
        else
            mark64(state * 0x9e3779b97f4a7c15ul);
        if (i % 40 == 0)
            calc(state, 1);
    }
    return 0;
}
