/* The tables of things with names: all that the catalog has numbered. */
#include "db/writer.h"
#include "image/demangle.h"

#include "perfdata/event.h"
#include "perfdata/recording.h"

static const char unknown[] = "unknown";

static struct btree_value text_or_empty(const char *text)
{
    return btree_text(text ? text : "");
}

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
    const struct catalog *catalog = writer->catalog;
    struct row_table table = row_table_open(writer, "selected_events");
    row_table_add(&table, 0, (struct btree_value[]){btree_null(), btree_text(unknown)}, 2);
    VEC_EACH (event, &catalog->events) {
        bool is_traced = *event < EVENT_FIRST_RECORDED, clashes = false;
        const char *name =
            is_traced ? traced[*event]
                      : recording_event(writer->conversion->recording, *event - EVENT_FIRST_RECORDED)->name;
        /* `perf record -e branches` samples a counter, which is not the trace's event of that name. */
        for (size_t other = 0; !is_traced && other < EVENT_FIRST_RECORDED; other++)
            clashes |= catalog->event_ids.items[other] && strcmp(name, traced[other]) == 0;
        char *text = mem_printf("%s%s", name, clashes ? ":sampled" : "");
        row_table_add(&table, table.count, (struct btree_value[]){btree_null(), btree_text(text)}, 2);
        free(text);
    }
    row_table_close(&table);
}

static void write_machines(struct writer *writer)
{
    struct row_table table = row_table_open(writer, "machines");
    row_table_add(&table, 0, (struct btree_value[]){btree_null(), btree_integer(0), btree_text(unknown)}, 3);
    VEC_EACH (machine, &writer->catalog->machines) {
        const struct btree_value row[] = {btree_null(), btree_integer((*machine)->pid),
                                          text_or_empty((*machine)->root_dir)};
        row_table_add(&table, (*machine)->row_id, row, COUNT_OF(row));
    }
    row_table_close(&table);
}

static void write_threads(struct writer *writer)
{
    struct row_table table = row_table_open(writer, "threads");
    row_table_add_id_and_integers(&table, 0, (i64[]){0, 0, -1, -1}, 4);
    VEC_EACH (each, &writer->catalog->threads) {
        const struct thread *thread = *each;
        const i64 row[] = {thread->machine->row_id, thread->process->row_id, thread->pid, thread->tid};
        row_table_add_id_and_integers(&table, thread->row_id, row, COUNT_OF(row));
    }
    row_table_close(&table);

    table = row_table_open(writer, "comm_threads");
    VEC_EACH (actor, &writer->catalog->actors) {
        const i64 row[] = {(*actor)->command ? (*actor)->command->row_id : 0, (*actor)->thread->row_id};
        row_table_add_id_and_integers(&table, table.count + 1, row, COUNT_OF(row));
    }
    row_table_close(&table);
}

static void write_comms(struct writer *writer)
{
    const struct catalog *catalog = writer->catalog;
    bool *has_calls = mem_zalloc(catalog->comms.count + 1, sizeof *has_calls);
    bool is_timed = recording_is_timed(writer->conversion->recording);
    VEC_EACH (group, &flow_call_paths(writer->flow)->groups)
        has_calls[(*group)->key.actor->command ? (*group)->key.actor->command->row_id : 0] = true;

    struct row_table table = row_table_open(writer, "comms");
    for (size_t id = 0; id <= catalog->comms.count; id++) {
        const struct comm *comm = id ? catalog->comms.items[id - 1] : &(struct comm){.name = unknown};
        const struct btree_value row[] = {btree_null(),
                                          btree_text(comm->name),
                                          btree_integer(id ? comm->thread->row_id : 0),
                                          btree_integer(is_timed ? (i64)comm->moment : 0),
                                          btree_integer(comm->is_exec),
                                          btree_integer(has_calls[id])};
        row_table_add(&table, id, row, COUNT_OF(row));
    }
    row_table_close(&table);
    free(has_calls);
}

static void write_images(struct writer *writer)
{
    struct row_table table = row_table_open(writer, "dsos");
    const struct image none = {.short_name = unknown, .long_name = unknown};
    for (size_t id = 0; id <= writer->catalog->images.count; id++) {
        const struct catalog_image *entry = id ? &writer->catalog->images.items[id - 1] : NULL;
        const struct image *image = entry ? entry->image : &none;
        struct build_id_text build_id = build_id_format(&image->build_id);
        const struct btree_value row[] = {btree_null(),
                                          btree_integer(entry ? entry->machine->row_id : 0),
                                          btree_text(image->short_name),
                                          btree_text(image->long_name),
                                          btree_text(build_id.hex),
                                          text_or_empty(image->found_at)};
        row_table_add(&table, id, row, COUNT_OF(row));
    }
    row_table_close(&table);
}

enum { SYMBOLS_AT_A_TIME = 256, SYMBOLS_IN_A_ROUND = 64 * SYMBOLS_AT_A_TIME };

struct demangling {
    struct symbol *const *symbols;
    size_t count;
    char **names;
};

static void demangle_some(void *context, size_t index)
{
    const struct demangling *work = context;
    for (size_t i = index * SYMBOLS_AT_A_TIME; i < min_u64(work->count, (index + 1) * SYMBOLS_AT_A_TIME); i++)
        work->names[i] = symbol_demangle(work->symbols[i]->name);
}

static void add_symbol(struct row_table *table, const struct symbol *symbol, const char *readable_name)
{
    const struct btree_value row[] = {btree_null(),
                                      btree_integer(symbol->image ? symbol->image->row_id : 0),
                                      btree_integer((i64)symbol->start),
                                      btree_integer((i64)symbol->end),
                                      btree_integer(symbol->binding),
                                      btree_text(readable_name ? readable_name : symbol->name),
                                      btree_text(symbol->name),
                                      btree_integer(symbol->function ? symbol->function->row_id : 0)};
    row_table_add(table, symbol->row_id, row, COUNT_OF(row));
}

static void write_symbols(struct writer *writer)
{
    const struct catalog *catalog = writer->catalog;
    struct row_table table = row_table_open(writer, "symbols");
    char **names = mem_alloc(SYMBOLS_IN_A_ROUND, sizeof *names);
    add_symbol(&table, &(struct symbol){.name = unknown}, NULL);
    for (size_t first = 0; first < catalog->symbols.count; first += SYMBOLS_IN_A_ROUND) {
        struct demangling work = {catalog->symbols.items + first,
                                  min_u64(catalog->symbols.count - first, SYMBOLS_IN_A_ROUND), names};
        pool_for_each(writer->conversion->pool, (work.count - 1) / SYMBOLS_AT_A_TIME + 1, demangle_some,
                      &work);
        for (size_t i = 0; i < work.count; i++) {
            add_symbol(&table, work.symbols[i], names[i]);
            free(names[i]);
        }
    }
    free(names);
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
    writer->result->threads = flow_progress(writer->flow).threads;
}
