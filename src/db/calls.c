/* Writes the groups and call paths of the frames, and the totals of functions and of ordinary samples. */
#include "db/stages.h"

#include "db/indexes.h"

/* ---- Call paths and groups. Each row leaves its keys for the table's indexes. ---- */

struct path_rows {
    const struct call_paths *paths;
    u32 *parent_ids, *symbol_ids;
};

static bool add_path(void *context, struct btree_batch *batch, u32 id)
{
    struct path_rows *rows = context;
    if (id <= ROOT_PATH_ID) {
        row_add(batch, id, ROW(call_paths, 0));
        return true;
    }
    const struct call_path *path = rows->paths->paths.items[id - ROOT_PATH_ID - 1];
    rows->parent_ids[id] = call_path_parent_id(path);
    rows->symbol_ids[id] = path->symbol_id;
    row_add(batch, id,
            ROW(call_paths, .parent_id = rows->parent_ids[id], .symbol_id = path->symbol_id,
                .ip = path->function->ip));
    return true;
}

static void write_paths(struct writer *writer, const struct call_paths *paths)
{
    size_t count = paths->paths.count + ROOT_PATH_ID + 1;
    struct path_rows rows = {paths, mem_zalloc(count, sizeof(u32)), mem_zalloc(count, sizeof(u32))};
    writer_write_table(writer, TABLE(call_paths), count, add_path, &rows);
    writer_write_index(writer, TABLE(call_paths), "_call_paths_by_parent", rows.parent_ids, count);
    writer_write_index(writer, TABLE(call_paths), "_call_paths_by_symbol", rows.symbol_ids, count);
    free(rows.parent_ids);
    free(rows.symbol_ids);
}

struct group_rows {
    const struct call_paths *paths;
    u32 *parent_ids, *path_ids, *parent_path_ids;
};

static bool add_group(void *context, struct btree_batch *batch, u32 id)
{
    struct group_rows *rows = context;
    if (!id) {
        row_add(batch, 0, ROW(_call_groups, 0));
        return true;
    }
    const struct call_group *group = rows->paths->groups.items[id - 1];
    const struct call_totals *totals = &group->totals;
    rows->parent_ids[id] = group->key.parent ? group->key.parent->id : 0;
    rows->path_ids[id] = group->path->id;
    rows->parent_path_ids[id] = call_path_parent_id(group->path);
    row_add(batch, id,
            ROW(_call_groups, .parent_id = rows->parent_ids[id],
                .thread_id = group->key.comm_thread->thread_id, .comm_id = group->key.comm_thread->comm_id,
                .call_path_id = rows->path_ids[id], .parent_call_path_id = rows->parent_path_ids[id],
                .kind = group->key.kind, .depth = group->path->depth, .calls = totals->calls,
                .branch_count = totals->tally.branches, .insn_count = totals->tally.instructions,
                .self_insn_count = group->self.instructions, .total_time = totals->elapsed_ns,
                .self_time = totals->self_ns, .max_time = totals->longest_ns,
                .cyc_count = totals->tally.cycles, .self_cyc_count = group->self.cycles,
                .off_cpu_time = totals->off_cpu_ns, .interrupt_time = totals->interrupt_ns,
                .resumed_rows = totals->resumed_rows, .unstored = totals->unstored));
    return true;
}

static void write_groups(struct writer *writer, const struct call_paths *paths)
{
    const struct table *table = TABLE(_call_groups);
    size_t count = paths->groups.count + 1;
    struct group_rows rows = {paths, mem_zalloc(count, sizeof(u32)), mem_zalloc(count, sizeof(u32)),
                              mem_zalloc(count, sizeof(u32))};
    writer_write_table(writer, table, count, add_group, &rows);
    writer_write_index(writer, table, "_call_groups_by_parent", rows.parent_ids, count);
    writer_write_index(writer, table, "_call_groups_by_path", rows.path_ids, count);
    writer_write_index(writer, table, "_call_groups_by_parent_path", rows.parent_path_ids, count);
    free(rows.parent_ids);
    free(rows.path_ids);
    free(rows.parent_path_ids);
}

/* ---- Functions ---- */

static void write_function_totals(struct writer *writer, const struct call_paths *paths)
{
    struct function_totals {
        struct call_totals all;
        struct tally self;
    } *functions = mem_zalloc(writer->ids->symbols.count + 1, sizeof *functions);
    VEC_EACH (each, &paths->groups) {
        const struct call_group *group = *each;
        struct function_totals *function = &functions[group->path->symbol_id];
        /* The rest of a recursive frame's totals is in those of its ancestor already. */
        struct call_totals own = {.calls = group->totals.calls,
                                  .resumed_rows = group->totals.resumed_rows,
                                  .self_ns = group->totals.self_ns,
                                  .longest_ns = group->totals.longest_ns};
        call_totals_add(&function->all, group->path->is_recursive ? &own : &group->totals);
        tally_add(&function->self, group->self);
        writer->result->unstored_calls += group->totals.unstored;
    }
    struct row_table table = row_table_open(writer, TABLE(function_totals));
    for (size_t id = 0; id <= writer->ids->symbols.count; id++) {
        const struct call_totals *all = &functions[id].all;
        const struct tally *self = &functions[id].self;
        struct symbol *symbol = id ? writer->ids->symbols.items[id - 1] : NULL;
        if (all->calls && writer->setup->selection->survey.functions.count && symbol && symbol->image)
            VEC_PUSH(&writer->result->called, symbol);
        if (all->calls || all->resumed_rows)
            row_table_add(&table, id,
                          ROW(function_totals, .calls = all->calls, .total_time = all->elapsed_ns,
                              .self_time = all->self_ns, .max_time = all->longest_ns,
                              .off_cpu_time = all->off_cpu_ns, .interrupt_time = all->interrupt_ns,
                              .branch_count = all->tally.branches, .insn_count = all->tally.instructions,
                              .self_insn_count = self->instructions, .cyc_count = all->tally.cycles,
                              .self_cyc_count = self->cycles));
    }
    row_table_close(&table);
    free(functions);
}

static void write_sample_totals(struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(sample_totals));
    VEC_EACH (each, &stitcher_sample_totals(writer->stitcher)->list) {
        const struct sample_total *total = *each;
        const struct sample_total_key *key = &total->key;
        row_table_add(&table, table.count + 1,
                      ROW(sample_totals,
                          .evsel_id = ids_of_event(writer->ids, EVENT_FIRST_RECORDED + key->event->index),
                          .thread_id = key->comm_thread->thread_id, .comm_id = key->comm_thread->comm_id,
                          .call_path_id = key->path->id, .is_recursive = key->path->is_recursive,
                          .samples = total->all.samples, .period = total->all.period,
                          .total_time = total->all.time_ns, .self_samples = total->self.samples,
                          .self_period = total->self.period, .self_time = total->self.time_ns));
    }
    row_table_close(&table);
}

void write_calls(struct writer *writer)
{
    struct call_paths *paths = stitcher_call_paths(writer->stitcher);
    write_frames(writer);
    call_paths_finish(paths);
    write_paths(writer, paths);
    write_groups(writer, paths);
    write_function_totals(writer, paths);
    write_sample_totals(writer);
}
