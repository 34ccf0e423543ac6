/* The map has no times, so of functions that began at one address it can only name the last. */
#include "jit/perf_map.h"

#include "image/build.h"
#include "jit/files.h"

#include <stdio.h>

struct numbered_entry {
    struct perf_map_entry entry;
    size_t number;
};

struct parser {
    VEC(struct numbered_entry) entries;
    struct arena *arena;
};

struct context {
    const struct anonymous_memory *memory;
    struct problem_log *log;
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

static void add_names(struct image *image, const char *path, struct problem_log *log)
{
    problem_list problems = {0};
    struct error error;
    struct text text;
    if (lines_read_file(&text, path, &error)) {
        perf_map map = perf_map_parse(text, path, image_arena(image), &problems);
        VEC_EACH (entry, &map)
            symbol_table_add(image_symbols(image), &(struct symbol_entry){.start = entry->start,
                                                                          .size = entry->size,
                                                                          .name = entry->name,
                                                                          .binding = BINDING_GLOBAL});
        VEC_FREE(&map);
        lines_release(&text);
    } else {
        problem_add(&problems, PROBLEM_BAD_FILE, "%s", error.message);
    }
    problem_log_take(log, &problems);
}

static const char *tell_of_jitdump(struct image *image, struct image *jitdump)
{
    if (!jitdump)
        return "the recording names no jitdump for it";
    image_load(jitdump);
    if (!jitdump->bytes)
        return jitdump->problem_text;
    return arena_printf(image_arena(image), "%s has none at this address and time", jitdump->found_at);
}

static void load(struct image *image, void *argument)
{
    const struct context *context = argument;
    const struct anonymous_memory *memory = context->memory;
    struct arena *arena = image_arena(image);
    const char *map_path = arena_printf(arena, "/tmp/perf-%d.map", memory->pid);
    image->found_at = jit_files_find(image, map_path, memory->root_dir, NULL);
    const char *names = "";
    if (image->found_at) {
        add_names(image, image->found_at, context->log);
        names = arena_printf(arena, "; %s gives names but has no code", image->found_at);
    }
    const char *remedy = memory->jitdump ? JITDUMP_REMEDY
                                         : "have the runtime write a jitdump, as with node --perf-prof, "
                                           "python -X perf_jit or java -agentpath:libperf-jvmti.so";
    image_fail(image, PROBLEM_MISSING_CODE, remedy, "code in anonymous memory (//anon) of process %d: %s%s",
               memory->pid, tell_of_jitdump(image, memory->jitdump), names);
}

struct image *perf_map_image(struct image_set *set, struct problem_log *log,
                             const struct anonymous_memory *memory)
{
    static const struct image_loader loader = {.load = load, .release = free};
    struct context *context = mem_alloc(1, sizeof *context);
    *context = (struct context){memory, log};
    char name[32];
    snprintf(name, sizeof name, "anon-%d", memory->pid);
    return image_set_add(set, name, "//anon", NULL, &loader, context);
}
