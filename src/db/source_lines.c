#include "db/source_lines.h"
#include "image/demangle.h"

struct numbered_name {
    const char *text;
    u32 id;
};

struct numbered_line {
    u32 file_id, line, function_id, inlined_at_id;
    u32 id;
};

static bool has_text(const void *item, const void *text)
{
    return strcmp(((const struct numbered_name *)item)->text, text) == 0;
}

static u32 number_name(struct source_names *names, struct arena *arena, const char *text)
{
    if (!text)
        return 0;
    u64 hash = hash_text(text);
    struct numbered_name *name = hash_find(&names->set, hash, has_text, text);
    if (!name) {
        name = arena_alloc(arena, sizeof *name);
        name->text = arena_strdup(arena, text);
        VEC_PUSH(&names->list, name->text);
        name->id = (u32)names->list.count;
        hash_add(&names->set, hash, name);
    }
    return name->id;
}

/* The line that it is inlined at must have been numbered. */
static u32 number_line(struct source_lines *lines, const struct source_line *line,
                       const struct id_map *callers)
{
    struct numbered_line key = {.line = line->line, .inlined_at_id = id_map_find(callers, line->inlined_at)};
    key.file_id = number_name(&lines->files, &lines->arena, line->file);
    key.function_id = number_name(&lines->functions, &lines->arena, line->function);
    key.id = (u32)lines->list.count + 1;
    bool is_new;
    struct numbered_line *numbered = hash_intern(&lines->set, &lines->arena, &key, sizeof key,
                                                 offsetof(struct numbered_line, id), &is_new);
    if (is_new)
        VEC_PUSH(&lines->list, numbered);
    return numbered->id;
}

u32 source_lines_number(struct source_lines *lines, const struct source_line *line, struct id_map *callers)
{
    if (!line->file && !line->inlined_at)
        return 0;
    /* Outermost first, as each refers to the one that it is inlined at. */
    VEC(const struct source_line *) unnumbered = {0};
    for (const struct source_line *at = line->inlined_at; at && !id_map_find(callers, at);
         at = at->inlined_at)
        VEC_PUSH(&unnumbered, at);
    while (unnumbered.count) {
        const struct source_line *caller = unnumbered.items[--unnumbered.count];
        id_map_add(callers, caller, number_line(lines, caller, callers));
    }
    VEC_FREE(&unnumbered);
    return number_line(lines, line, callers);
}

/* Row 0 of both tables is the empty name. */
static const char *name_with_id(const struct source_names *names, size_t id)
{
    return id ? names->list.items[id - 1] : "";
}

static void write_files(const struct source_names *files, struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(_source_files));
    for (size_t id = 0; id <= files->list.count; id++)
        row_table_add(&table, id, ROW(_source_files, .path = name_with_id(files, id)));
    row_table_close(&table);
}

static void write_functions(const struct source_names *functions, struct writer *writer)
{
    struct row_table table = row_table_open(writer, TABLE(_source_functions));
    for (size_t id = 0; id <= functions->list.count; id++) {
        const char *name = name_with_id(functions, id);
        char *readable = symbol_demangle(name);
        row_table_add(&table, id, ROW(_source_functions, .name = readable ? readable : name));
        free(readable);
    }
    row_table_close(&table);
}

static void free_names(struct source_names *names)
{
    hash_free(&names->set);
    VEC_FREE(&names->list);
}

void source_lines_write(struct source_lines *lines, struct writer *writer)
{
    write_files(&lines->files, writer);
    write_functions(&lines->functions, writer);
    struct row_table table = row_table_open(writer, TABLE(_source_lines));
    row_table_add(&table, 0, ROW(_source_lines, 0));
    VEC_EACH (each, &lines->list) {
        const struct numbered_line *line = *each;
        row_table_add(&table, line->id,
                      ROW(_source_lines, .file_id = line->file_id, .line = line->line,
                          .function_id = line->function_id, .inlined_at_id = line->inlined_at_id));
    }
    row_table_close(&table);
    free_names(&lines->files);
    free_names(&lines->functions);
    hash_free(&lines->set);
    VEC_FREE(&lines->list);
    arena_free(&lines->arena);
}
