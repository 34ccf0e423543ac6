/* Writes the tables of things with names: all that have been given an id, and a row 0 for "unknown". */
#include "db/stages.h"

#include "base/text.h"
#include "btree/text_index.h"
#include "image/demangle.h"
#include "perfdata/event.h"
#include "perfdata/recording.h"

static const char unknown[] = "unknown";

static void write_events(struct writer *writer)
{
    static const char *const traced[EVENT_FIRST_RECORDED] = {[EVENT_BRANCHES] = "branches",
                                                             [EVENT_INSTRUCTIONS] = "instructions",
                                                             [EVENT_TRANSACTIONS] = "transactions",
                                                             [EVENT_PTWRITE] = "ptwrite",
                                                             [EVENT_CBR] = "cbr",
                                                             [EVENT_MWAIT] = "mwait",
                                                             [EVENT_PWRE] = "pwre",
                                                             [EVENT_EXSTOP] = "exstop",
                                                             [EVENT_PWRX] = "pwrx",
                                                             [EVENT_EVT] = "evt",
                                                             [EVENT_IFLAG] = "iflag"};
    const struct ids *ids = writer->ids;
    struct row_table table = row_table_open(writer, TABLE(selected_events));
    row_table_add(&table, 0, ROW(selected_events, .name = unknown));
    VEC_EACH (event, &ids->events) {
        bool is_traced = *event < EVENT_FIRST_RECORDED, clashes = false;
        const char *name =
            is_traced ? traced[*event]
                      : recording_event(writer->conversion->recording, *event - EVENT_FIRST_RECORDED)->name;
        /* `perf record -e branches` samples a counter, which is not the trace's event of that name. */
        for (size_t other = 0; !is_traced && other < EVENT_FIRST_RECORDED; other++)
            clashes |= ids_of_event(ids, other) && strcmp(name, traced[other]) == 0;
        char *text = mem_printf("%s%s", name, clashes ? ":sampled" : "");
        row_table_add(&table, table.count, ROW(selected_events, .name = text));
        free(text);
    }
    row_table_close(&table);
}

static void write_machines(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(machines));
    row_table_add(&table, 0, ROW(machines, .root_dir = unknown));
    VEC_EACH (machine, &writer->ids->machines)
        row_table_add(&table, table.count,
                      ROW(machines, .pid = (*machine)->pid, .root_dir = (*machine)->root_dir));
    row_table_close(&table);
}

static void write_threads(struct writer *writer)
{
    const struct ids *ids = writer->ids;
    struct row_table table = row_table_open(writer, TABLE(threads));
    row_table_add(&table, 0, ROW(threads, .pid = -1, .tid = -1));
    VEC_EACH (each, &ids->threads) {
        const struct thread *thread = *each;
        row_table_add(&table, table.count,
                      ROW(threads, .machine_id = ids_of_machine(ids, thread->machine),
                          .process_id = ids_of_thread(ids, thread->process), .pid = thread->pid,
                          .tid = thread->tid));
    }
    row_table_close(&table);

    table = row_table_open(writer, TABLE(comm_threads));
    VEC_EACH (pair, &ids->comm_threads)
        row_table_add(&table, table.count + 1,
                      ROW(comm_threads, .comm_id = (*pair)->comm_id, .thread_id = (*pair)->thread_id));
    row_table_close(&table);
}

static void write_comms(struct writer *writer)
{
    const struct ids *ids = writer->ids;
    bool *has_calls = mem_zalloc(ids->comms.count + 1, sizeof *has_calls);
    bool is_timed = recording_is_timed(writer->conversion->recording);
    VEC_EACH (group, &stitcher_call_paths(writer->stitcher)->groups)
        has_calls[(*group)->key.comm_thread->comm_id] = true;

    struct row_table table = row_table_open(writer, TABLE(comms));
    for (size_t id = 0; id <= ids->comms.count; id++) {
        const struct comm *comm = id ? ids->comms.items[id - 1] : &(struct comm){.name = unknown};
        row_table_add(&table, id,
                      ROW(comms, .comm = comm->name, .c_thread_id = ids_of_thread(ids, comm->thread),
                          .c_time = is_timed ? comm->moment : 0, .exec_flag = comm->is_exec,
                          .has_calls = has_calls[id]));
    }
    row_table_close(&table);
    free(has_calls);
}

static void write_images(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(dsos));
    row_table_add(&table, 0, ROW(dsos, .short_name = unknown, .long_name = unknown));
    VEC_EACH (entry, &writer->ids->images) {
        const struct image *image = entry->image;
        struct build_id_text build_id = build_id_format(&image->build_id);
        row_table_add(&table, table.count,
                      ROW(dsos, .machine_id = entry->machine_id, .short_name = image->short_name,
                          .long_name = image->long_name, .build_id = build_id.hex,
                          .found_at = image->found_at));
    }
    row_table_close(&table);
}

/* Demangling is slow, so it is done on all cores. */
enum { SYMBOLS_AT_A_TIME = 256 };

struct demangling {
    const struct ids *ids;
    const char **names; /* by id. Each is the symbol's own, or else to be freed. */
};

static void demangle_some(void *context, size_t index)
{
    const struct demangling *work = context;
    size_t end = min_u64(work->ids->symbols.count, (index + 1) * SYMBOLS_AT_A_TIME);
    for (size_t i = index * SYMBOLS_AT_A_TIME; i < end; i++) {
        const char *raw = work->ids->symbols.items[i]->name;
        char *readable = symbol_demangle(raw);
        const char *name = readable ? readable : raw;
        char *repaired = text_repair(name, strlen(name)); /* here already, since the index must agree */
        work->names[i + 1] = repaired ? repaired : name;
        if (repaired)
            free(readable);
    }
}

static void write_symbols(struct writer *writer)
{
    static const char index[] = "_symbols_by_name";
    const struct ids *ids = writer->ids;
    size_t count = ids->symbols.count + 1;
    const char **names = mem_alloc(count, sizeof *names);
    names[0] = unknown;
    pool_for_each(writer->conversion->pool, count / SYMBOLS_AT_A_TIME + 1, demangle_some,
                  &(struct demangling){ids, names});
    writer_note_size(writer, TABLE(symbols), index, count,
                     btree_text_index_write(writer->file, index, names, count));

    struct row_table table = row_table_open(writer, TABLE(symbols));
    row_table_add(&table, 0, ROW(symbols, .name = unknown, .raw_name = unknown));
    for (size_t id = 1; id < count; id++) {
        const struct symbol *symbol = ids->symbols.items[id - 1];
        row_table_add(&table, id,
                      ROW(symbols, .dso_id = ids_of_image(ids, symbol->image), .sym_start = symbol->start,
                          .sym_end = symbol->end, .binding = symbol->binding, .name = names[id],
                          .raw_name = symbol->name, .function_id = ids_of_symbol(ids, symbol->function)));
        if (names[id] != symbol->name)
            free((char *)names[id]);
    }
    free(names);
    row_table_close(&table);
}

static void add_alias(struct row_table *table, size_t symbol_id, const char *name)
{
    row_table_add(table, table->count + 1, ROW(_symbol_aliases, .symbol_id = symbol_id, .name = name));
}

static void write_aliases(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(_symbol_aliases));
    VEC_EACH (symbol, &writer->ids->symbols) {
        for (const char *const *alias = (*symbol)->aliases; alias && *alias; alias++) {
            size_t id = ids_of_symbol(writer->ids, (*symbol)->function);
            char *readable = symbol_demangle(*alias);
            add_alias(&table, id, *alias);
            if (readable)
                add_alias(&table, id, readable);
            free(readable);
        }
    }
    row_table_close(&table);
}

void write_names(struct writer *writer)
{
    write_events(writer);
    write_machines(writer);
    write_threads(writer);
    write_comms(writer);
    write_images(writer);
    write_symbols(writer);
    write_aliases(writer);
    writer->result->threads = stitcher_progress(writer->stitcher).threads;
}
