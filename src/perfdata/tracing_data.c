#include "perfdata/tracing_data.h"

#include "base/keyed.h"

#define MAGIC "\x17\x08\x44tracing"

/* The text after `label`, or NULL. */
static char *after(char *line, const char *label)
{
    char *found = strstr(line, label);
    return found ? found + strlen(label) : NULL;
}

static u32 number_after(char *line, const char *label)
{
    const char *digits = after(line, label);
    return digits ? (u32)strtoul(digits, NULL, 10) : 0;
}

/*
 * Reads a line such as "field:char prev_comm[16]; offset:8; size:16; signed:1;". It writes NULs into the
 * line, and the field's name points into it. `elements` is 0 unless it is an array of a stated length.
 */
static bool read_field(char *line, struct tracepoint_field *field, u32 *elements)
{
    char *declaration = after(line, "field:"), *end = declaration ? strchr(declaration, ';') : NULL;
    if (!end || end == declaration)
        return false;
    *field = (struct tracepoint_field){.offset = number_after(end, "offset:"),
                                       .size = number_after(end, "size:"),
                                       .is_signed = number_after(end, "signed:")};
    *end = '\0';
    char *bracket = end[-1] == ']' ? strrchr(declaration, '[') : NULL;
    *elements = bracket ? number_after(bracket, "[") : 0;
    if (bracket) {
        *bracket = '\0';
        field->form = FIELD_ARRAY;
    }
    if (strstr(declaration, "__data_loc "))
        field->form = FIELD_DATA_LOC;
    if (strstr(declaration, "__rel_loc "))
        field->form = FIELD_REL_LOC;

    char *space = strrchr(declaration, ' ');
    if (!space)
        return false;
    *space = '\0';
    field->name = space + 1 + strspn(space + 1, "*");
    field->is_text =
        field->form != FIELD_NUMBER && strstr(declaration, "char") && !strstr(declaration, "unsigned");
    return true;
}

typedef VEC(struct tracepoint_field) field_list;

/* An array of numbers becomes a field for each, such as "args[0]". One of bytes stays whole. */
static void add_field(struct tracing_data *tracing, field_list *fields, struct tracepoint_field field,
                      u32 elements)
{
    enum { MOST_ELEMENTS = 64 };
    u32 size = elements && elements <= MOST_ELEMENTS ? field.size / elements : 0;
    if (field.form != FIELD_ARRAY || size < 2 || size > sizeof(u64)) {
        VEC_PUSH(fields, field);
        return;
    }
    for (u32 i = 0; i < elements; i++)
        VEC_PUSH(fields,
                 (struct tracepoint_field){.name = arena_printf(&tracing->arena, "%.255s[%u]", field.name, i),
                                           .offset = field.offset + i * size,
                                           .size = size,
                                           .is_signed = field.is_signed});
}

static void add_format(struct tracing_data *tracing, const char *system, struct cursor *data)
{
    u64 size = cursor_u64(data);
    const u8 *bytes = cursor_bytes(data, size);
    if (!bytes)
        return;
    struct tracepoint tracepoint = {0};
    field_list fields = {0};
    char *text = arena_strndup(&tracing->arena, (const char *)bytes, size);
    for (char *line; (line = strsep(&text, "\n")) && strncmp(line, "print fmt:", 10) != 0;) {
        struct tracepoint_field field;
        u32 elements;
        if (!tracepoint.name && strncmp(line, "name: ", 6) == 0)
            tracepoint.name = arena_printf(&tracing->arena, "%.255s:%s", system, line + 6);
        else if (strncmp(line, "ID: ", 4) == 0)
            tracepoint.id = number_after(line, "ID: ");
        else if (fields.count < MOST_TRACEPOINT_FIELDS && read_field(line, &field, &elements))
            add_field(tracing, &fields, field, elements);
    }
    if (fields.count)
        tracepoint.fields = arena_copy(&tracing->arena, fields.items, fields.count * sizeof *fields.items);
    tracepoint.field_count = min_u64(fields.count, MOST_TRACEPOINT_FIELDS);
    if (tracepoint.name)
        VEC_PUSH(&tracing->tracepoints, tracepoint);
    VEC_FREE(&fields);
}

/* A system is a group of tracepoints, such as "sched". */
static void add_system(struct tracing_data *tracing, const char *system, struct cursor *data)
{
    for (u32 left = cursor_u32(data); left && !data->failed; left--)
        add_format(tracing, system, data);
}

bool tracing_data_add(struct tracing_data *tracing, struct cursor data)
{
    const u8 *magic = cursor_bytes(&data, strlen(MAGIC));
    if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
        return false;
    cursor_string(&data);   /* version */
    cursor_bytes(&data, 6); /* byte order, size of a long, page size */
    for (int i = 0; i < 2; i++) {
        cursor_string(&data); /* "header_page", then "header_event" */
        cursor_bytes(&data, cursor_u64(&data));
    }
    add_system(tracing, "ftrace", &data);
    for (u32 left = cursor_u32(&data); left && !data.failed; left--)
        add_system(tracing, cursor_string(&data), &data);
    return !data.failed;
}

void tracing_data_finish(struct tracing_data *tracing)
{
    KEYED_SORT(&tracing->tracepoints);
}

const struct tracepoint *tracing_data_find(const struct tracing_data *tracing, u64 id)
{
    return KEYED_FIND(&tracing->tracepoints, id);
}

void tracing_data_free(struct tracing_data *tracing)
{
    VEC_FREE(&tracing->tracepoints);
    arena_free(&tracing->arena);
}
