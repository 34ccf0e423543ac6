/*
 * A client sends requests through a pipe, and a server answers them; one is slow. It has inlined functions
 * and a fiber, and no C library, since a pin holds the bytes of what ran.
 */
#define KEEP static __attribute__((noinline, used))
#define INLINE static inline __attribute__((always_inline))

enum { READ = 0, WRITE = 1, PIPE = 22, NANOSLEEP = 35, FORK = 57, WAIT4 = 61, EXIT_GROUP = 231 };
enum { REQUESTS = 24, SLOW = 17, SLOTS = 1200, WORDS = 512 };

static int requests[2], replies[2];
static volatile unsigned table[SLOTS], sink;
static void *server_stack, *logger_stack;

/* Keeps the stack pointer in *from, and goes on where `to` left off. */
void switch_fiber(void **from, void *to);
__asm__(".text; .type switch_fiber, @function; switch_fiber:"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
        "mov %rsp, (%rdi); mov %rsi, %rsp;"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; pop %r8; jmp *%r8;"
        ".size switch_fiber, .-switch_fiber");

INLINE long system_call(long number, long a, void *b, long c)
{
    register long none __asm__("r10") = 0;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(none) : "rcx", "r11", "memory");
    return number;
}

INLINE unsigned mix(unsigned value)
{
    return value * 1664525 + 1013904223;
}

INLINE void rehash(void)
{
    for (int i = 0; i < SLOTS; i++)
        table[i] = mix(table[i]);
}

KEEP unsigned parse(unsigned request)
{
    for (unsigned i = 0; i < 4 + request % 3; i++)
        sink = mix(sink);
    return request;
}

KEEP void insert(unsigned key)
{
    if (key == SLOW)
        rehash();
    table[key] = sink;
}

KEEP void write_entry(void)
{
    switch_fiber(&logger_stack, server_stack);
    sink++;
}

KEEP void logger(void)
{
    for (;;)
        write_entry();
}

KEEP void handle(unsigned key)
{
    insert(key);
    if (key % 2)
        insert(key + REQUESTS);
    sink++;
}

/* One function that makes two kinds of system call. */
KEEP void transfer(long number, int descriptor, unsigned *word)
{
    system_call(number, descriptor, word, sizeof *word);
}

KEEP unsigned receive(const int *pipe)
{
    unsigned word = 0;
    transfer(READ, pipe[0], &word);
    return word;
}

KEEP void reply(unsigned key)
{
    transfer(WRITE, replies[1], &key);
}

KEEP void server(void)
{
    enum { SAVED = 6 };
    static void (*stack[WORDS])(void) __attribute__((aligned(16)));
    stack[WORDS - 2] = logger;
    logger_stack = &stack[WORDS - 2 - SAVED];
    for (unsigned i = 0; i < REQUESTS; i++) {
        unsigned request = parse(receive(requests));
        handle(request);
        reply(request);
        if (i % 4 == 0)
            switch_fiber(&server_stack, logger_stack);
    }
}

KEEP void client(void)
{
    for (unsigned request = 0; request < REQUESTS; request++) {
        if (request % 8 == 7)
            system_call(NANOSLEEP, (long)(long[]){0, 1000}, 0, 0);
        transfer(WRITE, requests[1], &request);
        receive(replies);
    }
    system_call(EXIT_GROUP, 0, 0, 0);
}

/* The kernel aligns the stack, but not as a call would. */
void start(void) __asm__("_start");
__attribute__((force_align_arg_pointer)) void start(void)
{
    system_call(PIPE, (long)requests, 0, 0);
    system_call(PIPE, (long)replies, 0, 0);
    if (!system_call(FORK, 0, 0, 0))
        client();
    server();
    system_call(WAIT4, -1, 0, 0);
    system_call(EXIT_GROUP, 0, 0, 0);
}
