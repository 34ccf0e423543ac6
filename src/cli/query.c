#include "cli/query.h"

#include "cli/help.h"
#include "cli/status.h"
#include "cli/time_choice.h"
#include "report/catalog.h"
#include "report/database.h"
#include "report/query_bind.h"
#include "report/query_library.h"
#include "report/query_run.h"

#include <string.h>

/* The words are the database, the query and its arguments. */
struct command_line {
    VEC(char *) words;
    enum rows_format format;
    bool wants_help;
};

static bool set_format(struct command_line *line, const char *name, struct error *error)
{
    static const char *const names[] = {[ROWS_TABLE] = "table", [ROWS_CSV] = "csv", [ROWS_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names) && name; i++) {
        if (strcmp(name, names[i]) == 0) {
            line->format = (enum rows_format)i;
            return true;
        }
    }
    return error_set(error, "--format takes table, csv or json");
}

/* Not getopt(), which would take SQL that opens with a -- comment for an option. Such SQL has a newline. */
static bool parse(struct command_line *line, int argc, char **argv, struct error *error)
{
    static const char format_is[] = "--format=";
    bool takes_options = true, is_fine = true;
    for (int i = 1; i < argc && is_fine; i++) {
        char *word = argv[i];
        if (!takes_options || word[0] != '-' || strchr(word, '\n'))
            VEC_PUSH(&line->words, word);
        else if (strcmp(word, "--") == 0)
            takes_options = false;
        else if (strcmp(word, "-h") == 0 || strcmp(word, "--help") == 0)
            line->wants_help = true;
        else if (strcmp(word, "--format") == 0)
            is_fine = set_format(line, argv[++i], error);
        else if (strncmp(word, format_is, strlen(format_is)) == 0)
            is_fine = set_format(line, word + strlen(format_is), error);
        else
            is_fine = error_set(error, "query does not take %s", word);
    }
    return is_fine;
}

/*
 * With --help the database may be left out, so a single word is either a query's name or a path. If it is no
 * query, or has no question to describe, the general help is printed.
 */
static int print_help(const struct command_line *line)
{
    if (line->format == ROWS_JSON && !line->words.count) {
        catalog_print(stdout);
        return STATUS_DONE;
    }
    struct query query = {0};
    struct error error;
    bool has_database = line->words.count > 1;
    if (line->words.count && !query_library_find(&query, line->words.items[has_database], &error) &&
        has_database) {
        status_say("%s", error.message);
        return STATUS_USAGE;
    }
    if (query.question) {
        query_library_describe(stdout, &query);
    } else {
        help_print_query(stdout);
        query_library_list(stdout);
    }
    query_free(&query);
    return STATUS_DONE;
}

/* Warns of dates that are rough, and of a moment outside the trace. Returns whether there is such a moment.
 */
static bool remark_on_moments(sqlite3 *database, const char *path, const struct query_request *request)
{
    VEC_EACH (parameter, &request->query->parameters) {
        const char *text = query_argument(request, parameter->name);
        struct error error;
        i64 ns;
        if (!text || parameter->unit != UNIT_INSTANT ||
            !query_read_time(database, parameter, text, &ns, &error))
            continue;
        if (query_is_date(parameter, text))
            time_choice_warn_if_rough(database_date_offset(database), path);
        struct time_window covered = database_time_covered(database);
        if ((u64)ns < covered.from || (u64)ns > covered.to) {
            char *range = database_describe_time(database);
            status_say("%s=%s is outside the trace, which covers %s", parameter->name, text, range);
            free(range);
            return true;
        }
    }
    return false;
}

/* On standard error, where it is not in the way of a program that reads the rows, and after those. */
static void say_remark(const char *remark)
{
    fflush(stdout);
    status_say("%s", remark);
}

static int answer(sqlite3 *database, const struct command_line *line)
{
    struct query query;
    struct error error;
    enum query_outcome outcome = QUERY_MISUSED;
    if (query_library_find(&query, line->words.items[1], &error)) {
        struct query_request request = {&query,       line->words.items + 2, line->words.count - 2,
                                        line->format, line->words.items[0],  say_remark};
        outcome = query_run(stdout, database, &request, &error);
        bool has_run = outcome == QUERY_ANSWERED || outcome == QUERY_EMPTY;
        bool is_outside = has_run && remark_on_moments(database, line->words.items[0], &request);
        if (outcome == QUERY_EMPTY && !is_outside && (query.if_empty || line->format == ROWS_TABLE))
            status_say("%s", query.if_empty ? query.if_empty : "no rows");
        if (has_run && !query_remark(database, &request, &error))
            outcome = QUERY_FAILED;
        query_free(&query);
    }
    if (outcome == QUERY_ANSWERED || outcome == QUERY_EMPTY)
        return STATUS_DONE;
    status_say("%s", error.message);
    return outcome == QUERY_MISUSED ? STATUS_USAGE : STATUS_FAILED;
}

static int run(const struct command_line *line)
{
    if (!line->words.count)
        return status_usage("expected a database");
    struct error error;
    sqlite3 *database = database_open(line->words.items[0], &error);
    if (!database)
        return status_failed(error.message);
    int status = STATUS_DONE;
    if (line->words.count == 1)
        query_library_list(stdout);
    else
        status = answer(database, line);
    database_close(database);
    return status;
}

int query_command(int argc, char **argv)
{
    struct command_line line = {0};
    struct error error;
    int status = !parse(&line, argc, argv, &error) ? status_usage(error.message)
                 : line.wants_help                 ? print_help(&line)
                                                   : run(&line);
    VEC_FREE(&line.words);
    return status;
}
