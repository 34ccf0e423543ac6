/* Context switches. */
#include "db/writer.h"

struct party {
    u32 thread_id, comm_id;
};

static bool is_selected(const struct flow_setup *setup, const struct thread *thread, u64 time_ns)
{
    u64 until;
    return thread && setup_selects_thread(setup, thread, timeline_comm(thread, time_ns, &until),
                                          command_of(thread, time_ns));
}

static bool selects_switch(const struct flow_setup *setup, const struct context_switch *change)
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

static struct party party_of(struct catalog *catalog, struct thread *thread, u64 time_ns)
{
    if (!thread)
        return (struct party){0};
    const struct actor *actor = catalog_actor(catalog, thread, command_of(thread, time_ns));
    return (struct party){thread->row_id, actor->command ? actor->command->row_id : 0};
}

void write_switches(struct writer *writer)
{
    struct row_table table = row_table_open(writer, "context_switches");
    for (struct switch_reader reader = {0}; timeline_next_switch(writer->conversion->timeline, &reader);) {
        const struct context_switch *change = &reader.change;
        if (!selects_switch(flow_setup(writer->flow), change))
            continue;
        struct party out = party_of(writer->catalog, change->out, change->time_ns);
        struct party in = party_of(writer->catalog, change->in, change->time_ns);
        const i64 row[] = {catalog_machine(writer->catalog, change->machine),
                           (i64)change->time_ns,
                           change->cpu,
                           out.thread_id,
                           out.comm_id,
                           in.thread_id,
                           in.comm_id,
                           change->flags};
        row_table_add_id_and_integers(&table, table.count + 1, row, COUNT_OF(row));
    }
    writer->result->context_switches = table.count;
    row_table_close(&table);
}
