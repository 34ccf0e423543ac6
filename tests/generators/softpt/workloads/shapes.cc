// shapes SEED: virtual calls, exceptions, tail calls, longjmp, deep recursion and signals.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define KEEP __attribute__((noipa))

namespace geo
{
struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};
template <int Sides> struct Polygon : Shape {
    explicit Polygon(double side) : side(side)
    {
    }
    double area() const override
    {
        return Sides * side * side / 4;
    }
    double side;
};
struct Tally {
    KEEP Tally &operator+=(const Shape &s)
    {
        sum += s.area();
        return *this;
    }
    double sum = 0;
};
} // namespace geo

static volatile int sink;
static jmp_buf escape;
static sigjmp_buf recover;

struct Guard {
    KEEP ~Guard()
    {
        sink++;
    }
};

KEEP void throw_from(int depth)
{
    Guard guard;
    if (!depth)
        throw std::runtime_error("bottom " + std::to_string(sink));
    throw_from(depth - 1);
}

KEEP void rethrow(int depth)
{
    try {
        throw_from(depth);
    } catch (...) {
        throw;
    }
}

KEEP bool is_odd(unsigned n);
KEEP bool is_even(unsigned n)
{
    return n ? is_odd(n - 1) : true;
}
KEEP bool is_odd(unsigned n)
{
    return n ? is_even(n - 1) : false;
}
KEEP bool tail_indirect(bool (*f)(unsigned), unsigned n)
{
    return f(n + 1);
}
KEEP int tail_to_plt(const char *s)
{
    return std::puts(s);
}

KEEP void descend(int depth, void (*at_bottom)())
{
    if (depth)
        descend(depth - 1, at_bottom);
    else
        at_bottom();
    sink++;
}

static void on_usr2(int)
{
    sink += is_even(6);
}
static void on_usr1(int)
{
    std::raise(SIGUSR2), sink++;
}
static void on_segv(int)
{
    siglongjmp(recover, 1);
}

int main(int argc, char **argv)
{
    std::srand(argc > 1 ? std::atoi(argv[1]) : 0);
    std::map<std::string, std::unique_ptr<geo::Shape>> shapes;
    std::vector<std::function<geo::Shape *(double)>> makers = {
        [](double s) { return new geo::Polygon<3>(s); }, [](double s) { return new geo::Polygon<4>(s); }};
    for (int i = 0; i < 40; i++)
        shapes["shape" + std::to_string(std::rand() % 100)].reset(makers[std::rand() & 1](i));
    geo::Tally tally;
    for (auto &entry : shapes)
        tally += *entry.second;

    for (int i = 0; i < 2; i++)
        try {
            (i ? rethrow : throw_from)(2 + std::rand() % 3);
        } catch (const std::exception &e) {
            tail_to_plt(e.what());
        }

    sink += tail_indirect(is_even, 50 + std::rand() % 50);
    descend(200 + std::rand() % 100, [] {});
    descend(1100 + std::rand() % 1500, [] { std::fflush(stdout); });
    for (volatile int depth = 3; depth <= 90; depth += 87)
        if (!setjmp(escape))
            descend(depth, [] { std::longjmp(escape, 1); });

    std::signal(SIGUSR1, on_usr1), std::signal(SIGUSR2, on_usr2), std::signal(SIGSEGV, on_segv);
    descend(5, [] { std::raise(SIGUSR1); });
    if (!sigsetjmp(recover, 1))
        descend(7, [] { sink = *(volatile int *)(long)(sink & 0xff8); });
    std::printf("%f\n", tally.sum);
}
