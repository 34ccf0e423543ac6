#include "perfdata/section.h"

#include <inttypes.h>

/* A reader drops the pages behind it this often, so that memory does not grow with the file. */
enum { RELEASE_EVERY_BYTES = 4 << 20 };

/*
 * Left to itself, the kernel would read from the disk all the trace between the records. So after a long
 * stretch of trace it is told that only a few pages are wanted.
 */
enum { LONG_PAYLOAD_BYTES = 64 << 10, BYTES_AFTER_PAYLOAD = 8 << 10 };

struct record_reader {
    const char *source;
    struct cursor cursor;
    size_t released; /* pages before this offset have been let go */
    enum section_end ending;
    u64 stop;
};

static struct record_reader read_stored(const struct section *section)
{
    return (struct record_reader){
        .source = section->name,
        .cursor = {.start = section->file, .at = section->start, .size = section->end}};
}

static struct record_reader read_unpacked(const struct section *section)
{
    const struct mapped_file *mapping = &section->unpacked.mapping;
    return (struct record_reader){.source = section->unpacked_name,
                                  .cursor = cursor_over(mapping->bytes, mapping->size)};
}

/* How many bytes the record says that it is followed by. Only two types have such a payload. */
static u64 promised_payload(const struct record *record)
{
    struct cursor body = record_body(record);
    if (record->type == RECORD_AUXTRACE)
        return cursor_u64(&body);
    return record->type == RECORD_TRACING_DATA ? cursor_u32(&body) : 0;
}

static bool stop_reading(struct record_reader *reader, enum section_end ending, u64 offset)
{
    reader->ending = ending;
    reader->stop = offset;
    return false;
}

/*
 * False at the end, and `ending` says why. A record whose payload is truncated is still returned, as the
 * last.
 */
static bool next_record(struct record_reader *reader, struct record *record)
{
    struct cursor *cursor = &reader->cursor;
    size_t offset = cursor->at, left = cursor_left(cursor);
    if (!left)
        return false;
    if (left < RECORD_HEADER_BYTES)
        return stop_reading(reader, SECTION_SHORT, offset);
    record_read_header(record, cursor->start + offset);
    if (record->size < RECORD_HEADER_BYTES)
        return stop_reading(reader, SECTION_BROKEN, offset);
    if (record->size > left)
        return stop_reading(reader, SECTION_SHORT, offset);

    cursor_bytes(cursor, record->size);
    u64 promised = promised_payload(record);
    record->source = reader->source;
    record->offset = offset;
    record->payload_size = min_u64(promised, cursor_left(cursor));
    record->payload = cursor_bytes(cursor, record->payload_size);
    if (record->payload_size < promised)
        stop_reading(reader, SECTION_SHORT, offset);
    if (record->payload_size >= LONG_PAYLOAD_BYTES)
        file_expect(cursor->start + cursor->at, min_u64(cursor_left(cursor), BYTES_AFTER_PAYLOAD));

    if (offset - reader->released >= RELEASE_EVERY_BYTES) {
        file_release(cursor->start + reader->released, offset - reader->released);
        reader->released = offset;
    }
    return true;
}

static bool is_compressed(const struct record *record)
{
    return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

static enum unpack_result unpack_record(struct unpacker *unpacker, const struct record *record)
{
    struct cursor body = record_body(record);
    /* The newer type is padded, and so states the size of its data. */
    u64 size = record->type == RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body);
    const u8 *slice = cursor_bytes(&body, size);
    return slice ? unpacker_add(unpacker, slice, size) : UNPACK_DAMAGED;
}

static void check_unpacked(const struct section *section, problem_list *problems)
{
    struct record_reader reader = read_unpacked(section);
    struct record record;
    while (next_record(&reader, &record))
        continue;
    if (reader.ending == SECTION_BROKEN)
        problem_add(problems, PROBLEM_BAD_RECORD,
                    "%s: the record at offset %#" PRIx64 " has an impossible size; the rest is lost",
                    reader.source, reader.stop);
    else if (reader.ending == SECTION_SHORT && section->ending == SECTION_WHOLE)
        problem_add(problems, PROBLEM_TRUNCATED_FILE, "%s: ends within the record at offset %#" PRIx64,
                    reader.source, reader.stop);
}

bool section_open(struct section *section, const char *scratch_dir, problem_list *problems,
                  struct error *error)
{
    struct record_reader reader = read_stored(section);
    struct unpacker *unpacker = NULL;
    enum unpack_result result = UNPACK_DONE;
    u64 last_slice = 0;
    for (struct record record; result != UNPACK_TOO_BIG && next_record(&reader, &record);) {
        if (!is_compressed(&record) || result != UNPACK_DONE)
            continue;
        if (!unpacker)
            unpacker = unpacker_open(&section->unpacked, scratch_dir);
        result = unpack_record(unpacker, &record);
        section->packed_bytes += record.size;
        last_slice = record.offset;
    }
    section->ending = reader.ending;
    section->stop = reader.stop;
    if (!unpacker)
        return true;

    section->unpacked_name = mem_printf("%s (unpacked)", section->name);
    unpacker_finish(unpacker, section->unpacked_name);
    if (result == UNPACK_TOO_BIG)
        return error_set(error,
                         "%s: the compressed records up to offset %#" PRIx64
                         " unpack to more than %d times their size, which is the limit",
                         section->name, last_slice, UNPACK_MOST_RATIO);
    if (result == UNPACK_DAMAGED)
        problem_add(problems, PROBLEM_BAD_RECORD,
                    "%s: the compressed record at offset %#" PRIx64
                    " is damaged; it and all later ones are lost",
                    section->name, last_slice);
    else
        check_unpacked(section, problems);
    return true;
}

void section_close(struct section *section)
{
    unpacked_free(&section->unpacked);
    free(section->unpacked_name);
}

/* Visits the unpacked records that end within the first `available` bytes. */
static void walk_unpacked(struct record_reader *reader, u64 available, record_visitor *visit, void *context)
{
    for (struct record record; next_record(reader, &record); visit(context, &record)) {
        if (reader->cursor.at > available) {
            cursor_seek(&reader->cursor, record.offset);
            return;
        }
    }
}

void section_walk(const struct section *section, record_visitor *visit, void *context)
{
    struct record_reader stored = read_stored(section), unpacked = read_unpacked(section);
    size_t slice = 0;
    for (struct record record; next_record(&stored, &record);) {
        visit(context, &record);
        if (is_compressed(&record) && slice < section->unpacked.ends.count)
            walk_unpacked(&unpacked, section->unpacked.ends.items[slice++], visit, context);
    }
}

void section_release(const struct section *section)
{
    file_release(section->file, section->end);
    file_release(section->unpacked.mapping.bytes, section->unpacked.mapping.size);
}
