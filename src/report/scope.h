/* The part of a database that an export shows, and running SQL over that part. */
#pragma once

#include "base/time_window.h"
#include "report/database.h"

/* Zero is everything. */
struct scope_choice {
    u64 call_id;
    const struct time_window *window;
    const i32 *tids;
    size_t tid_count;
};

struct scope {
    sqlite3 *database; /* borrowed */
    const char *path;  /* borrowed; for messages */
    bool has_time;
    bool is_clipped; /* by a window of time, which may cut through frames */
    i64 call_id;     /* 0 unless it is one call */
    i64 last_call_id, thread_id;
    i64 from_ns, to_ns;
    i64 first_sample_id, last_sample_id;
    char *tids; /* as ",12,13,", or NULL for all */
};

/* The scope must be closed even if this fails. */
bool scope_open(struct scope *scope, sqlite3 *database, const char *path, const struct scope_choice *choice,
                struct error *error);
void scope_close(struct scope *scope);

/* Pieces of SQL for scope_each_row(), which binds their parameters. Plus signs keep the planner to ids. */
#define SCOPE_THREADS \
    "(SELECT id FROM threads WHERE :thread IN (0, id) AND coalesce(instr(:tids, ',' || tid || ','), 1))"
#define SCOPE_HAS_CALL                                                                     \
    "calls.id BETWEEN max(:call, 1) AND :last_call AND +calls.thread_id IN " SCOPE_THREADS \
    " AND call_time <= :to AND return_time >= :from"

bool scope_each_row(const struct scope *scope, const char *sql,
                    void (*take)(void *context, sqlite3_stmt *row), void *context, struct error *error);

/* Says that the scope holds no calls, and why if it can. Returns false. */
bool scope_refuse_empty(const struct scope *scope, struct error *error);

/* Never NULL. Lives until the next row. */
const char *row_text(sqlite3_stmt *row, int column);
/* Damage can make an amount negative; that counts as 0. */
u64 row_amount(sqlite3_stmt *row, int column);
