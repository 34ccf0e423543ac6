/*
 * A scope is what an export shows of a database: all of it, or only one call or span, a window of time or
 * some threads. SQL that is run through a scope has its bounds as named parameters, so each exporter selects
 * in the same way.
 */
#pragma once

#include "base/time_window.h"
#include "report/spans.h"

/* What the user chose. Zero is everything. */
struct scope_choice {
    struct span span;
    bool is_around; /* it is the span's time that is chosen, in all threads */
    const struct time_window *window;
    const i32 *tids;
    size_t tid_count;
};

/* A range of ids in `calls`. */
struct scope_subtree {
    i64 first_id, last_id;
};

struct scope {
    sqlite3 *database; /* borrowed */
    const char *path;  /* borrowed; for messages */
    bool has_time;
    bool is_clipped;  /* by a window of time, so a frame may lie only partly within it */
    i64 call_id;      /* 0 unless it is one call; else its first row */
    struct span span; /* zero unless it is one that has an `until_id` */
    /* By id: one for each row of that call, or else some that hold all of the scope's frames. */
    VEC(struct scope_subtree) subtrees;
    i64 from_ns, to_ns;
    i64 first_sample_id, last_sample_id;
    char *thread_ids, *tids; /* as ",12,13,", or NULL for all */
};

/* The scope must be closed even if this fails. */
bool scope_open(struct scope *scope, sqlite3 *database, const char *path, const struct scope_choice *choice,
                struct error *error);
void scope_close(struct scope *scope);

/*
 * Fragments of SQL: the ids of the scope's threads, and for scope_each_call() whether a row of `calls` is in
 * the scope. A + before a column keeps SQLite from using an index on it in place of the range of ids.
 */
#define SCOPE_THREADS                                                               \
    "(SELECT id FROM threads WHERE coalesce(instr(:threads, ',' || id || ','), 1) " \
    "AND coalesce(instr(:tids, ',' || tid || ','), 1))"
#define SCOPE_HAS_CALL                                                                 \
    "calls.id BETWEEN :first_row AND :last_row AND +calls.thread_id IN " SCOPE_THREADS \
    " AND +call_time <= :to AND return_time >= :from"

/*
 * Calls `take` for each row. The SQL may use :has_time, :call, :threads, :from, :to,
 * :first_sample, :last_sample and :tids.
 */
bool scope_each_row(const struct scope *scope, const char *sql,
                    void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error);

/* The same, but it runs the SQL once for each subtree, whose ids are :first_row and :last_row. */
bool scope_each_call(const struct scope *scope, const char *sql,
                     void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error);

/* Sets the error to say that the scope holds no calls, and why if it can. Returns false. */
bool scope_refuse_empty(const struct scope *scope, struct error *error);

/* A column that cannot be negative. If it is, in a damaged database, it counts as 0. */
u64 row_amount(sqlite3_stmt *row, int column);
