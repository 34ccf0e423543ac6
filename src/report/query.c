#include "report/query.h"

#include <sqlite3.h>
#include <string.h>

static const char *const UNIT_NAMES[] = {
    [UNIT_PLAIN] = "id",    [UNIT_TEXT] = "text",         [UNIT_COUNT] = "count",
    [UNIT_DURATION] = "ns", [UNIT_INSTANT] = "time",      [UNIT_PERCENT] = "%",
    [UNIT_RATIO] = "ratio", [UNIT_ADDRESS] = "address",   [UNIT_FUNCTION] = "function",
    [UNIT_CALL] = "call",   [UNIT_DATABASE] = "database",
};

static enum unit unit_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(UNIT_NAMES); i++)
        if (strcmp(name, UNIT_NAMES[i]) == 0)
            return (enum unit)i;
    return strchr(name, '|') ? UNIT_CHOICE : UNIT_PLAIN;
}

/* What follows the prefix, or NULL. */
static char *after(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* Takes a line of the form "NAME [UNIT] meaning" or "NAME [UNIT, required] meaning". */
static void add_field(query_field_list *fields, char *line)
{
    char *open = strstr(line, " ["), *close = open ? strchr(open, ']') : NULL;
    if (!close)
        return;
    *open = *close = '\0';
    char *unit = open + 2, *required = strstr(unit, ", required");
    if (required)
        *required = '\0';
    VEC_PUSH(fields, (struct query_field){line, unit, unit_named(unit), required != NULL});
}

bool query_words_have(const query_words *words, const char *word)
{
    VEC_EACH (each, words)
        if (strcmp(*each, word) == 0)
            return true;
    return false;
}

/* Takes a line of the form "Label: word, word". */
static bool take_words(struct query *query, char *line)
{
    const struct {
        const char *label;
        query_words *words;
    } lists[] = {{"Needs: ", &query->needs}, {"Remarks: ", &query->remarks}, {"Refusals: ", &query->refusals},
                 {"Brief: ", &query->brief}, {"Heading: ", &query->heading}, {"Hidden: ", &query->hidden}};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        char *rest = after(line, lists[i].label);
        if (!rest)
            continue;
        for (const char *word; (word = strtok_r(rest, ", ", &rest));)
            VEC_PUSH(lists[i].words, word);
        return true;
    }
    return false;
}

/*
 * Takes one line of the comment. `fields` is the list that an indented line goes to, or NULL; the result is
 * the same for the next line.
 */
static query_field_list *take_line(struct query *query, query_field_list *fields, char *line)
{
    char *rest;
    if (fields && (rest = after(line, "  "))) {
        add_field(fields, rest);
        return fields;
    }
    if (after(line, "Parameters:"))
        return &query->parameters;
    if (after(line, "Columns:"))
        return &query->columns;
    if (after(line, "Layout: records"))
        query->is_in_records = true;
    else if ((rest = after(line, "If empty: ")))
        query->if_empty = rest;
    else if ((rest = after(line, "SQLite: ")))
        query->sqlite = rest;
    else if (!take_words(query, line) && !query->question)
        query->question = line;
    return NULL;
}

void query_parse(struct query *query, const char *name, const char *sql)
{
    *query = (struct query){.name = name, .sql = sql};
    query_field_list *fields = NULL;
    while (strncmp(sql, "--", 2) == 0) {
        sql += sql[2] == ' ' ? 3 : 2;
        size_t size = strcspn(sql, "\n");
        VEC_PUSH(&query->comment, arena_strndup(&query->arena, sql, size));
        fields = take_line(query, fields, arena_strndup(&query->arena, sql, size));
        sql += size + (sql[size] != '\0');
    }
}

void query_free(struct query *query)
{
    VEC_FREE(&query->comment);
    VEC_FREE(&query->needs);
    VEC_FREE(&query->refusals);
    VEC_FREE(&query->remarks);
    VEC_FREE(&query->brief);
    VEC_FREE(&query->hidden);
    VEC_FREE(&query->heading);
    VEC_FREE(&query->parameters);
    VEC_FREE(&query->columns);
    arena_free(&query->arena);
}

const char *query_lacked_sqlite(const struct query *query)
{
    /* 3.35 is the first that knows AS MATERIALIZED. All else works with 3.34, which RHEL 9 has. */
    const char *least = query->sqlite ? query->sqlite : strstr(query->sql, " MATERIALIZED (") ? "3.35" : NULL;
    return query->name && least && strverscmp(sqlite3_libversion(), least) < 0 ? least : NULL;
}

const struct query_field *query_field(const query_field_list *fields, const char *name)
{
    VEC_EACH (field, fields)
        if (strcmp(field->name, name) == 0)
            return field;
    return NULL;
}

enum unit query_column_unit(const struct query *query, const char *name)
{
    static const struct {
        const char *name;
        enum unit unit;
    } known[] = {
        {"time", UNIT_INSTANT},
        {"c_time", UNIT_INSTANT},
        {"call_time", UNIT_INSTANT},
        {"return_time", UNIT_INSTANT},
        {"elapsed_time", UNIT_DURATION},
        {"self_time", UNIT_DURATION},
        {"total_time", UNIT_DURATION},
        {"max_time", UNIT_DURATION},
        {"off_cpu_time", UNIT_DURATION},
        {"interrupt_time", UNIT_DURATION},
        {"ip", UNIT_ADDRESS},
        {"to_ip", UNIT_ADDRESS},
        {"from_ip", UNIT_ADDRESS},
    };
    const struct query_field *column = query_field(&query->columns, name);
    if (column)
        return column->unit;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(name, known[i].name) == 0)
            return known[i].unit;
    return UNIT_PLAIN;
}
