/* threads SEED ROUNDS THREADS: named workers that meet at a barrier and share a lock. */
#include "calc.h"
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

static pthread_barrier_t barrier;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned seed, rounds, total;

static void *worker(void *arg)
{
    int me = (long)arg;
    char name[32];
    sprintf(name, "worker %d", me);
    if (me & 1)
        prctl(PR_SET_NAME, name);
    for (unsigned i = 0; i < rounds; i++) {
        unsigned value = calc(seed + 100 * me + i, 1);
        pthread_mutex_lock(&lock);
        sched_yield();
        total += value;
        pthread_mutex_unlock(&lock);
        if (i & 1)
            pthread_barrier_wait(&barrier);
    }
    if (me == 2)
        pthread_exit(NULL);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t id[32];
    pthread_attr_t attr;
    if (argc < 4)
        return 2;
    long n = atoi(argv[3]);
    seed = atoi(argv[1]), rounds = atoi(argv[2]);
    pthread_barrier_init(&barrier, NULL, n);
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 1 << 18);
    for (long i = 0; i < n; i++)
        pthread_create(&id[i], &attr, worker, (void *)i);
    calc(seed, 1);
    for (long i = 0; i < n; i++)
        pthread_join(id[i], NULL);
    return 0;
}
