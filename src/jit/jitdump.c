/* Each record states its size. One with bad contents is skipped; one with a bad size ends the reading. */
#include "jit/jitdump.h"

#include "base/cursor.h"
#include "base/hash.h"
#include "base/sorted.h"

#include <elf.h>

enum { JITDUMP_MAGIC = 0x4a695444, HEADER_BYTES = 40, RECORD_PREFIX_BYTES = 16, FLAG_TSC_TIMES = 1 };
enum { NEWEST_VERSION = 2 }; /* the specification's title says 2; its text and the runtimes say 1 */
enum { JIT_CODE_LOAD, JIT_CODE_MOVE, JIT_DEBUG_INFO };

/*
 * V8 adds the size of an ELF header to the address of each line, which has to be taken off again. Its dumps
 * are recognised by the value in the header's padding.
 */
static const u32 V8_PADDING = 0xdeadbeef;
enum { V8_LINE_SHIFT = 0x40 };

/* A function's code, by the index that its load gave it. A move names the function by that index. */
struct indexed_load {
    u64 index;
    u64 offset, size;
};

/*
 * Source lines that wait for the load of the function at `address`. A dump has them before that load, though
 * not always just before.
 */
struct waiting_lines {
    u64 address;
    size_t first, count; /* in `parsed_lines` */
};

struct parser {
    struct jitdump *dump;
    const u8 *bytes;
    u64 line_shift;
    struct arena arena;
    struct hash_set loads, waiting_lines;
    VEC(struct jit_line) parsed_lines; /* their `offset` is still an address */
};

void jitdump_free(struct jitdump *dump)
{
    VEC_FREE(&dump->functions);
    VEC_FREE(&dump->placements);
    VEC_FREE(&dump->lines);
}

/* The items of both sets begin with their key. */
static void *find_item(struct hash_set *set, u64 key)
{
    return hash_find_prefixed(set, hash_bytes(&key, sizeof key), &key, sizeof key);
}

/* Adds a copy of the item, in place of any earlier one with its key. */
static void put_item(struct parser *parser, struct hash_set *set, const void *item, size_t size)
{
    memcpy(hash_intern(set, &parser->arena, item, size, sizeof(u64), NULL), item, size);
}

static void take_waiting_lines(struct parser *parser, const struct jit_placement *load)
{
    struct waiting_lines *waiting = find_item(&parser->waiting_lines, load->address);
    for (; waiting && waiting->count; waiting->count--) {
        const struct jit_line *line = &parser->parsed_lines.items[waiting->first++];
        u64 within = line->offset - load->address;
        if (within < load->size)
            VEC_PUSH(&parser->dump->lines,
                     (struct jit_line){load->offset + within, line->file, line->line, line->order});
    }
}

static bool parse_load(struct parser *parser, struct cursor *body, u64 time)
{
    cursor_bytes(body, 16); /* pid, tid and vma; the code runs at the address that follows */
    u64 address = cursor_u64(body), size = cursor_u64(body), index = cursor_u64(body);
    const char *name = cursor_string(body);
    if (body->failed || size > cursor_left(body) || address + size < address)
        return false;
    /* The code is found from the record's end, because some writers pad the name before it. */
    u64 offset = (u64)(body->start - parser->bytes) + body->size - size;
    put_item(parser, &parser->loads, &(struct indexed_load){index, offset, size},
             sizeof(struct indexed_load));
    if (!size)
        return true;
    struct jit_placement load = {time, address, size, offset};
    VEC_PUSH(&parser->dump->functions, (struct jit_function){offset, size, name});
    VEC_PUSH(&parser->dump->placements, load);
    take_waiting_lines(parser, &load);
    return true;
}

static bool parse_move(struct parser *parser, struct cursor *body, u64 time)
{
    cursor_bytes(body, 24); /* pid, tid, vma and the old address */
    u64 address = cursor_u64(body), size = cursor_u64(body);
    const struct indexed_load *load = find_item(&parser->loads, cursor_u64(body));
    if (body->failed || !load || address + size < address)
        return false;
    size = min_u64(size, load->size);
    if (size)
        VEC_PUSH(&parser->dump->placements, (struct jit_placement){time, address, size, load->offset});
    return true;
}

static bool parse_lines(struct parser *parser, struct cursor *body)
{
    struct waiting_lines waiting = {.address = cursor_u64(body), .first = parser->parsed_lines.count};
    u64 count = cursor_u64(body);
    const char *file = NULL;
    for (u32 order = 0; order < count; order++) {
        u64 address = cursor_u64(body) - parser->line_shift;
        u32 line = cursor_u32(body);
        cursor_u32(body); /* the discriminator */
        const char *name = cursor_string(body);
        if (body->failed)
            break;
        if (strcmp(name, "\xff") != 0) /* this name means "the same file as before" */
            file = name;
        VEC_PUSH(&parser->parsed_lines, (struct jit_line){address, file, line, order});
        waiting.count++;
    }
    put_item(parser, &parser->waiting_lines, &waiting, sizeof waiting);
    return !body->failed;
}

static bool parse_record(struct parser *parser, u32 type, struct cursor *body, u64 time)
{
    switch (type) {
    case JIT_CODE_LOAD:
        return parse_load(parser, body, time);
    case JIT_CODE_MOVE:
        return parse_move(parser, body, time);
    case JIT_DEBUG_INFO:
        return parse_lines(parser, body);
    default:
        return true;
    }
}

static void parse_records(struct parser *parser, struct cursor *file, const char *path,
                          problem_list *problems)
{
    size_t bad_count = 0, first_bad = 0;
    while (cursor_left(file)) {
        size_t at = file->at;
        u32 type = cursor_u32(file), size = cursor_u32(file);
        u64 time = cursor_u64(file);
        struct cursor body = cursor_slice(file, (u64)size - RECORD_PREFIX_BYTES);
        if (body.failed) {
            problem_add(problems, PROBLEM_BAD_FILE,
                        "%s: cut or garbled at offset %#zx; its last %zu bytes cannot be read", path, at,
                        file->size - at);
            break;
        }
        if (!parse_record(parser, type, &body, time) && !bad_count++)
            first_bad = at;
    }
    if (bad_count)
        problem_add(problems, PROBLEM_BAD_FILE, "%s: the record at offset %#zx is garbled (%zu such in all)",
                    path, first_bad, bad_count);
}

/* Returns what is wrong with the header, or NULL. */
static const char *parse_header(struct parser *parser, struct cursor *file)
{
    u32 magic = cursor_u32(file), version = cursor_u32(file), size = cursor_u32(file);
    parser->dump->bits = cursor_u32(file) == EM_386 ? 32 : 64;
    parser->line_shift = cursor_u32(file) == V8_PADDING ? V8_LINE_SHIFT : 0;
    cursor_u32(file); /* the pid */
    parser->dump->header_time = cursor_u64(file);
    u64 flags = cursor_u64(file);
    parser->dump->has_tsc_times = flags & FLAG_TSC_TIMES;
    cursor_seek(file, size);
    if (magic == __builtin_bswap32(JITDUMP_MAGIC))
        return "it is from a big-endian machine";
    if (file->failed || magic != JITDUMP_MAGIC || size < HEADER_BYTES)
        return "cut or garbled at offset 0; it has no jitdump header";
    if (version > NEWEST_VERSION || flags & ~(u64)FLAG_TSC_TIMES)
        return "its header has a version or flags that are not known";
    return NULL;
}

static int compare_lines(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return a->offset != b->offset ? compare_u64(a->offset, b->offset) : compare_u64(a->order, b->order);
}

bool jitdump_parse(struct jitdump *dump, const u8 *bytes, size_t size, const char *path,
                   problem_list *problems)
{
    *dump = (struct jitdump){0};
    struct parser parser = {.dump = dump, .bytes = bytes};
    struct cursor file = cursor_over(bytes, size);
    const char *fault = parse_header(&parser, &file);
    if (fault) {
        problem_add(problems, PROBLEM_BAD_FILE, "%s: %s", path, fault);
        return false;
    }
    parse_records(&parser, &file, path, problems);
    VEC_SORT(&dump->lines, compare_lines);
    VEC_FREE(&parser.parsed_lines);
    hash_free(&parser.waiting_lines);
    hash_free(&parser.loads);
    arena_free(&parser.arena);
    return true;
}

const struct jit_function *jitdump_function_at(const struct jitdump *dump, u64 offset)
{
    size_t count = COUNT_UP_TO(dump->functions.items, dump->functions.count, offset, offset);
    const struct jit_function *function = count ? &dump->functions.items[count - 1] : NULL;
    return function && offset - function->offset < function->size ? function : NULL;
}

const struct jit_line *jitdump_line_at(const struct jitdump *dump, u64 offset)
{
    const struct jit_function *function = jitdump_function_at(dump, offset);
    size_t count = COUNT_UP_TO(dump->lines.items, dump->lines.count, offset, offset);
    const struct jit_line *line = count ? &dump->lines.items[count - 1] : NULL;
    return function && line && line->offset >= function->offset ? line : NULL;
}
