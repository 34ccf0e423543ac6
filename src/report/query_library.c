#include "report/query_library.h"

#include "base/embedded.h"
#include "base/text.h"
#include "report/suggest.h"

#include <string.h>

bool query_library_find(struct query *query, const char *text, struct error *error)
{
    /* Any useful SQL has one of these characters, and no query's name has. */
    if (strpbrk(text, " \t\n(*")) {
        query_parse(query, NULL, text);
        return true;
    }
    struct suggestion suggestion = {.typed = text};
    for (const struct embedded_file *file = embedded_queries; file->name; file++) {
        if (strcmp(file->name, text) == 0) {
            query_parse(query, file->name, file->text);
            return true;
        }
    }
    for (const struct embedded_file *file = embedded_queries; file->name; file++)
        suggestion_consider(&suggestion, file->name);
    return suggestion_refuse(&suggestion, "query", "leave out the name for a list", error);
}

static const char *placeholder(enum unit unit)
{
    return unit == UNIT_FUNCTION ? "F" : unit == UNIT_INSTANT ? "T" : unit == UNIT_DATABASE ? "DB" : "ID";
}

void query_library_list(FILE *out)
{
    enum { QUESTION_COLUMN = 31 };
    for (const struct embedded_file *file = embedded_queries; file->name; file++) {
        struct query query;
        query_parse(&query, file->name, file->text);
        int width = fprintf(out, "%s", query.name);
        VEC_EACH (parameter, &query.parameters)
            if (parameter->is_required)
                width += fprintf(out, " %s=%s", parameter->name, placeholder(parameter->unit));
        fprintf(out, "%*s%s%s\n", QUESTION_COLUMN - width, "", query.question,
                query_needs_newer_sqlite(&query) ? " (needs SQLite " NEWER_SQLITE ")" : "");
        query_free(&query);
    }
    fputs("\nStart with summary, outliers and functions. `pt2db query NAME --help` tells a query's other "
          "parameters,\n"
          "and its columns.\n",
          out);
}

void query_library_describe(FILE *out, const struct query *query)
{
    for (const char *line = query->sql; strncmp(line, "--", 2) == 0; line += *line != '\0') {
        line += line[2] == ' ' ? 3 : 2;
        size_t size = strcspn(line, "\n");
        text_print_bytes(out, line, size);
        fputc('\n', out);
        line += size;
    }
}
