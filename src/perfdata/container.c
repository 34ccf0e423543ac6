#include "perfdata/container.h"

#include <inttypes.h>

#define MAGIC "PERFILE2"

enum {
    MAGIC_BYTES = 8,
    PIPE_HEADER_BYTES = 16,
    SHORT_HEADER_BYTES = 72, /* an old header, without feature bits */
    FEATURE_WORDS = 4,       /* of the bitmap that says which features the file has */
    RANGE_BYTES = 16,        /* an offset and a size */
    LEAST_ATTR_BYTES = 64,   /* the first version of perf_event_attr */
};

/*
 * The versions in FEATURE_DIRECTORY_FORMAT: the file `data` alone, or also data.N for each of perf's threads.
 */
enum { DIRECTORY_OF_ONE_FILE, DIRECTORY_OF_THREADS };

struct file_range {
    u64 offset, size;
};

struct file_header {
    u64 attr_stride; /* the size of an attr and of the range of its ids, which follows it */
    struct file_range attrs, data;
    u64 feature_bits[FEATURE_WORDS];
};

static struct file_range read_range(struct cursor *cursor)
{
    u64 offset = cursor_u64(cursor);
    return (struct file_range){offset, cursor_u64(cursor)};
}

/* The bytes of a range. The cursor has failed unless the file holds them all. */
static struct cursor bytes_of(struct cursor file, struct file_range range)
{
    cursor_seek(&file, range.offset);
    return cursor_slice(&file, range.size);
}

/* As much of the range as the file holds. */
static struct file_range clip(struct file_range range, const struct cursor *file)
{
    u64 offset = min_u64(range.offset, file->size);
    return (struct file_range){offset, min_u64(range.size, file->size - offset)};
}

bool container_may_begin_with(const u8 *bytes, size_t size)
{
    return memcmp(bytes, MAGIC, min_u64(size, MAGIC_BYTES)) == 0;
}

static bool check_magic(struct cursor *file, const char *name, struct error *error)
{
    if (!file->size)
        return error_set(error, "%s: is empty, not a perf.data file", name);
    const u8 *magic = cursor_bytes(file, MAGIC_BYTES);
    if (magic && memcmp(magic, "2ELIFREP", MAGIC_BYTES) == 0)
        return error_set(error, "%s: is a big-endian perf.data file, which is not supported", name);
    if (magic && (memcmp(magic, "PERFFILE", MAGIC_BYTES) == 0 || memcmp(magic, "ELIFFREP", MAGIC_BYTES) == 0))
        return error_set(error, "%s: is a version 1 perf.data file, which is not supported", name);
    return (magic && container_may_begin_with(magic, MAGIC_BYTES)) ||
           error_set(error, "%s: not a perf.data file", name);
}

static bool add_section(struct container *container, const char *name, const u8 *file,
                        struct file_range range)
{
    VEC_PUSH(&container->sections,
             (struct section){
                 .name = name, .file = file, .start = range.offset, .end = range.offset + range.size});
    struct section *section = VEC_LAST(&container->sections);
    if (!section_open(section, container->scratch_dir, container->problems, container->error))
        return false;
    container->layout.packed_bytes += section->packed_bytes;
    container->layout.unpacked_bytes += section->unpacked.mapping.size;
    container->layout.is_truncated |= section->ending != SECTION_WHOLE;
    return true;
}

static void report_bad_size(struct container *container, const struct section *section)
{
    problem_add(container->problems, PROBLEM_BAD_RECORD,
                "%s: the record at offset %#" PRIx64 " has an impossible size; the %" PRIu64
                " bytes from there on are lost",
                section->name, section->stop, section->end - section->stop);
}

/* For records that go on to the end of their file, with no header to say how many bytes there should be. */
static bool add_open_ended(struct container *container, const char *name, const struct cursor *file)
{
    if (!add_section(container, name, file->start, (struct file_range){file->at, cursor_left(file)}))
        return false;
    const struct section *section = VEC_LAST(&container->sections);
    if (section->ending == SECTION_BROKEN)
        report_bad_size(container, section);
    else if (section->ending == SECTION_SHORT)
        problem_add(container->problems, PROBLEM_TRUNCATED_FILE,
                    "%s: is cut short within the record at offset %#" PRIx64, name, section->stop);
    return true;
}

static bool read_attrs(struct container *container, const char *name, struct cursor file,
                       const struct file_header *header)
{
    if (header->attr_stride < LEAST_ATTR_BYTES + RANGE_BYTES)
        return error_set(container->error,
                         "%s: damaged header: an event's attr cannot have %" PRIu64 " bytes", name,
                         header->attr_stride);
    u64 id_bytes = 0;
    for (struct cursor table = bytes_of(file, clip(header->attrs, &file));
         cursor_left(&table) >= header->attr_stride;) {
        struct cursor attr = cursor_slice(&table, header->attr_stride - RANGE_BYTES);
        struct cursor ids = bytes_of(file, clip(read_range(&table), &file));
        /* Lists of ids that overlap could cost the square of the file's size. */
        if ((id_bytes += ids.size) > file.size)
            return error_set(container->error, "%s: damaged header: more event ids than the file holds",
                             name);
        VEC_PUSH(&container->attrs, (struct stored_attr){attr, ids});
    }
    return true;
}

/* After the records comes a table with a range for each bit that is set in the header. */
static void read_features(struct container *container, const char *name, struct cursor file,
                          const struct file_header *header)
{
    struct cursor table = file;
    cursor_seek(&table, header->data.offset + header->data.size);
    unsigned missing = 0;
    for (unsigned feature = 0; feature < 64 * FEATURE_WORDS; feature++) {
        if (!(header->feature_bits[feature / 64] >> feature % 64 & 1))
            continue;
        struct file_range range = read_range(&table);
        struct cursor bytes = bytes_of(file, range);
        if (table.failed || bytes.failed)
            missing++;
        else if (feature < FEATURE_COUNT)
            container->features[feature] = bytes;
    }
    if (missing)
        problem_add(
            container->problems, PROBLEM_TRUNCATED_FILE,
            "%s: is cut short at offset %#zx: all records are there, but not %u of the sections after "
            "them, which hold build-ids, event names and the like",
            name, file.size, missing);
}

/*
 * perf fills in the size of the records, and writes the features, only when it ends in good order. If it was
 * killed the size is 0, and the records go on to the end of the file.
 */
static bool read_data(struct container *container, const char *name, struct cursor file,
                      const struct file_header *header)
{
    bool is_finished = header->data.size;
    struct file_range held =
        clip((struct file_range){header->data.offset, is_finished ? header->data.size : UINT64_MAX}, &file);
    if (!add_section(container, name, file.start, held))
        return false;
    const struct section *section = VEC_LAST(&container->sections);
    if (is_finished && held.size == header->data.size) {
        if (section->ending != SECTION_WHOLE)
            report_bad_size(container, section);
        read_features(container, name, file, header);
        return true;
    }

    container->layout.is_truncated = true;
    if (!is_finished) {
        problem_add(
            container->problems, PROBLEM_TRUNCATED_FILE,
            "%s: its recorder never finished it, so it has no build-ids; records end at offset %#" PRIx64,
            name, section->ending == SECTION_BROKEN ? section->stop : section->end);
        return true;
    }
    if (section->ending == SECTION_BROKEN)
        report_bad_size(container, section);
    problem_add(container->problems, PROBLEM_TRUNCATED_FILE,
                "%s: is cut short at offset %#zx; %" PRIu64
                " bytes of records, and the build-ids, are missing",
                name, file.size, header->data.size - held.size);
    return true;
}

static bool read_header_file(struct container *container, const char *name, struct cursor file)
{
    if (!check_magic(&file, name, container->error))
        return false;
    u64 header_size = cursor_u64(&file);
    if (header_size == PIPE_HEADER_BYTES) {
        container->layout.is_pipe_mode = true;
        return add_open_ended(container, name, &file);
    }
    if (!file.failed && header_size < SHORT_HEADER_BYTES)
        return error_set(container->error, "%s: damaged header: it cannot have %" PRIu64 " bytes", name,
                         header_size);

    struct file_header header = {.attr_stride = cursor_u64(&file)};
    header.attrs = read_range(&file);
    header.data = read_range(&file);
    cursor_bytes(&file, RANGE_BYTES); /* event types, long unused */
    for (size_t i = 0; i < FEATURE_WORDS && header_size > SHORT_HEADER_BYTES; i++)
        header.feature_bits[i] = cursor_u64(&file);
    if (file.failed)
        return error_set(container->error, "%s: is cut short within its header", name);
    return read_attrs(container, name, file, &header) && read_data(container, name, file, &header);
}

bool container_add_file(struct container *container, const char *name, const u8 *bytes, size_t size)
{
    struct cursor file = cursor_over(bytes, size);
    container->layout.file_bytes += size;
    if (container->layout.file_count++)
        return add_open_ended(container, name, &file);
    return read_header_file(container, name, file);
}

void container_check_files(struct container *container, const char *name)
{
    struct cursor feature = container->features[FEATURE_DIRECTORY_FORMAT];
    u64 version = cursor_u64(&feature);
    if (version > DIRECTORY_OF_THREADS)
        problem_add(container->problems, PROBLEM_UNSUPPORTED,
                    "%s: its directory layout has the unknown version %" PRIu64 ", so records may be missing",
                    name, version);
    else if (version == DIRECTORY_OF_THREADS && container->layout.file_count == 1)
        problem_add(container->problems, PROBLEM_TRUNCATED_FILE,
                    "%s: it was recorded with --threads, and the files data.N with its samples are missing; "
                    "name the whole directory",
                    name);
}

void container_close(struct container *container)
{
    VEC_EACH (section, &container->sections)
        section_close(section);
    VEC_FREE(&container->sections);
    VEC_FREE(&container->attrs);
}

void container_walk(const struct container *container, record_visitor *visit, void *context)
{
    for (size_t i = 0; i < container->sections.count; i++)
        section_walk(&container->sections.items[i], visit, context);
}

bool container_add_feature(struct container *container, const struct record *record)
{
    struct cursor body = record_body(record);
    u64 feature = cursor_u64(&body);
    if (!body.failed && feature < FEATURE_COUNT)
        container->features[feature] = cursor_slice(&body, cursor_left(&body));
    return !body.failed;
}

const char *feature_string(struct cursor *feature, struct arena *arena)
{
    u32 size = cursor_u32(feature);
    const u8 *text = cursor_bytes(feature, size);
    return text ? arena_strndup(arena, (const char *)text, size) : NULL;
}
