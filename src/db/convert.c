#include "db/writer.h"

#include "base/embedded.h"

static struct btree_file *open_file(const struct conversion *conversion)
{
    VEC(char) schema = {0};
    for (const struct embedded_file *file = embedded_schema; file->name; file++) {
        size_t length = strlen(file->text);
        VEC_RESERVE(&schema, length);
        memcpy(schema.items + schema.count, file->text, length);
        schema.count += length;
    }
    VEC_PUSH(&schema, '\0');
    struct btree_file *file = btree_file_open(conversion->output, conversion->output_name, schema.items);
    VEC_FREE(&schema);
    return file;
}

void convert(const struct conversion *conversion, struct conversion_result *result)
{
    *result = (struct conversion_result){0};
    struct writer writer = {.conversion = conversion, .result = result};
    writer.flow = flow_open(&(struct flow_options){conversion->recording, conversion->timeline,
                                                   conversion->selection, conversion->pool,
                                                   conversion->scratch_directory, conversion->piece_size});
    writer.catalog = flow_catalog(writer.flow);
    writer.file = open_file(conversion);

    write_samples(&writer);
    writer.edge_counts = flow_edge_counts(writer.flow);
    struct instructions *instructions = instructions_begin(&writer);
    write_calls(&writer);
    instructions_write(instructions);
    write_switches(&writer);
    write_sites(&writer);
    write_names(&writer);
    write_error_causes(&writer);
    write_meta(&writer);
    writer_write_statistics(&writer);

    result->database_bytes = btree_file_finish(writer.file);
    free(writer.edge_counts);
    flow_close(writer.flow);
}

void conversion_result_free(struct conversion_result *result)
{
    VEC_EACH (loss, &result->losses) {
        free(loss->message);
        free(loss->remedy);
    }
    VEC_FREE(&result->losses);
}
