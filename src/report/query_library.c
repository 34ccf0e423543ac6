#include "report/query_library.h"

#include "base/embedded.h"
#include "base/text.h"
#include "report/suggest.h"

#include <string.h>

static const char *text_named(const struct embedded_file *file, const char *name)
{
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    return file->text;
}

const char *query_library_sql(const char *name)
{
    return text_named(embedded_queries, name);
}

const char *query_library_remark(const char *name)
{
    return text_named(embedded_remarks, name);
}

bool query_library_find(struct query *query, const char *text, struct error *error)
{
    /* Any useful SQL has one of these characters, and no query's name has. */
    if (strpbrk(text, " \t\n(*")) {
        query_parse(query, NULL, text);
        return true;
    }
    const char *sql = query_library_sql(text);
    if (sql) {
        query_parse(query, text, sql);
        return true;
    }
    struct suggestion suggestion = {.typed = text};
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
        const char *lacked = query_lacked_sqlite(&query);
        fprintf(out, "%*s%s", QUESTION_COLUMN - width, "", query.question);
        if (lacked)
            fprintf(out, " (needs SQLite %s)", lacked);
        fputc('\n', out);
        query_free(&query);
    }
    fputs("\nStart with summary, outliers and functions. `pt2db query NAME --help` tells a query's other "
          "parameters,\n"
          "and its columns.\n",
          out);
}

void query_library_describe(FILE *out, const struct query *query)
{
    VEC_EACH (line, &query->comment) {
        text_print(out, *line);
        fputc('\n', out);
    }
}
