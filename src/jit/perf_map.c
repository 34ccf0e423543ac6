#include "jit/perf_map.h"

struct numbered_entry {
    struct perf_map_entry entry;
    size_t number; /* its place in the file */
};

struct parser {
    VEC(struct numbered_entry) entries;
    struct arena *arena;
};

static bool parse_line(void *context, struct text line)
{
    struct parser *parser = context;
    struct numbered_entry numbered = {.number = parser->entries.count};
    struct perf_map_entry *entry = &numbered.entry;
    if (!line_take_hex(&line, &entry->start) || !line_take_hex(&line, &entry->size) || !line.size ||
        entry->start + entry->size < entry->start)
        return false;
    entry->name = arena_strndup(parser->arena, line.at, line.size);
    if (entry->size)
        VEC_PUSH(&parser->entries, numbered);
    return true;
}

/* By start, and of equal starts the last in the file first. */
static int compare_entries(const void *left, const void *right)
{
    const struct numbered_entry *a = left, *b = right;
    return a->entry.start != b->entry.start ? compare_u64(a->entry.start, b->entry.start)
                                            : compare_u64(b->number, a->number);
}

perf_map perf_map_parse(struct text text, const char *path, struct arena *arena, problem_list *problems)
{
    struct parser parser = {.arena = arena};
    lines_parse(text, path, parse_line, &parser, problems);
    VEC_SORT(&parser.entries, compare_entries);
    perf_map map = {0};
    VEC_EACH (numbered, &parser.entries)
        if (!map.count || VEC_LAST(&map)->start != numbered->entry.start)
            VEC_PUSH(&map, numbered->entry);
    VEC_FREE(&parser.entries);
    return map;
}
