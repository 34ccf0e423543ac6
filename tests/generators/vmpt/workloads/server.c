/* Serves requests, and after a slow one asks perf for a snapshot. It leaves perf's answer in /tmp/answer. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { REQUESTS = 400, SLOW_REQUEST = 300, LIMIT_NS = 20 * 1000 * 1000 };

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

__attribute__((noinline)) static void wait_for_disk(void)
{
    if (usleep(2 * LIMIT_NS / 1000))
        abort();
}

__attribute__((noinline)) static int handle_request(int number)
{
    char text[24];
    int length = 0;
    for (int i = 0; i < 20; i++)
        length += snprintf(text, sizeof text, "%d", i * number);
    if (number == SLOW_REQUEST)
        wait_for_disk();
    return length;
}

int main(void)
{
    int control = open("/tmp/control", O_WRONLY), ack = open("/tmp/ack", O_RDONLY);
    for (int number = 0; number < REQUESTS; number++) {
        long began = now_ns();
        if (handle_request(number) && now_ns() - began > LIMIT_NS && number >= SLOW_REQUEST) {
            char answer[8] = "";
            if (write(control, "snapshot\n", 9) < 0 || read(ack, answer, sizeof answer - 1) < 0)
                return 1;
            return dprintf(open("/tmp/answer", O_WRONLY | O_CREAT, 0644), "%s", answer) < 0;
        }
    }
    return 1;
}
