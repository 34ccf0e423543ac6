/* The output: the log, the table of blocks, and the blocks that each task ran. */
#include "capture.h"

#include <stdlib.h>

struct options options;
FILE *log_file;
struct block *blocks;
u32 nblocks;

static FILE *create(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", options.outdir, name);
    FILE *f = fopen(path, "we");
    if (!f)
        err(1, "%s", path);
    return f;
}

void open_log(void)
{
    log_file = create("log");
}

void open_flow(struct task *t)
{
    char name[32];
    snprintf(name, sizeof name, "flow.%d", t->number);
    t->flow = create(name);
    snprintf(name, sizeof name, "rsp.%d", t->number);
    t->rsp = create(name);
}

u32 add_block(const struct block *b, enum kind kind)
{
    u64 next = b->start;
    for (int i = 0; i < b->n; i++)
        next += b->len[i];
    fprintf(log_file, "B %d %lx %lx %lx :", kind, b->start, b->n ? next - b->len[b->n - 1] : next, next);
    for (int i = 0; i < b->n; i++)
        fprintf(log_file, "%02x", b->len[i]);
    fputc('\n', log_file);
    if (b->loads_rsp)
        fprintf(log_file, "L %u\n", nblocks);
    if (nblocks % 4096 == 0)
        blocks = checked(realloc(blocks, (nblocks + 4096) * sizeof *blocks));
    blocks[nblocks] = *b;
    return nblocks++;
}

void put_flow(struct task *t, u32 id, u64 rsp)
{
    fwrite(&id, 4, 1, t->flow);
    if (options.keep_rsp)
        fwrite(&rsp, 8, 1, t->rsp);
}

void put_single(struct task *t, u64 pc, u64 rsp, const struct insn *in)
{
    struct slot *s = find_slot(t->sp, pc);
    if (!s->single)
        s->single = 1 + add_block(&(struct block){pc, 0, 1, {in->d.length}, loads_rsp(in)}, in->kind);
    put_flow(t, s->single - 1, rsp);
}
