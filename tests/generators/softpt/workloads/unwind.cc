// unwind SEED: frames abandoned by exceptions and longjmp, where the function landed in is on the stack
// several times.
#include <csetjmp>
#include <csignal>
#include <cstdlib>

#define KEEP extern "C" __attribute__((noipa))

static volatile int sink;
static jmp_buf escape;
static sigjmp_buf recover;

KEEP void release(void)
{
    sink++;
}
KEEP void landed(void)
{
    sink++;
} // called first after each landing: its caller shows which frame survived

struct Guard {
    __attribute__((noipa)) ~Guard()
    {
        release(), sink++;
    }
};

template <int Level> struct Fault {
};

KEEP void fail(int level)
{
    if (level == 1)
        throw Fault<1>();
    throw Fault<2>();
}

// Every frame has a handler, but only the one `catcher` levels above the bottom matches.
KEEP void catch_in_recursion(int depth, int catcher)
{
    if (!depth)
        fail(1);
    else if (depth == catcher)
        try {
            catch_in_recursion(depth - 1, catcher);
        } catch (Fault<1>) {
            landed();
        }
    else
        try {
            catch_in_recursion(depth - 1, catcher);
        } catch (Fault<2>) {
            std::abort();
        }
    sink++;
}

// One call site for all levels: each catches, and throws on until `catcher` is reached.
KEEP void rethrow_in_recursion(int depth, int catcher)
{
    try {
        if (depth)
            rethrow_in_recursion(depth - 1, catcher);
        else
            fail(2);
    } catch (...) {
        landed();
        if (depth < catcher)
            throw;
    }
    sink++;
}

KEEP void guarded_recursion(int depth)
{
    Guard guard;
    if (depth)
        guarded_recursion(depth - 1);
    else
        fail(2);
}

KEEP void jump_in_recursion(int depth, int catcher)
{
    if (!depth)
        std::longjmp(escape, 1);
    if (depth == catcher && setjmp(escape))
        landed();
    else
        jump_in_recursion(depth - 1, catcher);
    sink++;
}

KEEP void leave_handler(void)
{
    siglongjmp(recover, 1);
}
KEEP void on_signal(int)
{
    leave_handler(), sink++;
}

KEEP void signal_in_recursion(int depth, int catcher, int sig)
{
    if (!depth && sig == SIGSEGV)
        sink = *(volatile int *)(long)(sink & 0xff8);
    else if (!depth)
        std::raise(sig);
    else if (depth == catcher && sigsetjmp(recover, 1))
        landed();
    else
        signal_in_recursion(depth - 1, catcher, sig);
    sink++;
}

int main(int argc, char **argv)
{
    static char spare[65536];
    stack_t alternate = {spare, 0, sizeof spare};
    struct sigaction action = {};
    action.sa_handler = on_signal;
    sigaction(SIGUSR1, &action, nullptr);
    action.sa_flags = SA_ONSTACK;
    sigaltstack(&alternate, nullptr), sigaction(SIGSEGV, &action, nullptr);

    std::srand(argc > 1 ? std::atoi(argv[1]) : 0);
    for (int round = 0; round < 3; round++) {
        int catcher = 2 + std::rand() % 3, depth = catcher + 1 + std::rand() % 4;
        catch_in_recursion(depth, catcher);
        rethrow_in_recursion(depth, catcher);
        try {
            guarded_recursion(depth);
        } catch (Fault<2>) {
            landed();
        }
        jump_in_recursion(depth, catcher);
        jump_in_recursion(100 + depth, 80 + catcher); // more frames than PT's return stack holds
        signal_in_recursion(depth, catcher, SIGUSR1);
        signal_in_recursion(depth, catcher, SIGSEGV);
    }
}
