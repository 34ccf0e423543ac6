/* Built twice, with -DVARIANT=1 and 2: different code that fits the same pages. */
#include <stdlib.h>

#define KEEP static __attribute__((noipa))

#if VARIANT == 1
KEEP unsigned fibonacci(unsigned n)
{
    return n < 2 ? n : fibonacci(n - 1) * 3 + fibonacci(n - 2);
}

unsigned plugin_run(unsigned seed, unsigned (*host)(unsigned))
{
    return host(fibonacci(11 + seed % 3)) + 1;
}
#else
KEEP unsigned collatz_step(unsigned n)
{
    return n & 1 ? 3 * n + 1 : n / 2;
}

unsigned plugin_run(unsigned seed, unsigned (*host)(unsigned))
{
    unsigned steps = 0;
    for (int i = 0; i < 6; i++)
        for (unsigned n = 2 + rand_r(&seed) % 999; n != 1; n = collatz_step(n))
            steps++;
    return host(steps) + 2;
}
#endif
