#include "report/rows_table.h"

#include "base/text.h"
#include "report/database.h"
#include "report/path_text.h"

#include <locale.h>
#include <string.h>

/* HELD_ROWS bounds the memory. WIDEST_COLUMN keeps one long C++ name from widening every line. */
enum { HELD_ROWS = 10000, WIDEST_COLUMN = 60, GAP = 2, WIDEST_LINE = 240, NARROWEST_CUT = 24 };

struct column {
    char *name;
    enum unit unit;
    size_t width;
    bool has_values, has_text, is_hidden; /* a column without text is aligned to the right */
    bool is_brief, is_in_heading;
};

struct table {
    FILE *out;
    sqlite3_stmt *statement;
    const struct query *query;
    VEC(struct column) columns;
    VEC(char *) cells; /* row after row */
    u64 rows_printed;
    locale_t utf8; /* the locale that wcwidth() needs; NULL if the system has none */
};

char *table_raw_text(sqlite3_stmt *statement, int column)
{
    bool is_blob = sqlite3_column_type(statement, column) == SQLITE_BLOB;
    const u8 *bytes =
        is_blob ? database_blob(statement, column) : (const u8 *)database_text(statement, column);
    size_t size = (size_t)sqlite3_column_bytes(statement, column);
    if (!is_blob)
        return text_escape_bytes((const char *)bytes, size);
    char *hex = mem_zalloc(size + 1, 2);
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, sizeof "ff", "%02x", bytes[i]);
    return hex;
}

/* NULL if the unit has no form of its own. */
static char *integer_text(i64 number, enum unit unit)
{
    const char *sign = number < 0 ? "-" : "";
    u64 size = number < 0 ? -(u64)number : (u64)number;
    switch (unit) {
    case UNIT_COUNT:
        return mem_printf("%s%s", sign, text_count(size).text);
    case UNIT_DURATION:
        return mem_printf("%s%s", sign, number ? text_duration(size).text : "0");
    case UNIT_INSTANT:
        return mem_printf("%s%s", sign, text_instant(size).text);
    case UNIT_ADDRESS:
        return mem_printf("0x%llx", (unsigned long long)number);
    default:
        return NULL;
    }
}

static char *cell_text(sqlite3_stmt *statement, int column, enum unit unit)
{
    int type = sqlite3_column_type(statement, column);
    if ((type == SQLITE_INTEGER || type == SQLITE_FLOAT) && (unit == UNIT_PERCENT || unit == UNIT_RATIO))
        return mem_printf(unit == UNIT_PERCENT ? "%.1f%%" : "%.2f", sqlite3_column_double(statement, column));
    char *text = type == SQLITE_INTEGER ? integer_text(sqlite3_column_int64(statement, column), unit) : NULL;
    return text ? text : table_raw_text(statement, column);
}

static size_t width_of(const char *text)
{
    return text_width(text_of(text));
}

struct table *table_begin(FILE *out, sqlite3_stmt *statement, const struct query *query)
{
    struct table *table = mem_alloc(1, sizeof *table);
    *table = (struct table){out, statement, query, .utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)};
    if (table->utf8)
        uselocale(table->utf8);
    /* A query that declares its columns drops those for time if the trace has none. Plain SQL shows all. */
    bool hides_times = query->columns.count && !database_meta(sqlite3_db_handle(statement), "has_time");
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        const char *name = sqlite3_column_name(statement, i);
        struct column column = {.name = text_escape(name), .unit = query_column_unit(query, name)};
        column.width = width_of(column.name);
        column.is_brief = query_words_have(&query->brief, name);
        column.is_in_heading = query_words_have(&query->heading, name);
        column.is_hidden = hides_times && (column.unit == UNIT_DURATION || column.unit == UNIT_INSTANT);
        column.is_hidden |= query_words_have(&query->hidden, name);
        VEC_PUSH(&table->columns, column);
    }
    return table;
}

/* `cells` is NULL for the heading. Spaces are printed only when text follows, so that no line ends in any. */
static void print_line(const struct table *table, char *const *cells)
{
    size_t position = 0, start = 0;
    VEC_EACH (column, &table->columns) {
        if (column->is_hidden || column->is_in_heading)
            continue;
        const char *text = cells ? cells[column - table->columns.items] : column->name;
        size_t width = width_of(text), at = start;
        if (!column->has_text && width < column->width)
            at += column->width - width;
        if (*text) {
            at = max_u64(at, position ? position + GAP : 0);
            fprintf(table->out, "%*s%s", (int)(at - position), "", text);
            position = at + width;
        }
        start += column->width + GAP;
    }
    fputc('\n', table->out);
}

/* For "Layout: records": a line for each value, after its column's name. */
static void print_record(const struct table *table, char *const *cells)
{
    size_t widest = 0;
    VEC_EACH (column, &table->columns)
        widest = max_u64(widest, strlen(column->name));
    if (table->rows_printed)
        fputc('\n', table->out);
    VEC_EACH (column, &table->columns) {
        const char *text = cells[column - table->columns.items];
        if (*text && !column->is_hidden)
            fprintf(table->out, "%-*s%s\n", (int)widest + GAP, column->name, text);
    }
}

/* The values that all rows share, on a line above them. */
static void print_heading(const struct table *table, char *const *cells)
{
    const char *separator = "";
    VEC_EACH (column, &table->columns) {
        const char *text = cells[column - table->columns.items];
        if (column->is_in_heading && !column->is_hidden) {
            fprintf(table->out, "%s%s %s", separator, column->name, text);
            separator = ", ";
        }
    }
    if (*separator)
        fputc('\n', table->out);
}

static struct column *column_of(const struct table *table, char *const *cell)
{
    return &table->columns.items[(size_t)(cell - table->cells.items) % table->columns.count];
}

static void make_names_brief(struct table *table)
{
    struct brief_names names = {0};
    VEC_EACH (cell, &table->cells)
        if (column_of(table, cell)->is_brief)
            path_text_add_names(&names, *cell);
    brief_names_settle(&names);
    VEC_EACH (cell, &table->cells) {
        if (column_of(table, cell)->is_brief) {
            char *full = *cell;
            *cell = path_text_make_brief(&names, full);
            free(full);
        }
    }
    brief_names_free(&names);
}

/* Of a row's line, if none of its brief cells is wider than `most`. */
static size_t line_width(const struct table *table, char *const *cells, size_t most)
{
    size_t position = 0, start = 0;
    VEC_EACH (column, &table->columns) {
        if (column->is_hidden || column->is_in_heading)
            continue;
        size_t width = width_of(cells[column - table->columns.items]);
        width = column->is_brief ? min_u64(width, most) : width;
        position = max_u64(start + (column->has_text ? width : column->width), position + GAP + width);
        start += column->width + GAP;
    }
    return position;
}

static void fit_line(const struct table *table, char **cells)
{
    size_t most = WIDEST_LINE - 2 * NARROWEST_CUT; /* which leaves room for the label in a record */
    for (size_t width; !table->query->is_in_records && most > NARROWEST_CUT &&
                       (width = line_width(table, cells, most)) > WIDEST_LINE;)
        most = max_u64(most - min_u64(most, (width - WIDEST_LINE + 1) / 2), NARROWEST_CUT);
    VEC_EACH (column, &table->columns)
        if (column->is_brief)
            path_text_cut(cells[column - table->columns.items], most);
}

static void print_held(struct table *table)
{
    make_names_brief(table);
    if (!table->rows_printed && table->cells.count) {
        VEC_EACH (cell, &table->cells) {
            struct column *column = column_of(table, cell);
            column->width = max_u64(column->width, min_u64(width_of(*cell), WIDEST_COLUMN));
        }
        print_heading(table, table->cells.items);
    }
    for (size_t first = 0; first < table->cells.count; first += table->columns.count) {
        if (table->query->brief.count)
            fit_line(table, table->cells.items + first);
        if (table->query->is_in_records) {
            print_record(table, table->cells.items + first);
        } else {
            if (!table->rows_printed)
                print_line(table, NULL);
            print_line(table, table->cells.items + first);
        }
        table->rows_printed++;
    }
    VEC_EACH (cell, &table->cells)
        free(*cell);
    table->cells.count = 0;
}

void table_add_row(struct table *table)
{
    VEC_EACH (column, &table->columns) {
        int index = (int)(column - table->columns.items), type = sqlite3_column_type(table->statement, index);
        char *text = cell_text(table->statement, index, column->unit);
        VEC_PUSH(&table->cells, text);
        if (!table->rows_printed) {
            column->has_values |= type != SQLITE_NULL;
            column->has_text |= type == SQLITE_TEXT || type == SQLITE_BLOB;
        }
    }
    if (table->cells.count >= HELD_ROWS * table->columns.count)
        print_held(table);
}

void table_end(struct table *table)
{
    /*
     * If all rows are still held, it is known which declared columns are NULL throughout. Those are left out.
     */
    if (!table->rows_printed && table->query->columns.count)
        VEC_EACH (column, &table->columns)
            column->is_hidden |= !column->has_values;
    print_held(table);
    if (table->utf8) {
        uselocale(LC_GLOBAL_LOCALE);
        freelocale(table->utf8);
    }
    VEC_EACH (column, &table->columns)
        free(column->name);
    VEC_FREE(&table->columns);
    VEC_FREE(&table->cells);
    free(table);
}
