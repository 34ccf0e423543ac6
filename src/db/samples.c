/* The tables that grow as the trace is merged: samples, their runs and details, and errors. */
#include "db/writer.h"

#include "base/pipeline.h"
#include "perfdata/sideband.h"

enum { RUN_BITS = 7, LONGEST_RUN = 1 << RUN_BITS, MANY_PER_SAMPLE_BITS = 10 };

/* For the estimate: what is written once the trace is merged. */
enum {
    BYTES_PER_FRAME = 64,  /* its row, its index entry, and the sorting of that */
    BYTES_PER_SITE = 150,  /* its row, and its share of names and instructions */
    BYTES_PER_RECORD = 25, /* of side-band: the row of a context switch */
};

/*
 * SQLite takes any range of ids to hold a 64th of a table. With about that many runs, it finds that reading
 * the samples run by run costs what reading them in order does. So it goes by runs where a filter is on
 * those, and in order for ORDER BY id. With the true number it would never go by runs.
 */
enum { RUNS_FOR_THE_PLANNER = 72 };

enum table { TABLE_SAMPLES = DETAIL_KIND_COUNT, TABLE_RUNS, TABLE_ERRORS, TABLE_COUNT };

static const char *const table_names[TABLE_COUNT] = {
    [DETAIL_PTWRITE] = "ptwrite",
    [DETAIL_CBR] = "cbr",
    [DETAIL_MWAIT] = "mwait",
    [DETAIL_PWRE] = "pwre",
    [DETAIL_EXSTOP] = "exstop",
    [DETAIL_PWRX] = "pwrx",
    [DETAIL_TRANSACTION] = "_transactions",
    [DETAIL_EVT] = "_evt",
    [DETAIL_IFLAG] = "iflag",
    [DETAIL_REGISTER] = "_registers",
    [DETAIL_BRANCH] = "_branch_stacks",
    [TABLE_SAMPLES] = "_samples",
    [TABLE_RUNS] = "_runs",
    [TABLE_ERRORS] = "_errors",
};

struct sample_writer {
    struct writer *writer;
    struct btree_table *tables[TABLE_COUNT];
    u64 rows[TABLE_COUNT];
    u64 batch_count, error_count;
};

struct sample_item {
    struct flow_batch batch;
    bool is_first;
    u64 first_error_id;
    VEC(u32) values;
    struct btree_batch *pages[TABLE_COUNT];
    u64 rows[TABLE_COUNT];
};

static struct btree_batch *pages_for(struct sample_item *item, size_t table, u64 rows)
{
    if (UNLIKELY(!item->pages[table]))
        item->pages[table] = btree_batch_new();
    item->rows[table] += rows;
    return item->pages[table];
}

static void add_run_row(struct sample_item *item, const struct sample_run *run, u64 id, u32 count, u64 cycles)
{
    enum { USUAL_COLUMNS = 4 };
    const struct sample_extra *extra = run->extra;
    i64 row[USUAL_COLUMNS + 5] = {run->context_id, (i64)run->time_ns, count - 1, (i64)cycles};
    if (extra)
        memcpy(row + USUAL_COLUMNS,
               (i64[]){run->call_path_id, (i64)extra->period, (i64)extra->weight, (i64)extra->transaction,
                       (i64)extra->data_source},
               sizeof row - USUAL_COLUMNS * sizeof *row);
    btree_batch_add_integers(pages_for(item, TABLE_RUNS, 1), (i64)id, row,
                             extra ? COUNT_OF(row) : USUAL_COLUMNS);
}

static void encode_samples(struct sample_item *item)
{
    const struct flow_batch *batch = &item->batch;
    /* The first batch begins with the row for "unknown". */
    size_t lead = item->is_first, count = lead;
    VEC_RESERVE(&item->values, batch->sample_count + 1);
    u32 *values = item->values.items;
    values[0] = 0;
    if (lead)
        add_run_row(item, &(struct sample_run){0}, 0, 1, 0);
    u64 first_id = batch->first_id - lead;
    VEC_EACH (run, &batch->runs) {
        for (u32 done = 0; done < run->count; done += LONGEST_RUN)
            add_run_row(item, run, first_id + count + done, (u32)min_u64(run->count - done, LONGEST_RUN),
                        done ? 0 : run->cycles);
        for (u32 i = 0; i < run->count; i++)
            values[count++] = atomic_load_explicit(&run->samples[i]->row_id, memory_order_relaxed)
                                  << RUN_BITS |
                              i % LONGEST_RUN;
    }
    btree_batch_add_column(pages_for(item, TABLE_SAMPLES, count), (i64)first_id, values, count,
                           batch->edge_count << RUN_BITS | (LONGEST_RUN - 1));
}

static void encode_detail(struct sample_item *item, const struct flow_setup *setup, struct detail detail)
{
    enum { BUS_MHZ = 100 };
    u64 id = detail.sample, *values = detail.values, base_ratio = setup->pt.clock.non_turbo_ratio;
    size_t count = COUNT_OF(detail.values);
    if (detail.kind == DETAIL_CBR) {
        values[1] = values[0] * BUS_MHZ;
        values[2] = base_ratio ? (values[0] * 100 + base_ratio / 2) / base_ratio : 0;
    } else if (detail.kind == DETAIL_REGISTER || detail.kind == DETAIL_BRANCH) {
        id = id << MANY_PER_SAMPLE_BITS | *values++;
        count--;
    }
    btree_batch_add_id_and_integers(pages_for(item, detail.kind, 1), (i64)id, (const i64 *)values, count);
}

static void encode_error(struct sample_item *item, const struct error_row *error, u64 id)
{
    const i64 row[] = {error->cause->row_id, (i64)error->count, (i64)error->time_ns,
                       error->cpu,           error->thread_id,  (i64)error->sample_id,
                       (i64)error->ip,       error->dso_id,     (i64)error->file_offset};
    btree_batch_add_integers(pages_for(item, TABLE_ERRORS, 1), (i64)id, row, COUNT_OF(row));
}

static bool produce(void *context, void *next)
{
    struct sample_writer *samples = context;
    struct sample_item *item = next;
    if (!flow_next_batch(samples->writer->flow, &item->batch))
        return false;
    item->is_first = !samples->batch_count++;
    item->first_error_id = samples->error_count + 1;
    samples->error_count += item->batch.errors.count;
    instructions_prepare_sources(samples->writer);
    return true;
}

static void encode(void *context, void *next, unsigned worker)
{
    struct flow *flow = ((struct sample_writer *)context)->writer->flow;
    struct sample_item *item = next;
    encode_samples(item);
    VEC_EACH (detail, &item->batch.details)
        encode_detail(item, flow_setup(flow), *detail);
    for (size_t i = 0; i < item->batch.errors.count; i++)
        encode_error(item, &item->batch.errors.items[i], item->first_error_id + i);
    flow_spill_frames(flow, &item->batch, worker);
}

/* What the trace has taken so far is scaled up to its end. New code is soon rare, so that is not. */
static u64 estimate_size(const struct writer *writer, struct flow_progress flow)
{
    enum { LEAST_TRACE_BYTES = 1 << 20 };
    if (!flow.bytes_done || flow.bytes_done < min_u64(flow.bytes, LEAST_TRACE_BYTES))
        return 0;
    u64 so_far = btree_file_size(writer->file) + flow.scratch_bytes + flow.frames * BYTES_PER_FRAME;
    return (u64)((double)so_far * (double)flow.bytes / (double)flow.bytes_done) +
           writer->catalog->edges.count * BYTES_PER_SITE +
           recording_sideband_count(writer->conversion->recording) * BYTES_PER_RECORD;
}

static void report_progress(const struct writer *writer)
{
    const struct conversion *conversion = writer->conversion;
    struct flow_progress flow = flow_progress(writer->flow);
    struct conversion_progress progress = {flow.bytes_done, flow.bytes, flow.samples,
                                           estimate_size(writer, flow)};
    if (conversion->on_progress)
        conversion->on_progress(conversion->context, &progress);
}

static void place(void *context, void *next)
{
    struct sample_writer *samples = context;
    struct sample_item *item = next;
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        if (item->pages[table])
            btree_table_append(samples->tables[table], item->pages[table]);
        samples->rows[table] += item->rows[table];
        item->rows[table] = 0;
    }
    flow_recycle(samples->writer->flow, &item->batch);
    report_progress(samples->writer);
}

static void write_pages(void *context, void *next, unsigned worker)
{
    (void)context, (void)worker;
    struct sample_item *item = next;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        if (item->pages[table])
            btree_batch_write(item->pages[table]);
}

static void free_item(void *next)
{
    struct sample_item *item = next;
    flow_batch_free(&item->batch);
    VEC_FREE(&item->values);
    for (size_t table = 0; table < TABLE_COUNT; table++)
        if (item->pages[table])
            btree_batch_free(item->pages[table]);
}

void write_samples(struct writer *writer)
{
    struct sample_writer samples = {.writer = writer};
    for (size_t table = 0; table < TABLE_COUNT; table++)
        samples.tables[table] = btree_table_open(writer->file, table_names[table]);
    pipeline_run(writer->conversion->pool,
                 &(struct pipeline){.context = &samples,
                                    .item_size = sizeof(struct sample_item),
                                    .produce = produce,
                                    .stages = {{encode, place}, {write_pages, NULL}},
                                    .free_item = free_item});
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        btree_table_close(samples.tables[table]);
        writer_note_size(writer, table_names[table], NULL,
                         table == TABLE_RUNS ? RUNS_FOR_THE_PLANNER : samples.rows[table], 0);
    }
    writer->result->samples = flow_progress(writer->flow).samples;
    writer->result->trace_bytes = flow_progress(writer->flow).bytes;
    writer->result->errors = samples.error_count;
}
