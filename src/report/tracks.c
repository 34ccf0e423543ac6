#include "report/tracks.h"

#include <inttypes.h>

/* For tracks without a pid or tid of their own; above any of Linux. */
enum { FIRST_SPARE_ID = 1 << 22 };

const char TRACK_MARKERS[] =
    "SELECT thread_id, CASE WHEN :has_time THEN time ELSE samples.id END, 'ptwrite ' || payload, "
    "       printf('0x%x', payload) "
    "FROM ptwrite CROSS JOIN samples ON samples.id = ptwrite.id "
    "WHERE ptwrite.id BETWEEN :first_sample AND :last_sample AND +time BETWEEN :from AND :to "
    "ORDER BY ptwrite.id";

const char TRACK_HOLES[] =
    "SELECT thread_id, CASE WHEN :has_time THEN time ELSE sample_id END, 'hole: ' || kind, message "
    "FROM errors WHERE id > 0 AND time BETWEEN :from AND :to "
    "  AND (:has_time AND thread_id = 0 OR sample_id BETWEEN :first_sample AND :last_sample) ORDER BY id";

/* The fourth column says whether a thread is the first with its tid. */
static const char THREADS[] =
    "SELECT t.id, t.pid, t.tid, row_number() OVER (PARTITION BY t.tid ORDER BY t.id) = 1, own.name, "
    "       coalesce(process.name, own.name) "
    "FROM threads AS t "
    "JOIN thread_names AS own ON own.thread_id = t.id "
    "LEFT JOIN thread_names AS process ON process.thread_id = nullif(t.process_id, 0) "
    "WHERE t.id = 0 OR t.id IN " SCOPE_THREADS " ORDER BY t.id";

/*
 * Viewers tell tracks apart by tid. But idle threads share one, a guest has its own, and Linux reuses them.
 * So only the first thread with a tid keeps it, and the others get spare ids.
 */
static void take_thread(void *context, sqlite3_stmt *row)
{
    struct tracks *tracks = context;
    struct track *track = arena_alloc(&tracks->arena, sizeof *track);
    i64 pid = sqlite3_column_int64(row, 1), tid = sqlite3_column_int64(row, 2);
    bool keeps_tid = tid > 0 && sqlite3_column_int(row, 3);
    track->thread_id = sqlite3_column_int64(row, 0);
    track->pid = pid > 0 ? pid : FIRST_SPARE_ID + (pid < 0);
    track->tid = keeps_tid ? tid : FIRST_SPARE_ID + 2 + (i64)(u32)track->thread_id;
    track->name = keeps_tid
                      ? arena_strdup(&tracks->arena, database_text(row, 4))
                      : arena_printf(&tracks->arena, "%s (tid %" PRId64 ")", database_text(row, 4), tid);
    track->process_name = arena_strdup(&tracks->arena, database_text(row, 5));
    hash_add(&tracks->by_thread, hash_bytes(&track->thread_id, sizeof track->thread_id), track);
    track->true_tid = tid;
    track->index = tracks->list.count;
    VEC_PUSH(&tracks->list, track);
}

bool tracks_read(struct tracks *tracks, const struct scope *scope, struct error *error)
{
    return scope_each_row(scope, THREADS, take_thread, tracks, error);
}

const struct track *tracks_find(const struct tracks *tracks, i64 thread_id)
{
    return hash_find_prefixed(&tracks->by_thread, hash_bytes(&thread_id, sizeof thread_id), &thread_id,
                              sizeof thread_id);
}

void tracks_free(struct tracks *tracks)
{
    VEC_FREE(&tracks->list);
    hash_free(&tracks->by_thread);
    arena_free(&tracks->arena);
}
