/* i386 SEED: a 32-bit program with no C library. */
#define KEEP static __attribute__((noipa))

static unsigned state, table[120];

KEEP int system_call(int nr, int a, const void *b, int c)
{
    asm volatile("int $0x80" : "+a"(nr) : "b"(a), "c"(b), "d"(c) : "memory");
    return nr;
}

KEEP unsigned roll(void)
{
    return (state = state * 1664525 + 1013904223) >> 12;
}
KEEP __attribute__((stdcall)) int before(unsigned a, unsigned b)
{
    return a < b;
}

KEEP void sort(unsigned *v, int n, __attribute__((stdcall)) int (*less)(unsigned, unsigned))
{
    int low = 0;
    if (n < 2)
        return;
    for (int i = 0; i < n; i++)
        if (i == n - 1 || less(v[i], v[n - 1])) {
            unsigned t = v[i];
            v[i] = v[low], v[low++] = t;
        }
    sort(v, low - 1, less);
    sort(v + low, n - low, less);
}

/* Bytes that mean something else, or nothing, in 64-bit mode. */
KEEP void only_32_bit(void)
{
    asm volatile("pusha; inc %%eax; dec %%ecx; daa; aam $10; push %%ds; pop %%es; mov state, %%eax;"
                 "addr16 lea 0x1234(%%bx,%%si), %%eax; arpl %%ax, %%cx; call 1f; 1: pop %%eax; popa" ::
                     : "cc");
}

__attribute__((used)) void start(char **stack)
{
    for (const char *p = stack[2]; *p; p++)
        state = state * 10 + *p;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 120; i++) {
            table[i] = roll();
            only_32_bit();
        }
        sort(table, 120, before);
        system_call(4, 1, "sorted\n", 7);
    }
    system_call(1, 0, 0, 0);
}

asm(".globl _start; .type _start, @function; _start: push %esp; call start; .size _start, .-_start");
