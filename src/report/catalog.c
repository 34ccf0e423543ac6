#include "report/catalog.h"

#include "base/embedded.h"
#include "base/memory.h"
#include "base/version.h"
#include "report/markup.h"
#include "report/query.h"

#include <string.h>

/* A string of an array. */
static void print_item(FILE *out, bool is_first, const char *text)
{
    fputs(is_first ? "\"" : ", \"", out);
    markup_print(out, MARKUP_JSON, text);
    fputc('"', out);
}

static void print_lines(FILE *out, const char *text)
{
    fputc('[', out);
    for (const char *at = text; *at; at += *at != '\0') {
        char *line = mem_printf("%.*s", (int)strcspn(at, "\n"), at);
        print_item(out, at == text, line);
        at += strlen(line);
        free(line);
    }
    fputc(']', out);
}

static void print_fields(FILE *out, const char *key, const query_field_list *fields)
{
    fprintf(out, ",\n  \"%s\": [", key);
    VEC_EACH (field, fields)
        fprintf(out, "%s{\"name\": \"%s\", \"unit\": \"%s\"%s}", field == fields->items ? "" : ", ",
                field->name, field->unit_name, field->is_required ? ", \"required\": true" : "");
    fputc(']', out);
}

static void print_query(FILE *out, const struct embedded_file *file)
{
    struct query query;
    query_parse(&query, file->name, file->text);
    fprintf(out, "\n {\"name\": \"%s\",\n  \"help\": [", query.name);
    VEC_EACH (line, &query.comment)
        print_item(out, line == query.comment.items, *line);
    fputc(']', out);
    print_fields(out, "parameters", &query.parameters);
    print_fields(out, "columns", &query.columns);
    fputc('}', out);
    query_free(&query);
}

void catalog_print(FILE *out)
{
    fputs("{\"version\": \"" PT2DB_VERSION "\",\n\"queries\": [", out);
    for (const struct embedded_file *file = embedded_queries; file->name; file++) {
        fputs(file == embedded_queries ? "" : ",", out);
        print_query(out, file);
    }
    fputs("],\n\"shadows\": {", out);
    for (const struct embedded_file *file = embedded_shadows; file->name; file++) {
        fprintf(out, "%s\n \"%s\": ", file == embedded_shadows ? "" : ",", file->name);
        print_lines(out, file->text);
    }
    fputs("}}\n", out);
}
