/* Writes the tables that grow as the trace is stitched: samples, their runs and details, and errors. */
#include "db/stages.h"

#include "base/pipeline.h"
#include "db/indexes.h"
#include "perfdata/event.h"
#include "perfdata/sideband.h"
#include "perfdata/tracepoint.h"

#include <assert.h>

/*
 * The views in schema/ undo these. A row of `_samples` is its site's id, and in RUN_BITS below that its place
 * in its row of `_runs`. The id of a register, last branch or field is likewise its sample's id and a number.
 */
enum { MANY_PER_SAMPLE_BITS = 10 };

/* For the estimate: what is written once the trace is merged. */
enum {
    BYTES_PER_FRAME = 48, /* its row and its index entry; the scratch file is gone before those are sorted */
    BYTES_PER_RUN = 32,   /* its entry in the index on time, and in that one's scratch file */
    BYTES_PER_CALL_RUN = 60, /* the same with its row; there are no more of these than of runs or frames */
    BYTES_PER_SITE = 150,    /* its row, and its share of names and instructions */
    BYTES_PER_RECORD = 25,   /* of side-band: the row of a context switch */
};

/* The tables that are filled here: one for each kind of detail, and three more. */
enum { SAMPLES = DETAIL_KIND_COUNT, RUNS, ERRORS, TABLE_COUNT };

static const struct table *const tables[TABLE_COUNT] = {
    [DETAIL_PTWRITE] = TABLE(ptwrite),
    [DETAIL_CBR] = TABLE(cbr),
    [DETAIL_MWAIT] = TABLE(mwait),
    [DETAIL_PWRE] = TABLE(pwre),
    [DETAIL_EXSTOP] = TABLE(exstop),
    [DETAIL_PWRX] = TABLE(pwrx),
    [DETAIL_TRANSACTION] = TABLE(_transactions),
    [DETAIL_EVT] = TABLE(_evt),
    [DETAIL_IFLAG] = TABLE(iflag),
    [DETAIL_REGISTER_VALUE] = TABLE(_registers),
    [DETAIL_LAST_BRANCH] = TABLE(_branch_stacks),
    [DETAIL_FIELD] = TABLE(_field_values),
    [SAMPLES] = TABLE(_samples),
    [RUNS] = TABLE(_runs),
    [ERRORS] = TABLE(_errors),
};

struct sample_writer {
    struct writer *writer;
    struct instructions *instructions;
    struct btree_table *tables[TABLE_COUNT];
    u64 rows[TABLE_COUNT];
    struct btree_time_index *runs_by_time;
    u64 batch_count, error_count;
};

/* One batch on its way through the pipeline. */
struct sample_item {
    struct sample_batch batch;
    bool is_first;
    u64 first_error_id;
    VEC(u32) values; /* of `_samples` */
    btree_entry_list run_times;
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

static inline void add_row(struct sample_item *item, size_t table, u64 id, struct row row)
{
    assert(row.table == tables[table]);
    row_add(pages_for(item, table, 1), id, row);
}

/* For `count` of the run's samples, from the one with this id on. With `cyc` there is a run for every few. */
static ALWAYS_INLINE void add_run_row(struct sample_item *item, const struct merged_run *run, u64 id,
                                      u32 count, u64 cycles)
{
    struct row__runs fields = {
        .context_id = run->context_id, .time = run->time_ns, .more = count - 1, .cycles = cycles};
    struct row row = {TABLE(_runs), &fields};
    VEC_PUSH(&item->run_times, (struct btree_entry){fields.time, (i64)id});
    if (LIKELY(!run->extra)) {
        row_add_sparse(pages_for(item, RUNS, 1), id, row, COLUMN(_runs, call_path_id));
        return;
    }
    fields.call_path_id = run->call_path_id;
    fields.period = run->extra->period;
    fields.weight = run->extra->weight;
    fields.transaction_ = run->extra->transaction;
    fields.data_src = run->extra->data_source;
    add_row(item, RUNS, id, row);
}

static inline void encode_run(u32 *values, const u32 *edge_indexes, u32 count, const u32 *edge_ids)
{
    for (u32 i = 0; i < count; i++)
        values[i] = edge_ids[edge_indexes[i]] << RUN_BITS | i % LONGEST_RUN;
}

static void encode_samples(struct sample_item *item)
{
    _Static_assert(sizeof(struct row__samples) == sizeof(i64), "its one column is written in bulk");
    const struct sample_batch *batch = &item->batch;
    /* The first batch begins with the row for "unknown". */
    size_t lead = item->is_first, count = lead;
    VEC_RESERVE(&item->values, batch->sample_count + 1);
    u32 *values = item->values.items;
    values[0] = 0;
    if (lead)
        add_run_row(item, &(struct merged_run){0}, 0, 1, 0);
    u64 first_id = batch->first_id - lead;
    VEC_EACH (run, &batch->runs) {
        for (u32 done = 0; done < run->count; done += LONGEST_RUN)
            add_run_row(item, run, first_id + count + done, (u32)min_u64(run->count - done, LONGEST_RUN),
                        done ? 0 : run->cycles);
        encode_run(values + count, run->edge_indexes, run->count, run->edge_ids);
        count += run->count;
    }
    btree_batch_add_column(pages_for(item, SAMPLES, count), (i64)first_id, values, count,
                           batch->last_edge_id << RUN_BITS | (LONGEST_RUN - 1));
}

static void encode_cbr(struct sample_item *item, const struct detail *detail)
{
    enum { BUS_MHZ = 100 };
    u64 ratio = detail->cbr.ratio, base = detail->cbr.non_turbo_ratio;
    add_row(item, DETAIL_CBR, detail->sample,
            ROW(cbr, .cbr = ratio, .mhz = ratio * BUS_MHZ,
                .percent = base ? (ratio * 100 + base / 2) / base : 0));
}

static u64 field_id_of(u64 event, u64 position)
{
    return event * MOST_TRACEPOINT_FIELDS + position;
}

static void encode_field(struct sample_item *item, const struct detail *detail)
{
    struct btree_value value = btree_integer(detail->field.number);
    if (detail->field.bytes)
        value = (struct btree_value){detail->field.is_text ? BTREE_TEXT : BTREE_BLOB, 0, detail->field.bytes,
                                     detail->field.size};
    add_row(item, DETAIL_FIELD, detail->sample << MANY_PER_SAMPLE_BITS | detail->field.position,
            ROW(_field_values, .field_id = field_id_of(detail->field.event, detail->field.position),
                .value = value));
}

static void encode_detail(struct sample_item *item, const struct detail *detail)
{
    enum detail_kind kind = detail->kind;
    u64 id = detail->sample;
    switch (kind) {
    case DETAIL_PTWRITE:
        add_row(item, kind, id,
                ROW(ptwrite, .payload = detail->ptwrite.payload, .exact_ip = detail->ptwrite.is_exact));
        break;
    case DETAIL_CBR:
        encode_cbr(item, detail);
        break;
    case DETAIL_MWAIT:
        add_row(item, kind, id,
                ROW(mwait, .hints = detail->mwait.hints, .extensions = detail->mwait.extensions));
        break;
    case DETAIL_PWRE:
        add_row(item, kind, id,
                ROW(pwre, .cstate = detail->pwre.cstate, .subcstate = detail->pwre.subcstate,
                    .hw = detail->pwre.is_by_hardware));
        break;
    case DETAIL_EXSTOP:
        add_row(item, kind, id, ROW(exstop, .exact_ip = detail->exstop.is_exact));
        break;
    case DETAIL_PWRX:
        add_row(item, kind, id,
                ROW(pwrx, .deepest_cstate = detail->pwrx.deepest_cstate,
                    .last_cstate = detail->pwrx.last_cstate, .wake_reason = detail->pwrx.wake_reason));
        break;
    case DETAIL_TRANSACTION:
        add_row(item, kind, id, ROW(_transactions, .step = detail->transaction.change));
        break;
    case DETAIL_EVT:
        add_row(item, kind, id,
                ROW(_evt, .type = detail->evt.type, .vector = detail->evt.vector,
                    .exact_ip = detail->evt.is_exact, .fault_address = detail->evt.fault_address,
                    .exit_qualification = detail->evt.exit_qualification,
                    .exit_reason = detail->evt.exit_reason));
        break;
    case DETAIL_IFLAG:
        add_row(item, kind, id,
                ROW(iflag, .old_flag = detail->iflag.old_flag, .new_flag = detail->iflag.new_flag,
                    .by_branch = detail->iflag.is_by_branch));
        break;
    case DETAIL_REGISTER_VALUE:
        add_row(item, kind, id << MANY_PER_SAMPLE_BITS | detail->register_value.number,
                ROW(_registers, .value = detail->register_value.value));
        break;
    case DETAIL_LAST_BRANCH:
        add_row(item, kind, id << MANY_PER_SAMPLE_BITS | detail->last_branch.position,
                ROW(_branch_stacks, .from_ip = detail->last_branch.from_ip,
                    .to_ip = detail->last_branch.to_ip, .mispredicted = detail->last_branch.is_mispredicted,
                    .cycles = detail->last_branch.cycles));
        break;
    case DETAIL_FIELD:
        encode_field(item, detail);
        break;
    case DETAIL_KIND_COUNT: /* with no default, the compiler tells of a kind that is missing here */
        break;
    }
}

static void encode_error(struct sample_item *item, const struct error_row *error, u64 id)
{
    add_row(item, ERRORS, id,
            ROW(_errors, .cause_id = error->cause->id, .count = error->count, .time = error->time_ns,
                .cpu = error->cpu, .thread_id = error->thread_id, .sample_id = error->sample_id,
                .ip = error->ip, .dso_id = error->dso_id, .file_offset = error->file_offset));
}

static bool produce(void *context, void *next)
{
    struct sample_writer *samples = context;
    struct sample_item *item = next;
    if (!stitcher_next_batch(samples->writer->stitcher, &item->batch))
        return false;
    item->is_first = !samples->batch_count++;
    item->first_error_id = samples->error_count + 1;
    samples->error_count += item->batch.errors.count;
    instructions_prepare_sources(samples->instructions);
    return true;
}

static void encode(void *context, void *next, unsigned worker)
{
    const struct sample_writer *samples = context;
    struct sample_item *item = next;
    encode_samples(item);
    btree_time_index_add(samples->runs_by_time, &item->run_times);
    VEC_EACH (detail, &item->batch.details)
        encode_detail(item, detail);
    for (size_t i = 0; i < item->batch.errors.count; i++)
        encode_error(item, &item->batch.errors.items[i], item->first_error_id + i);
    stitcher_pack_frames(samples->writer->stitcher, &item->batch, worker);
}

/* What the trace has taken so far is scaled up to its end. New code is soon rare, so that is not. */
static u64 estimate_size(const struct writer *writer, u64 runs, struct stitch_progress done)
{
    enum { LEAST_TRACE_BYTES = 1 << 20 };
    if (!done.bytes_done || done.bytes_done < min_u64(done.bytes, LEAST_TRACE_BYTES))
        return 0;
    u64 so_far = btree_file_size(writer->file) + done.scratch_bytes + done.frames * BYTES_PER_FRAME +
                 runs * BYTES_PER_RUN + min_u64(runs, done.frames) * BYTES_PER_CALL_RUN;
    return (u64)((double)so_far * (double)done.bytes / (double)done.bytes_done) +
           writer->ids->sites.edges.count * BYTES_PER_SITE +
           recording_sideband_count(writer->conversion->recording) * BYTES_PER_RECORD;
}

static void report_progress(const struct writer *writer, u64 runs)
{
    const struct conversion *conversion = writer->conversion;
    struct stitch_progress done = stitcher_progress(writer->stitcher);
    struct conversion_progress progress = {done.bytes_done, done.bytes, done.samples,
                                           estimate_size(writer, runs, done)};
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
    stitcher_recycle(samples->writer->stitcher, &item->batch);
    report_progress(samples->writer, samples->rows[RUNS]);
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
    sample_batch_free(&item->batch);
    VEC_FREE(&item->values);
    VEC_FREE(&item->run_times);
    for (size_t table = 0; table < TABLE_COUNT; table++)
        if (item->pages[table])
            btree_batch_free(item->pages[table]);
}

static void write_field_names(struct writer *writer)
{
    const struct recording *recording = writer->conversion->recording;
    struct row_table table = row_table_open(writer, TABLE(_field_names));
    for (size_t index = 0; index < recording_event_count(recording); index++) {
        const struct event *event = recording_event(recording, index);
        const struct tracepoint *format = event->sample_count ? event->tracepoint : NULL;
        for (size_t i = 0; format && i < format->field_count; i++)
            row_table_add(&table, field_id_of(index, i),
                          ROW(_field_names, .tracepoint = format->name, .name = format->fields[i].name));
    }
    row_table_close(&table);
}

void write_samples(struct writer *writer, struct instructions *instructions)
{
    struct sample_writer samples = {.writer = writer,
                                    .instructions = instructions,
                                    .runs_by_time = writer_open_time_index(writer, SAMPLE_RUNS)};
    for (size_t table = 0; table < TABLE_COUNT; table++)
        samples.tables[table] = btree_table_open(writer->file, tables[table]->name);
    pipeline_run(writer->conversion->pool,
                 &(struct pipeline){.context = &samples,
                                    .item_size = sizeof(struct sample_item),
                                    .produce = produce,
                                    .stages = {{encode, place}, {write_pages, NULL}},
                                    .free_item = free_item});
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        btree_table_close(samples.tables[table]);
        if (table != RUNS)
            writer_note_size(writer, tables[table], NULL, samples.rows[table], 0);
    }
    writer_write_time_index(writer, SAMPLE_RUNS, samples.runs_by_time, samples.rows[SAMPLES]);
    write_field_names(writer);
    writer->result->samples = stitcher_progress(writer->stitcher).samples;
    writer->result->trace_bytes = stitcher_progress(writer->stitcher).bytes;
    writer->result->errors = samples.error_count;
}
