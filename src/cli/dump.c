#include "cli/dump.h"

#include "base/keyed.h"
#include "base/sorted.h"
#include "base/text.h"
#include "cli/dump_records.h"
#include "cli/dump_trace.h"
#include "cli/info.h"
#include "plan/formats.h"

#include <inttypes.h>

/* Leads from the bytes of a record to their extents, which know of padding, losses and neighbours. */
struct placed_extent {
    u64 address; /* the key */
    size_t stream, index;
};

struct dump {
    FILE *out;
    const struct recording *recording;
    const struct aux_stream *streams;
    struct dump_state *states; /* one for each stream */
    VEC(struct placed_extent) extents;
    const char *source;
};

static void print_trace(struct dump *dump, struct cursor trace)
{
    u64 start = (uintptr_t)trace.start;
    size_t first = COUNT_UP_TO(dump->extents.items, dump->extents.count, address, start - 1);
    size_t end = COUNT_UP_TO(dump->extents.items, dump->extents.count, address, start + trace.size);
    for (size_t i = first; i < end; i++) {
        const struct placed_extent *placed = &dump->extents.items[i];
        dump_extent(dump->out, format_of(dump->recording), &dump->streams[placed->stream], placed->index,
                    &dump->states[placed->stream]);
    }
}

static void print_record(void *context, const struct record *record)
{
    struct dump *dump = context;
    FILE *out = dump->out;
    if (ferror(out))
        return;
    if (record->source != dump->source) {
        fputs("In ", out);
        text_print(out, dump->source = record->source);
        fputs(":\n", out);
    }
    fprintf(out, "0x%08" PRIx64 " %5u  ", record->offset, record->size);
    if (record_type_name(record->type))
        fputs(record_type_name(record->type), out);
    else
        fprintf(out, "unknown type %u", record->type);
    struct cursor trace = dump_record_fields(out, dump->recording, record);
    fputc('\n', out);
    if (trace.size)
        print_trace(dump, trace);
}

void dump_print(FILE *out, const struct recording *recording)
{
    size_t stream_count;
    struct dump dump = {
        .out = out, .recording = recording, .streams = recording_aux_streams(recording, &stream_count)};
    dump.states = mem_zalloc(stream_count, sizeof *dump.states);
    for (size_t stream = 0; stream < stream_count; stream++)
        for (size_t i = 0; i < dump.streams[stream].extent_count; i++)
            VEC_PUSH(&dump.extents,
                     (struct placed_extent){(uintptr_t)dump.streams[stream].extents[i].bytes, stream, i});
    KEYED_SORT(&dump.extents);

    recording_each_record(recording, print_record, &dump);
    info_print_problems(out, "Problems", recording_problems(recording));
    VEC_FREE(&dump.extents);
    free(dump.states);
}
