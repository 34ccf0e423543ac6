#include "report/shadows.h"

#include "base/embedded.h"
#include "base/vec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static size_t name_size(const char *sql)
{
    size_t size = 0;
    while (is_in_name(sql[size]))
        size++;
    return size;
}

/* Of the comment, string, name or single character that the SQL begins with. */
static size_t token_size(const char *sql)
{
    if (strncmp(sql, "--", 2) == 0)
        return strcspn(sql, "\n");
    const char *close = *sql == '\'' ? strchr(sql + 1, '\'') : NULL;
    return close ? (size_t)(close + 1 - sql) : max_u64(name_size(sql), 1);
}

/* What is to stand for SCHEMA.RELATION, to free(); or NULL to leave it. */
typedef char *renamer(void *context, const char *schema, const char *relation);

static char *rename_relations(const char *sql, renamer *new_name, void *context)
{
    VEC(char) result = {0};
    for (size_t size; *sql; sql += size) {
        size = token_size(sql);
        char *renamed = NULL;
        if (is_in_name(*sql) && sql[size] == '.') {
            char *schema = mem_printf("%.*s", (int)size, sql);
            char *relation = mem_printf("%.*s", (int)name_size(sql + size + 1), sql + size + 1);
            renamed = new_name(context, schema, relation);
            size += 1 + strlen(relation);
            free(schema);
            free(relation);
        }
        for (size_t i = 0; renamed ? renamed[i] != '\0' : i < size; i++)
            VEC_PUSH(&result, renamed ? renamed[i] : sql[i]);
        free(renamed);
    }
    VEC_PUSH(&result, '\0');
    return result.items;
}

/* All views are in the one schema `temp`, so those of an attached database have its name in theirs. */
static char *view_name(const char *schema, const char *relation)
{
    return strcmp(schema, "main") == 0 ? mem_printf("temp.%s", relation)
                                       : mem_printf("temp.\"%s.%s\"", schema, relation);
}

static char *move_to_schema(void *wanted, const char *schema, const char *relation)
{
    if (strcmp(schema, "temp") == 0)
        return view_name(wanted, relation);
    return strcmp(schema, "main") == 0 ? mem_printf("\"%s\".%s", (const char *)wanted, relation) : NULL;
}

bool shadows_create(sqlite3 *database, const char *schema, i64 format)
{
    char name[sizeof "format--9223372036854775808"];
    snprintf(name, sizeof name, "format-%" PRId64, format);
    const struct embedded_file *file = embedded_shadows;
    while (file->name && strcmp(file->name, name) != 0)
        file++;
    if (!file->name)
        return true;
    char *sql = rename_relations(file->text, move_to_schema, (void *)schema);
    bool is_created = sqlite3_exec(database, sql, NULL, NULL, NULL) == SQLITE_OK;
    free(sql);
    return is_created;
}

static char *view_if_any(void *database, const char *schema, const char *relation)
{
    char *view = view_name(schema, relation), *test = mem_printf("SELECT 1 FROM %s", view);
    sqlite3_stmt *statement;
    int status = sqlite3_prepare_v2(database, test, -1, &statement, NULL);
    if (status == SQLITE_NOMEM)
        mem_exhausted();
    sqlite3_finalize(statement);
    free(test);
    if (status == SQLITE_OK)
        return view;
    free(view);
    return NULL;
}

char *shadows_redirect(sqlite3 *database, const char *sql)
{
    return rename_relations(sql, view_if_any, database);
}
