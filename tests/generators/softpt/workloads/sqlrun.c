/* sqlrun SEED ROWS [THREADS]: SQLite filling and querying in-memory databases. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static int rows, threads;
static unsigned seed;

static int show(void *sum, int n, char **value, char **name)
{
    (void)name;
    for (int i = 0; i < n; i++)
        for (const char *p = value[i]; p && *p; p++)
            *(unsigned *)sum = *(unsigned *)sum * 31 + *p;
    return 0;
}

static void run(sqlite3 *db, unsigned *sum, char *sql)
{
    if (sqlite3_exec(db, sql, show, sum, NULL) != SQLITE_OK) {
        fprintf(stderr, "%s: %s\n", sql, sqlite3_errmsg(db));
        exit(1);
    }
    sqlite3_free(sql);
}

static void *client(void *arg)
{
    static const char *const towns[] = {"Oslo", "Lima", "Pune", "Graz", "Cork", "Kobe", "Baku"};
    unsigned state = seed * 977 + (unsigned)(long)arg, sum = 0;
    sqlite3 *db;
    if (threads) {
        char name[16];
        snprintf(name, sizeof name, "client-%d", (int)(long)arg & 255);
        prctl(PR_SET_NAME, name);
    }
    sqlite3_open(":memory:", &db);
    run(db, &sum,
        sqlite3_mprintf("CREATE TABLE sale(id INTEGER PRIMARY KEY, town TEXT, item INT, price REAL);"
                        "CREATE INDEX by_item ON sale(item, town);"));
    for (int i = 1; i <= rows; i++) {
        int town = rand_r(&state) % 7, item = rand_r(&state) % 500, cents = rand_r(&state) % 9999;
        run(db, &sum,
            sqlite3_mprintf("INSERT INTO sale VALUES(%d, %Q, %d, %d / 100.0)", i, towns[town], item, cents));
        if (i % 10 == 0)
            run(db, &sum,
                sqlite3_mprintf("SELECT town, count(*), round(avg(price), 2) FROM sale WHERE id > %d "
                                "GROUP BY town ORDER BY 2 DESC",
                                i - 40));
        if (i % 25 == 0) {
            run(db, &sum,
                sqlite3_mprintf("UPDATE sale SET price = price * 1.1 WHERE item = %d;"
                                "SELECT a.id, upper(b.town) FROM sale a JOIN sale b USING (item) "
                                "WHERE a.id > %d AND b.town LIKE '%%o%%' LIMIT 20",
                                item, i - 10));
            dprintf(1, "%d %08x\n", i, sum);
        }
    }
    sqlite3_close(db);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t id[32];
    pthread_attr_t attr;
    if (argc < 3)
        return 2;
    seed = atoi(argv[1]), rows = atoi(argv[2]), threads = argc > 3 ? atoi(argv[3]) : 0;
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3_initialize();
    if (!threads)
        client(NULL);
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, 1 << 20);
    for (long i = 0; i < threads; i++)
        pthread_create(&id[i], &attr, client, (void *)i);
    for (int i = 0; i < threads; i++)
        pthread_join(id[i], NULL);
    return 0;
}
