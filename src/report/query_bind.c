#include "report/query_bind.h"

#include "base/duration.h"
#include "report/database.h"
#include "report/suggest.h"

#include <errno.h>
#include <string.h>

static const char DIGITS[] = "0123456789", SPACES[] = " \t\r\n";

const char *query_argument(const struct query_request *request, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = request->argument_count; i--;)
        if (strncmp(request->arguments[i], name, size) == 0 && request->arguments[i][size] == '=')
            return request->arguments[i] + size + 1;
    return NULL;
}

static char *name_of(const char *argument)
{
    return mem_printf("%.*s", (int)strcspn(argument, "="), argument);
}

static bool check_declared(const struct query *query, const char *name, struct error *error)
{
    if (query_field(&query->parameters, name))
        return true;
    struct suggestion suggestion = {.typed = name};
    VEC_EACH (parameter, &query->parameters)
        suggestion_consider(&suggestion, parameter->name);
    char *hint = mem_printf("`pt2db query %s --help` lists them", query->name);
    suggestion_refuse(&suggestion, "parameter", hint, error);
    free(hint);
    return false;
}

static bool check_argument(const struct query *query, const char *argument, struct error *error)
{
    if (!strchr(argument, '='))
        return error_set(error, "expected NAME=VALUE, such as %s=%.200s",
                         query->parameters.count ? query->parameters.items[0].name : "name", argument);
    char *name = name_of(argument);
    bool is_fine = !query->name || check_declared(query, name, error);
    free(name);
    return is_fine;
}

bool query_check_arguments(const struct query_request *request, struct error *error)
{
    for (size_t i = 0; i < request->argument_count; i++)
        if (!check_argument(request->query, request->arguments[i], error))
            return false;
    VEC_EACH (parameter, &request->query->parameters)
        if (parameter->is_required && !query_argument(request, parameter->name))
            return error_set(error, "this query needs %s=...", parameter->name);
    return true;
}

/* ---- Values ---- */

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, SPACES);
}

bool query_read_integer(const char *text, i64 *number)
{
    text = skip_spaces(text);
    const char *digits = text + (*text == '-');
    char *end;
    errno = 0;
    int base = strncmp(digits, "0x", 2) == 0 ? 16 : 10;
    *number = *text == '-' ? strtoll(text, &end, base) : (i64)strtoull(text, &end, base);
    return strspn(digits, DIGITS) && !*skip_spaces(end) && !errno;
}

static bool read_real(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return strpbrk(text, DIGITS) && !*skip_spaces(end);
}

static bool read_date(const char *text, u64 *date_ns, struct error *error)
{
    return date_take(&text, date_ns, error) &&
           (!*skip_spaces(text) || error_set(error, "expected a zone after the time, such as Z or +01:00"));
}

bool query_is_date(const struct query_field *parameter, const char *text)
{
    return parameter->unit == UNIT_INSTANT && date_is_next(skip_spaces(text));
}

bool query_read_time(sqlite3 *database, const struct query_field *parameter, const char *text, i64 *ns,
                     struct error *error)
{
    if (!query_is_date(parameter, text))
        return duration_read(text, ns) ||
               error_set(
                   error, "%s=%.200s: expected a time, such as 1500 (ns), 20us or 12.345678 (seconds)%s",
                   parameter->name, text,
                   parameter->unit == UNIT_INSTANT ? ", or a date such as 2025-03-01T12:00:00.25Z" : "");
    struct error cause;
    u64 date_ns;
    if (!read_date(skip_spaces(text), &date_ns, &cause))
        return error_set(error, "%s=%.200s: %s", parameter->name, text, cause.message);
    *ns = (i64)date_to_perf_time(database_date_offset(database), date_ns);
    return true;
}

static bool is_choice(const char *choices, const char *text)
{
    for (size_t size; *choices; choices += size + (choices[size] != '\0')) {
        size = strcspn(choices, "|");
        if (strlen(text) == size && strncmp(choices, text, size) == 0)
            return true;
    }
    return false;
}

static void bind_undeclared(sqlite3_stmt *statement, int index, const char *text)
{
    i64 integer;
    double real;
    bool is_bare = !strpbrk(text, SPACES);
    if (is_bare && query_read_integer(text, &integer))
        sqlite3_bind_int64(statement, index, integer);
    else if (is_bare && strchr(text, '.') && read_real(text, &real))
        sqlite3_bind_double(statement, index, real);
    else
        sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);
}

static bool bind_declared(sqlite3_stmt *statement, int index, const struct query_field *parameter,
                          const char *text, struct error *error)
{
    i64 number = 0;
    double real;
    switch (parameter->unit) {
    case UNIT_CHOICE:
    case UNIT_TEXT:
    case UNIT_FUNCTION:
    case UNIT_DATABASE:
        if (parameter->unit == UNIT_CHOICE && !is_choice(parameter->unit_name, text))
            return error_set(error, "%s=%.200s: expected %s", parameter->name, text, parameter->unit_name);
        sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);
        return true;
    case UNIT_PERCENT:
    case UNIT_RATIO:
        if (!read_real(text, &real))
            return error_set(error, "%s=%.200s: expected a number", parameter->name, text);
        sqlite3_bind_double(statement, index, real);
        return true;
    case UNIT_DURATION:
    case UNIT_INSTANT:
        if (!query_read_time(sqlite3_db_handle(statement), parameter, text, &number, error))
            return false;
        break;
    default:
        if (!query_read_integer(text, &number))
            return error_set(error, "%s=%.200s: expected a whole number", parameter->name, text);
    }
    sqlite3_bind_int64(statement, index, number);
    return true;
}

/* Without its :, @, $ or ?. */
static const char *parameter_name(sqlite3_stmt *statement, int index)
{
    const char *name = sqlite3_bind_parameter_name(statement, index);
    return name ? name + 1 : "?";
}

static bool check_used(sqlite3_stmt *statement, const char *name, struct error *error)
{
    int count = sqlite3_bind_parameter_count(statement);
    for (int index = 1; index <= count; index++)
        if (strcmp(parameter_name(statement, index), name) == 0)
            return true;
    struct suggestion suggestion = {.typed = name};
    for (int index = 1; index <= count; index++)
        suggestion_consider(&suggestion, parameter_name(statement, index));
    return suggestion_refuse(&suggestion, "parameter", "write it in the SQL after a colon", error);
}

bool query_bind(sqlite3_stmt *statement, const struct query_request *request, struct error *error)
{
    const query_field_list *declared = &request->query->parameters;
    for (size_t i = 0; i < request->argument_count; i++) {
        char *name = name_of(request->arguments[i]);
        bool is_known = query_field(declared, name) || check_used(statement, name, error);
        free(name);
        if (!is_known)
            return false;
    }
    return query_bind_used(statement, request, error);
}

bool query_bind_used(sqlite3_stmt *statement, const struct query_request *request, struct error *error)
{
    const query_field_list *declared = &request->query->parameters;
    for (int index = 1; index <= sqlite3_bind_parameter_count(statement); index++) {
        const char *name = parameter_name(statement, index), *text = query_argument(request, name);
        const struct query_field *parameter = query_field(declared, name);
        if (text && !parameter)
            bind_undeclared(statement, index, text);
        else if (text && !bind_declared(statement, index, parameter, text, error))
            return false;
    }
    return true;
}
