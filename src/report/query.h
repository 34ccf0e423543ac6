/* A query's SQL, and what its opening comment declares. docs/queries.md gives the form of that comment. */
#pragma once

#include "base/vec.h"

enum unit {
    UNIT_PLAIN, /* id, and whatever is not declared */
    UNIT_TEXT,
    UNIT_COUNT,
    UNIT_DURATION,
    UNIT_INSTANT,
    UNIT_PERCENT,
    UNIT_RATIO,
    UNIT_ADDRESS,
    UNIT_FUNCTION,
    UNIT_CALL,
    UNIT_DATABASE,
    UNIT_CHOICE,
};

/* A parameter or a column. */
struct query_field {
    const char *name;
    const char *unit_name; /* for a choice, its words between bars */
    enum unit unit;
    bool is_required;
};

typedef VEC(struct query_field) query_field_list;

struct query {
    const char *name; /* NULL for the user's own SQL */
    const char *sql;
    const char *question;
    const char *if_empty; /* or NULL */
    VEC(const char *) needs;
    bool is_in_records;
    query_field_list parameters, columns;
    struct arena arena;
};

/* `name` and `sql` are borrowed. SQL without such a comment declares nothing. */
void query_parse(struct query *query, const char *name, const char *sql);
void query_free(struct query *query);

/* NULL if there is none of that name. */
const struct query_field *query_field(const query_field_list *fields, const char *name);
/* As declared, or else as the schema has it for a column of that name. */
enum unit query_column_unit(const struct query *query, const char *name);
