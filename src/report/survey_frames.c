#include "report/survey_frames.h"

#include "calls/frame.h"

#include <string.h>

#define FUNCTION_COLUMNS "s.id, s.raw_name, s.sym_start, s.sym_end, p.ip, d.id, d.long_name, d.build_id"
#define FUNCTION_TABLES                                                                                  \
    "CROSS JOIN call_paths AS p ON p.id = c.call_path_id CROSS JOIN symbols AS s ON s.id = p.symbol_id " \
    "CROSS JOIN dsos AS d ON d.id = s.dso_id "

enum { FUNCTION_COLUMN_COUNT = 8 };

static const char THREADS[] =
    "SELECT thread_id, min(id), max(last_descendant_id), min(call_time), max(return_time) "
    "FROM calls WHERE parent_id = 0 AND id > 0 GROUP BY thread_id";

/*
 * For a thread whose ids go from ?1 to ?2, and a window from ?3 to ?4. Ids rise with call_time, so halving
 * finds the last frame to begin before the window, and the last to begin by its end.
 */
static const char FRAMES[] =
    "WITH RECURSIVE search (time, low, high) AS ("
    "    VALUES (?3 - 1, ?1, ?2), (?4, ?1, ?2) "
    "    UNION ALL "
    "    SELECT time, iif(c.call_time <= time, c.id, low), iif(c.call_time <= time, high, c.id - 1) "
    "    FROM search CROSS JOIN calls AS c ON c.id = (low + high + 1) / 2 WHERE low < high), "
    "bounds AS (SELECT min(low) AS first, max(low) AS last FROM search WHERE low = high), "
    "wanted (id) AS ("
    "    SELECT c.id FROM bounds CROSS JOIN calls AS c ON c.id BETWEEN first AND last "
    "    UNION "
    "    SELECT c.parent_id FROM wanted CROSS JOIN calls AS c ON c.id = wanted.id WHERE c.parent_id > 0) "
    "SELECT " FUNCTION_COLUMNS
    ", m.pid, t.tid, c.id, c.parent_id, p.id, c.call_time, c.return_time, c.flags, c.kind "
    "FROM wanted CROSS JOIN calls AS c ON c.id = wanted.id " FUNCTION_TABLES
    "CROSS JOIN threads AS t ON t.id = c.thread_id CROSS JOIN machines AS m ON m.id = t.machine_id";

static u64 number_at(sqlite3_stmt *row, int column)
{
    return (u64)sqlite3_column_int64(row, column);
}

static struct known_function function_of(sqlite3_stmt *row, struct arena *arena)
{
    return (struct known_function){
        .raw_name = number_at(row, 0) ? arena_strdup(arena, database_text(row, 1)) : NULL,
        .start = number_at(row, 2),
        .end = number_at(row, 3),
        .ip = number_at(row, 4),
        .image_name = number_at(row, 5) ? arena_strdup(arena, database_text(row, 6)) : NULL,
        .build_id = arena_strdup(arena, database_text(row, 7))};
}

static void take_function(void *context, sqlite3_stmt *row)
{
    struct zoom *zoom = context;
    VEC_LAST(&zoom->calls)->function = function_of(row, &zoom->arena);
}

bool survey_read_function(sqlite3 *database, i64 call_id, struct zoom *zoom, size_t first,
                          struct error *error)
{
    bool is_read =
        first >= zoom->calls.count ||
        database_each_row(database,
                          "SELECT " FUNCTION_COLUMNS " FROM calls AS c " FUNCTION_TABLES "WHERE c.id = ?1",
                          &call_id, 1, take_function, zoom, error);
    for (size_t i = first; i < zoom->calls.count; i++)
        zoom->calls.items[i].function = VEC_LAST(&zoom->calls)->function;
    return is_read;
}

static u8 kind_named(const char *name)
{
    u8 kind = FRAME_KIND_COUNT - 1;
    while (kind != FRAME_CALL && strcmp(name, frame_kind_name(kind)) != 0)
        kind--;
    return kind;
}

static void take_frame(void *context, sqlite3_stmt *row)
{
    enum { AT = FUNCTION_COLUMN_COUNT };
    struct zoom *zoom = context;
    struct known_frame frame = {.function = function_of(row, &zoom->arena),
                                .thread = {(i32)number_at(row, AT), (i32)number_at(row, AT + 1)},
                                .id = number_at(row, AT + 2),
                                .parent_id = number_at(row, AT + 3),
                                .call_path_id = number_at(row, AT + 4),
                                .call_ns = number_at(row, AT + 5),
                                .return_ns = number_at(row, AT + 6),
                                .flags = number_at(row, AT + 7) & (FRAME_NO_CALL | FRAME_NO_RETURN),
                                .kind = kind_named(database_text(row, AT + 8))};
    VEC_PUSH(&zoom->frames, frame);
}

struct search {
    i64 values[4]; /* for FRAMES */
};

struct wishing {
    const struct frame_wish *wishes;
    size_t count;
    VEC(struct search) searches;
};

static void take_thread(void *context, sqlite3_stmt *row)
{
    struct wishing *wishing = context;
    for (const struct frame_wish *wish = wishing->wishes; wish < wishing->wishes + wishing->count; wish++)
        if ((!wish->thread_id || wish->thread_id == sqlite3_column_int64(row, 0)) &&
            wish->window.to >= number_at(row, 3) && wish->window.from <= number_at(row, 4))
            VEC_PUSH(&wishing->searches,
                     (struct search){{sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2),
                                      (i64)wish->window.from, (i64)min_u64(wish->window.to, INT64_MAX)}});
}

static int compare_frames(const void *a, const void *b)
{
    return compare_u64(((const struct known_frame *)a)->id, ((const struct known_frame *)b)->id);
}

bool survey_read_frames(sqlite3 *database, const struct frame_wish *wishes, size_t count, struct zoom *zoom,
                        struct error *error)
{
    struct wishing wishing = {.wishes = wishes, .count = count};
    bool is_read = database_each_row(database, THREADS, NULL, 0, take_thread, &wishing, error);
    VEC_EACH (search, &wishing.searches)
        is_read = is_read && database_each_row(database, FRAMES, search->values, COUNT_OF(search->values),
                                               take_frame, zoom, error);
    VEC_FREE(&wishing.searches);
    VEC_SORT(&zoom->frames, compare_frames);
    size_t kept = 0;
    VEC_EACH (frame, &zoom->frames)
        if (!kept || frame->id != zoom->frames.items[kept - 1].id)
            zoom->frames.items[kept++] = *frame;
    zoom->frames.count = kept;
    return is_read;
}
