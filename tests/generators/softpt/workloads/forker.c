/* forker SEED: children by fork, fork+exec and posix_spawn, a grandchild, and at last an exec of its own. */
#include "calc.h"
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv, char **env)
{
    char *job[] = {"./calc", argv[1], "2", NULL};
    unsigned seed = argc > 1 ? atoi(argv[1]) : 0;
    pid_t pid;
    calc(seed, 1);
    if (!fork()) {
        if (!fork())
            _exit(calc(seed + 1, 2) & 1);
        calc(seed + 2, 2);
        wait(NULL);
        return 0;
    }
    if (!fork()) {
        calc(seed + 3, 1);
        execv("./calc", job); /* a PIE at the same address as this one */
        _exit(1);
    }
    posix_spawn(&pid, "./calc-static", NULL, NULL, job, env);
    calc(seed + 4, 2);
    while (wait(NULL) > 0)
        ;
    execv("./calc-static", job);
    return 1;
}
