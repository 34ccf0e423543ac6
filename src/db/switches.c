/* Writes the context switches that are selected, straight from the timeline. */
#include "db/stages.h"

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
static struct comm_thread party_of(struct ids *ids, struct thread *thread, u64 time_ns)
{
    return thread ? *ids_add_comm_thread(ids, thread, command_of(thread, time_ns)) : (struct comm_thread){0};
}

void write_switches(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(context_switches));
    for (struct switch_reader reader = {0}; timeline_next_switch(writer->conversion->timeline, &reader);) {
        const struct context_switch *change = &reader.change;
        if (!selects_switch(writer->setup, change))
            continue;
        struct comm_thread out = party_of(writer->ids, change->out, change->time_ns);
        struct comm_thread in = party_of(writer->ids, change->in, change->time_ns);
        row_table_add(&table, table.count + 1,
                      ROW(context_switches, .machine_id = ids_add_machine(writer->ids, change->machine),
                          .time = change->time_ns, .cpu = change->cpu, .thread_out_id = out.thread_id,
                          .comm_out_id = out.comm_id, .thread_in_id = in.thread_id, .comm_in_id = in.comm_id,
                          .flags = change->flags));
    }
    writer->result->context_switches = table.count;
    row_table_close(&table);
}
