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

static void number_line(struct source_lines *lines, struct source_line *line)
{
    struct numbered_line key = {.line = line->line,
                                .inlined_at_id = line->inlined_at ? line->inlined_at->row_id : 0};
    key.file_id = number_name(&lines->files, &lines->arena, line->file);
    key.function_id = number_name(&lines->functions, &lines->arena, line->function);
    key.id = (u32)lines->list.count + 1;
    bool is_new;
    struct numbered_line *numbered = hash_intern(&lines->set, &lines->arena, &key, sizeof key,
                                                 offsetof(struct numbered_line, id), &is_new);
    if (is_new)
        VEC_PUSH(&lines->list, numbered);
    line->row_id = numbered->id;
}

u32 source_lines_number(struct source_lines *lines, struct source_line *line)
{
    if (!line->file && !line->inlined_at)
        return 0;
    /* Outermost first, as each refers to the one that it is inlined at. */
    while (!line->row_id) {
        struct source_line *next = line;
        while (next->inlined_at && !next->inlined_at->row_id)
            next = next->inlined_at;
        number_line(lines, next);
    }
    return line->row_id;
}

static void write_names_of(struct source_names *names, struct writer *writer, const char *table_name,
                           bool demangles)
{
    struct row_table table = row_table_open(writer, table_name);
    for (size_t id = 0; id <= names->list.count; id++) {
        const char *text = id ? names->list.items[id - 1] : "";
        char *readable = demangles ? symbol_demangle(text) : NULL;
        row_table_add(&table, id,
                      (struct btree_value[]){btree_null(), btree_text(readable ? readable : text)}, 2);
        free(readable);
    }
    row_table_close(&table);
    hash_free(&names->set);
    VEC_FREE(&names->list);
}

void source_lines_write(struct source_lines *lines, struct writer *writer)
{
    write_names_of(&lines->files, writer, "_source_files", false);
    write_names_of(&lines->functions, writer, "_source_functions", true);
    struct row_table table = row_table_open(writer, "_source_lines");
    row_table_add_integers(&table, 0, (i64[]){0}, 1);
    VEC_EACH (each, &lines->list) {
        const struct numbered_line *line = *each;
        row_table_add_integers(&table, line->id,
                               (i64[]){line->file_id, line->line, line->function_id, line->inlined_at_id}, 4);
    }
    row_table_close(&table);
    hash_free(&lines->set);
    VEC_FREE(&lines->list);
    arena_free(&lines->arena);
}
