/* An address space: its code mappings, and which of its blocks have copies. */
#include "capture.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

struct space *new_space(struct task *t, const struct space *from)
{
    struct space *sp = checked(calloc(1, sizeof *sp));
    char path[64];
    if (from)
        *sp = *from;
    snprintf(path, sizeof path, "/proc/%d/mem", t->tid);
    if ((sp->mem = open(path, O_RDWR | O_CLOEXEC)) < 0)
        err(1, "%s", path);
    return sp;
}

struct slot *find_slot(struct space *sp, u64 pc)
{
    u32 h = pc * 0x9e3779b97f4a7c15ull >> 45;
    while (sp->slot[h].pc && sp->slot[h].pc != pc)
        h = (h + 1) % SLOTS;
    sp->slot[h].pc = pc;
    return &sp->slot[h];
}

void clear_table(struct task *t)
{
    static u64 heads[65536];
    for (int i = 0; i < 65536; i++)
        heads[i] = MISS;
    poke(t, TABLE, heads, sizeof heads);
    poke(t, MISS, "\xcc", 1);
}

/* Log new code mappings; forget all copies if one went away. */
void scan_maps(struct task *t)
{
    static char now[MAX_MAPS][400];
    struct space *sp = t->sp;
    char line[512], perm[8], path[320];
    int n = 0, kept = 0;
    FILE *f = open_proc(t, "maps");
    while (n < MAX_MAPS && fgets(line, sizeof line, f)) {
        u64 lo, hi, off;
        /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
        if (sscanf(line, "%lx-%lx %7s %lx %*s %*s %319[^\n]", &lo, &hi, perm, &off, path) != 5 ||
            perm[2] != 'x' || lo >> 63)
            continue;
        snprintf(now[n], sizeof now[n], "%lx %lx %lx %s", lo, hi, off, path);
        bool known = false;
        for (int i = 0; i < sp->nmaps; i++)
            known |= !strcmp(sp->maps[i], now[n]);
        if (known)
            kept++;
        else
            fprintf(log_file, "M %d %s\n", t->number, now[n]);
        n++;
    }
    fclose(f);
    if (kept < sp->nmaps) {
        memset(sp->slot, 0, sizeof sp->slot);
        if (sp->has_table)
            clear_table(t);
    }
    memcpy(sp->maps, now, sizeof now);
    sp->nmaps = n;
}
