/* Writes the context switches that are selected, straight from the timeline. */
#include "base/pipeline.h"
#include "db/stages.h"

enum { SWITCHES_OF_A_BATCH = 8 << 10 }; /* some hundred kB of pages */

struct numbered_switch {
    u64 time_ns;
    i32 cpu;
    u32 flags, machine_id;
    const struct comm_thread *out, *in;
};

struct switch_writer {
    struct writer *writer;
    struct btree_table *table;
    struct switch_reader reader;
    u64 count;
    const struct comm_thread *last_out, *last_in; /* a switch mostly has two records, which name the same */
};

struct switch_batch {
    u64 first_id;
    VEC(struct numbered_switch) switches;
    struct btree_batch *pages;
};

static bool is_selected(const struct setup *setup, const struct thread *thread, u64 time_ns)
{
    u64 until;
    return thread && setup_selects_thread(setup, thread, timeline_comm(thread, time_ns, &until),
                                          command_of(thread, time_ns));
}

static bool selects_switch(const struct setup *setup, const struct context_switch *change)
{
    const struct selection *selection = setup->selection;
    bool picks_threads = selection->pids.count || selection->tids.count || selection->comms.count;
    /* Shards that are not slices of time cannot share them out. */
    if (selection->shard > 1 && !setup->has_clock)
        return false;
    return setup_selects_time(setup, change->time_ns, change->time_ns) &&
           setup_selects_cpu(setup, change->cpu) &&
           (!picks_threads || is_selected(setup, change->out, change->time_ns) ||
            is_selected(setup, change->in, change->time_ns));
}

/* One side of a switch. Its ids are 0 if the record does not name the thread. */
static const struct comm_thread *party_of(struct ids *ids, struct thread *thread, u64 time_ns,
                                          const struct comm_thread **last)
{
    static const struct comm_thread nobody;
    if (!thread)
        return &nobody;
    struct comm *command = command_of(thread, time_ns);
    if (!*last || (*last)->thread != thread || (*last)->command != command)
        *last = ids_add_comm_thread(ids, thread, command);
    return *last;
}

static bool produce(void *context, void *item)
{
    struct switch_writer *switches = context;
    struct switch_batch *batch = item;
    const struct writer *writer = switches->writer;
    const struct context_switch *change = &switches->reader.change;
    batch->switches.count = 0;
    while (batch->switches.count < SWITCHES_OF_A_BATCH &&
           timeline_next_switch(writer->conversion->timeline, &switches->reader)) {
        if (!selects_switch(writer->setup, change))
            continue;
        const struct comm_thread *out =
            party_of(writer->ids, change->out, change->time_ns, &switches->last_out);
        const struct comm_thread *in = party_of(writer->ids, change->in, change->time_ns, &switches->last_in);
        u32 machine_id = ids_add_machine(writer->ids, change->machine);
        VEC_PUSH(&batch->switches,
                 (struct numbered_switch){change->time_ns, change->cpu, change->flags, machine_id, out, in});
    }
    batch->first_id = switches->count + 1;
    switches->count += batch->switches.count;
    return batch->switches.count;
}

static void encode(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    struct switch_batch *batch = item;
    if (!batch->pages)
        batch->pages = btree_batch_new();
    u64 id = batch->first_id;
    VEC_EACH (change, &batch->switches)
        row_add(batch->pages, id++,
                ROW(context_switches, .machine_id = change->machine_id, .time = change->time_ns,
                    .cpu = change->cpu, .thread_out_id = change->out->thread_id,
                    .comm_out_id = change->out->comm_id, .thread_in_id = change->in->thread_id,
                    .comm_in_id = change->in->comm_id, .flags = change->flags));
}

static void place(void *context, void *item)
{
    btree_table_append(((struct switch_writer *)context)->table, ((struct switch_batch *)item)->pages);
}

static void write_pages(void *context, void *item, unsigned worker)
{
    (void)context, (void)worker;
    btree_batch_write(((struct switch_batch *)item)->pages);
}

static void free_batch(void *item)
{
    struct switch_batch *batch = item;
    VEC_FREE(&batch->switches);
    btree_batch_free(batch->pages);
}

void write_switches(struct writer *writer)
{
    const struct table *table = TABLE(context_switches);
    struct switch_writer switches = {.writer = writer, .table = btree_table_open(writer->file, table->name)};
    pipeline_run(writer->conversion->pool,
                 &(struct pipeline){.context = &switches,
                                    .item_size = sizeof(struct switch_batch),
                                    .produce = produce,
                                    .stages = {{encode, place}, {write_pages, NULL}},
                                    .free_item = free_batch});
    btree_table_close(switches.table);
    writer_note_size(writer, table, NULL, switches.count, 0);
    writer->result->context_switches = switches.count;
}
