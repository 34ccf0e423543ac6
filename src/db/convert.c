#include "db/convert.h"

#include "db/indexes.h"
#include "db/inlined_totals.h"
#include "db/schema.h"
#include "db/stages.h"

void convert(const struct conversion *conversion, struct conversion_result *result)
{
    *result = (struct conversion_result){0};
    struct writer writer = {.conversion = conversion, .result = result};
    writer.stitcher =
        stitcher_open(&(struct stitcher_options){.recording = conversion->recording,
                                                 .timeline = conversion->timeline,
                                                 .selection = conversion->selection,
                                                 .pool = conversion->pool,
                                                 .scratch_directory = conversion->scratch_directory,
                                                 .piece_size = conversion->piece_size,
                                                 .wants_paces = !conversion->no_source});
    writer.setup = stitcher_setup(writer.stitcher);
    writer.ids = stitcher_ids(writer.stitcher);
    char *schema = schema_text();
    writer.file = btree_file_open(conversion->output, conversion->output_name, schema);
    free(schema);

    struct instructions *instructions = instructions_open(&writer);
    write_samples(&writer, instructions);
    writer.edge_counts = stitcher_edge_counts(writer.stitcher);
    instructions_begin_listing(instructions);
    struct inlined_totals *inlined = inlined_totals_begin(&writer);
    write_calls(&writer);
    instructions_write(instructions);
    write_syscall_names(&writer);
    write_switches(&writer);
    write_sites(&writer);
    inlined_totals_write(inlined);
    write_names(&writer);
    write_errors(&writer);
    write_meta(&writer);
    write_extents(&writer);
    writer_write_statistics(&writer);

    result->database_bytes = btree_file_finish(writer.file);
    free(writer.edge_counts);
    stitcher_close(writer.stitcher);
}

void conversion_result_free(struct conversion_result *result)
{
    VEC_EACH (loss, &result->losses) {
        free(loss->message);
        free(loss->remedy);
    }
    VEC_FREE(&result->losses);
    VEC_FREE(&result->called);
    VEC_FREE(&result->inlined);
}
