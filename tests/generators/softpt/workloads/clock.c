/* clock SEED: calls into the vDSO between pieces of work. */
#include "calc.h"
#include <sys/time.h>
#include <time.h>

int main(int argc, char **argv)
{
    for (int i = 0; i < 60 && argc > 1; i++) {
        struct timespec ts;
        struct timeval tv;
        clock_gettime(CLOCK_MONOTONIC, &ts);
        gettimeofday(&tv, NULL);
        time(NULL);
        if (i % 20 == 0) {
            calc(atoi(argv[1]) + i, 1);
            nanosleep(&(struct timespec){0, 1000}, NULL);
        }
    }
    return 0;
}
