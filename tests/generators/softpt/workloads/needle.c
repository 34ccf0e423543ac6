/* needle SEED: 2000 requests, of which three are slow.  Prints, as JSON, which they were and why. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa))
#define REQUESTS 2000
#define PRELOADED 6000

struct request {
    unsigned number, key, length, durable;
};

static unsigned slots[2][32768], *table = slots[0], size = 16384, used, limit;
static unsigned char payload[60000];
static unsigned state, serving, rehashed, slept, longest;
static volatile unsigned sink;

KEEP unsigned roll(unsigned n)
{
    return ((state = state * 1664525 + 1013904223) >> 8) % n;
}

KEEP unsigned *find_slot(unsigned key)
{
    unsigned i = key * 2654435761u >> 12 & (size - 1);
    while (table[i] && table[i] != key)
        i = (i + 1) & (size - 1);
    return &table[i];
}

KEEP void rehash(void)
{
    const unsigned *old = table, *end = table + size;
    rehashed = serving;
    for (table = slots[1], size *= 2, limit *= 2; old < end; old++)
        if (*old)
            *find_slot(*old) = *old;
}

KEEP void insert(unsigned key)
{
    if (used == limit)
        rehash();
    *find_slot(key) = key;
    used++;
}

KEEP void wait_for_disk(void)
{
    nanosleep(&(struct timespec){0, 1000000}, NULL);
    slept = serving;
}

KEEP void write_log(const struct request *request)
{
    if (request->durable)
        wait_for_disk();
    sink += request->key;
}

KEEP unsigned checksum(const unsigned char *p, unsigned length)
{
    unsigned sum = 1;
    while (length--)
        sum = (sum << 5 | sum >> 27) ^ *p++;
    return sum;
}

KEEP void validate(const struct request *request)
{
    sink += checksum(payload, request->length);
}

KEEP void handle_request(const struct request *request)
{
    asm volatile("ptwrite %0" : : "r"(request->number) : "memory");
    validate(request);
    insert(request->key);
    write_log(request);
    sink++;
}

int main(int argc, char **argv)
{
    state = argc > 1 ? atoi(argv[1]) : 0;
    /* The remainders by 3 keep the three apart. */
    unsigned full = 3 * (30 + roll(600)), durable = 3 * (30 + roll(600)) + 1,
             large = 3 * (30 + roll(600)) + 2;
    limit = PRELOADED + full - 1;
    for (unsigned i = 1; i <= PRELOADED; i++)
        insert(i << 12 | roll(4096));
    for (serving = 1; serving <= REQUESTS; serving++) {
        struct request request = {serving, (PRELOADED + serving) << 12 | roll(4096), 24 + roll(40),
                                  serving == durable};
        if (serving == large)
            request.length = sizeof payload, longest = serving;
        handle_request(&request);
    }
    printf("{\"needles\": [{\"request\": %u, \"function\": \"rehash\", \"cause\": \"a hash table grows\"},"
           "{\"request\": %u, \"function\": \"wait_for_disk\", \"cause\": \"sleeps, off the CPU\"},"
           "{\"request\": %u, \"function\": \"checksum\", \"cause\": \"a long loop in a leaf\"}]}\n",
           rehashed, slept, longest);
    return 0;
}
