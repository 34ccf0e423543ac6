/*
 * A query's SQL, and what its opening comment declares: its question, parameters, columns and what it needs
 * of the database. So a new query is one file in queries/ and no C. docs/queries.md gives the form of that
 * comment.
 */
#pragma once

#include "base/vec.h"

/* What a value means, which decides how an argument is read and checked, and how a table shows a column. */
enum unit {
    UNIT_PLAIN, /* id, and whatever is not declared */
    UNIT_TEXT,
    UNIT_COUNT,
    UNIT_DURATION,
    UNIT_INSTANT,
    UNIT_PERCENT,
    UNIT_RATIO,
    UNIT_ADDRESS,
    UNIT_FUNCTION, /* the name of a function, which must exist */
    UNIT_CALL,     /* the id of a call, which must exist */
    UNIT_DATABASE, /* a path, which is attached under the parameter's name */
    UNIT_CHOICE,   /* one of some words */
};

/* A parameter or a column. */
struct query_field {
    const char *name;
    const char *unit_name; /* as declared; for a choice, its words with | between them */
    enum unit unit;
    bool is_required;
};

typedef VEC(struct query_field) query_field_list;

typedef VEC(const char *) query_words;

bool query_words_have(const query_words *words, const char *word);

struct query {
    const char *name; /* NULL for the user's own SQL */
    const char *sql;
    const char *question;
    const char *if_empty; /* what to say if there are no rows, or NULL */
    const char *sqlite;   /* the oldest that it asks for, such as "3.39"; or NULL */
    query_words comment;  /* the lines of the opening comment, without their dashes */
    query_words needs;    /* names from NEEDS in query_run.c */
    query_words remarks;  /* names of files in queries/remarks/ */
    query_words refusals; /* likewise, but any row of theirs is a reason not to answer */
    query_words brief;    /* the columns that name functions or call paths */
    query_words heading;  /* the columns that are the same in every row, which a table shows once */
    query_words hidden;   /* the columns that are for programs, which a table leaves out */
    bool is_in_records;   /* a table shows each value on a line of its own */
    query_field_list parameters, columns;
    struct arena arena;
};

/* `name` and `sql` are borrowed. SQL without such a comment declares nothing. */
void query_parse(struct query *query, const char *name, const char *sql);
void query_free(struct query *query);

/* If it is a built-in query that the SQLite in use is too old for, the version that it needs; else NULL. */
const char *query_lacked_sqlite(const struct query *query);

/* NULL if there is none of that name. */
const struct query_field *query_field(const query_field_list *fields, const char *name);
/* A column's unit as declared, or else that of the schema's column of this name, for the user's own SQL. */
enum unit query_column_unit(const struct query *query, const char *name);
