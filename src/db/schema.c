#include "db/schema.h"

#include "base/embedded.h"
#include "base/error.h"
#include "base/vec.h"
#include "calls/frame.h"

#include <string.h>

typedef VEC(char) sql_text;

static void append(sql_text *sql, const char *text, size_t length)
{
    VEC_RESERVE(sql, length);
    memcpy(sql->items + sql->count, text, length);
    sql->count += length;
}

PRINTF_LIKE(2, 3) static void append_printf(sql_text *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    append(sql, text, strlen(text));
    free(text);
}

static void append_number(sql_text *sql, const char *name)
{
    for (int kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        if (strcmp(frame_kind_name(kind), name) == 0) {
            append_printf(sql, "%d", kind);
            return;
        }
    }
    fatal("the schema names an unknown kind of frame: %s", name);
}

/* People read it in `.schema`, so its lines are kept short and aligned. */
static void append_case(sql_text *sql, const char *column)
{
    enum { WHENS_IN_LINE = 4 };
    const int last = FRAME_KIND_COUNT - 1;
    append_printf(sql, "CASE %s", column);
    int indent = (int)(sql->items + sql->count - (char *)memrchr(sql->items, '\n', sql->count) - 1);
    for (int kind = 0; kind < last; kind++) {
        if (kind && kind % WHENS_IN_LINE == 0)
            append_printf(sql, "\n%*s", indent, "");
        append_printf(sql, " WHEN %d THEN '%s'", kind, frame_kind_name(kind));
    }
    append_printf(sql, " ELSE '%s' END", frame_kind_name(last));
}

static void append_file(sql_text *sql, const char *text)
{
    static const char number[] = "FRAME_KIND(";
    for (const char *name; (name = strstr(text, "FRAME_KIND"));) {
        const char *open = strchr(name, '('), *close = strchr(open, ')');
        char *argument = mem_printf("%.*s", (int)(close - open - 1), open + 1);
        append(sql, text, (size_t)(name - text));
        if (strncmp(name, number, strlen(number)) == 0)
            append_number(sql, argument);
        else
            append_case(sql, argument);
        free(argument);
        text = close + 1;
    }
    append(sql, text, strlen(text));
}

char *schema_text(void)
{
    sql_text sql = {0};
    for (const struct embedded_file *file = embedded_schema; file->name; file++)
        append_file(&sql, file->text);
    VEC_PUSH(&sql, '\0');
    return sql.items;
}
