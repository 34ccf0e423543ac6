// A service whose 300 requests are alike but for one of each kind of slowness. Lines that tests look for are
// marked.
#include <array>
#include <cstdlib>
#include <map>
#include <mutex>
#include <poll.h>
#include <string>
#include <sys/syscall.h>
#include <thread>
#include <unistd.h>

#define KEEP __attribute__((noipa))

enum {
    REQUESTS = 300,
    LONG_LOOP = 40,
    MANY_LEAVES = 80,
    MANY_CALLERS = 120,
    LOCKED = 160,
    TWO_CAUSES = 200,
    DEEP = 240,
    IDLE = 20
};

static volatile long sink;
static std::mutex stock;
static std::array<int, 2> door, to_clerk, from_clerk;

KEEP void spin(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = sink + i;
}

template <int N> KEEP void leaf(int rounds)
{
    for (int i = 0; i < rounds; i++)
        sink = sink + N;
}

template <int... N> static inline void all_leaves(std::integer_sequence<int, N...> /*numbers*/)
{
    (leaf<N>(2000), ...);
}

KEEP void reindex()
{
    all_leaves(std::make_integer_sequence<int, 20>());
    sink = 0;
}

template <int N> KEEP void caller()
{
    spin(8000);
    sink = N;
}

KEEP void descend(int depth)
{
    sink = depth;
    if (depth)
        descend(depth - 1);
    for (int i = 0; i < 100; i++)
        sink = i;
}

static inline long checksum(int rounds)
{
    long sum = 0;
    for (int i = 0; i < rounds; i++) // THE LOOP
        sum = sum * 31 + sink;
    return sum;
}

static inline void validate(int rounds)
{
    sink = checksum(rounds);
}

static inline void audit()
{
    leaf<21>(12000);
    leaf<22>(12000);
    leaf<23>(12000);
}

namespace front
{
KEEP void work(int number)
{
    sink = number;
}
} // namespace front

namespace back
{
KEEP void work(int number)
{
    sink = -number;
}
} // namespace back

KEEP void customer()
{
    const char byte = 0;
    usleep(300000);
    sink = write(door[1], &byte, 1);
}

KEEP void wait_for_customer(bool is_idle)
{
    pollfd wanted = {door[0], POLLIN, 0};
    sink = poll(&wanted, 1, is_idle ? -1 : 0);
}

KEEP void clerk()
{
    char byte = 0;
    sink = read(to_clerk[0], &byte, 1);
    stock.lock();
    sink = write(from_clerk[1], &byte, 1);
    usleep(300000);
    spin(20000);
    stock.unlock();
    sink = syscall(SYS_getppid);
}

template <class Map> KEEP long handle(Map &orders, int number)
{
    validate(number == LONG_LOOP ? 40000 : 8);
    front::work(number);       // FIRST SITE
    if (number == MANY_LEAVES) // THE TEST
        reindex();
    if (number == MANY_CALLERS) {
        caller<1>();
        caller<2>();
        caller<3>();
        caller<4>();
    }
    if (number == TWO_CAUSES) {
        audit();
        leaf<24>(24000);
    }
    if (number == DEEP)
        descend(300);
    if (number % 3 == 0)
        front::work(0); // SECOND SITE
    std::lock_guard<std::mutex> guard(stock);
    back::work(number);
    return (long)orders.size();
}

KEEP void receive(int number)
{
    char byte = 0;
    if (number == LOCKED)
        sink = write(to_clerk[1], &byte, 1) + read(from_clerk[0], &byte, 1);
}

KEEP void reply()
{
    sink = sink + 1;
}

KEEP void turn(std::map<std::string, std::map<std::string, std::string>> &orders, int number)
{
    wait_for_customer(number == IDLE);
    receive(number);
    sink = handle(orders, number);
    reply();
    sink = 0;
}

int main()
{
    std::map<std::string, std::map<std::string, std::string>> orders;
    if (pipe(door.data()) || pipe(to_clerk.data()) || pipe(from_clerk.data()))
        return 1;
    std::thread other(clerk);
    std::thread visitor(customer);
    for (int number = 0; number < REQUESTS; number++)
        turn(orders, number);
    other.join();
    visitor.join();
}
