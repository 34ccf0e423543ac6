#include "report/survey.h"

#include "report/survey_frames.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* An inlined function's times lie between timestamps, so it needs those on both sides. */
    MARGIN_NS = 2000,
    /* Of all typical calls together. `why-slow` takes as many as have 100,000 frames, which is fewer. */
    MOST_TYPICAL_BRANCHES = 2000000,
};

/* ---- The conversion ---- */

static void take_origin(void *context, sqlite3_stmt *row)
{
    struct survey_origin *origin = context;
    const char *key = database_text(row, 0);
    if (strcmp(key, "input_digest") == 0) {
        origin->digest = (u64)sqlite3_column_int64(row, 1);
    } else if (strcmp(key, "input_path") == 0) {
        free(origin->input);
        origin->input = mem_strdup(database_text(row, 1));
    } else {
        VEC_PUSH(&origin->options, mem_strdup(database_text(row, 1)));
    }
}

bool survey_read_origin(sqlite3 *database, const char *path, struct survey_origin *origin,
                        struct error *error)
{
    i64 is_survey;
    if (!database_ask(database, "SELECT 1 FROM survey", NULL, &is_survey))
        return database_failed(database, error);
    if (!is_survey)
        return error_set(error, "%s: is no survey; make one with --survey, or convert a part with --time",
                         path);
    return database_each_row(
        database,
        "SELECT key, value FROM meta "
        "WHERE key IN ('input_digest', 'input_path') OR key GLOB 'option_*' ORDER BY rowid",
        NULL, 0, take_origin, origin, error);
}

void survey_origin_free(struct survey_origin *origin)
{
    free(origin->input);
    VEC_EACH (option, &origin->options)
        free(*option);
    VEC_FREE(&origin->options);
}

static void take_extent(void *context, sqlite3_stmt *row)
{
    VEC_PUSH(&((struct zoom *)context)->extents,
             (struct extent_note){(u64)sqlite3_column_int64(row, 0), (u64)sqlite3_column_int64(row, 1),
                                  (u64)sqlite3_column_int64(row, 2)});
}

static bool read_extents(sqlite3 *database, struct zoom *zoom, struct error *error)
{
    zoom->threshold = (u64)database_meta(database, "survey_threshold");
    return database_each_row(database, "SELECT digest, cut, cut_time FROM _extents ORDER BY id", NULL, 0,
                             take_extent, zoom, error);
}

/* ---- Calls ---- */

/*
 * The rows that take_call() reads, for the calls in `chosen (id, time, elapsed)`. An example has the id 0.
 * Only calls that take no time can have twins, which agree in all that tells calls apart.
 */
#define SOUGHT_CALLS                                                                                       \
    "SELECT chosen.id, m.pid, t.tid, chosen.time, iif(chosen.id, c.return_time - c.call_time, "            \
    "chosen.elapsed), "                                                                                    \
    "       c.insn_count, c.branch_count, chosen.time + chosen.elapsed, c.thread_id, "                     \
    "       (SELECT count(*) FROM call_paths AS p CROSS JOIN calls AS twin ON twin.call_path_id = p.id "   \
    "        WHERE chosen.id AND (c.return_time - c.call_time < 1 OR NOT c.call_time) "                    \
    "          AND p.symbol_id = (SELECT symbol_id FROM call_paths WHERE id = c.call_path_id) "            \
    "          AND +twin.id < c.id AND (+twin.thread_id, twin.call_time, twin.return_time, "               \
    "twin.insn_count, "                                                                                    \
    "                                   twin.branch_count) = "                                             \
    "              (c.thread_id, c.call_time, c.return_time, c.insn_count, c.branch_count)), c.flags & 3 " \
    "FROM chosen CROSS JOIN calls AS c ON c.id = chosen.id CROSS JOIN threads AS t ON t.id = c.thread_id " \
    "CROSS JOIN machines AS m ON m.id = t.machine_id"

/* ?1 and ?2 are any rows of the calls that begin and end a span, or of one call. It lasts to the end of the
 * last row. */
static const char SPAN[] =
    "WITH entry (id) AS (SELECT coalesce((SELECT first_id FROM resumed_calls WHERE id = ?1), ?1)), "
    "last (id) AS (SELECT coalesce((SELECT first_id FROM resumed_calls WHERE id = ?2), ?2)), "
    "chosen AS (SELECT id, call_time AS time, "
    "                  (SELECT max(return_time) FROM calls WHERE id IN "
    "                   (SELECT id FROM last UNION ALL SELECT id FROM resumed_calls WHERE first_id IN last)) "
    "                  - call_time AS elapsed "
    "           FROM calls WHERE id IN entry) " SOUGHT_CALLS;

/*
 * The calls that queries/why-slow.sql would take for typical, if the survey has all of the function's. Else
 * each example stands for its share of those left out, and it is the middle fifth of them all, or with few
 * examples up to half.
 */
static const char TYPICAL_CALLS[] =
    "WITH own (symbol_id) AS (SELECT symbol_id FROM call_paths "
    "                         WHERE id = (SELECT call_path_id FROM calls WHERE id = ?1)), "
    "paths AS (SELECT id FROM call_paths WHERE symbol_id IN own), "
    "examples AS (SELECT time, elapsed FROM _short_calls WHERE symbol_id IN own), "
    "others AS (SELECT c.id, c.call_time AS time, c.return_time - c.call_time AS elapsed, c.insn_count, 1 AS "
    "weight "
    "           FROM paths CROSS JOIN logical_calls AS c ON c.call_path_id = paths.id "
    "           WHERE c.id <> ?1 AND c.flags = 0 "
    "           UNION ALL "
    "           SELECT 0, time, elapsed, 0, (SELECT total(calls) FROM unstored_calls WHERE call_path_id IN "
    "paths) "
    "                                       / (SELECT count(*) FROM examples) FROM examples), "
    "ranked AS (SELECT *, sum(weight) OVER (ORDER BY elapsed, insn_count, id, time ROWS UNBOUNDED PRECEDING) "
    "AS rank, "
    "                  sum(weight) OVER () AS whole, min(id) OVER () = 0 AS is_sampled FROM others), "
    "banded AS (SELECT *, iif(is_sampled, max(whole / 5.0, min(whole / 2.0, 5 * max(weight) OVER ())), "
    "                         max(1, min(25, whole / 5))) AS band FROM ranked), "
    "chosen AS (SELECT id, time, elapsed FROM banded "
    "           WHERE rank > (whole - band) / 2 AND rank - weight < (whole - band) / 2 + band "
    "           ORDER BY abs(2 * rank - weight - whole) LIMIT 25) " SOUGHT_CALLS
    " ORDER BY chosen.id, chosen.time";

/* A call's time, and whose frames are wanted for it. */
struct aim {
    struct time_window window;
    u64 id;
    i64 thread_id;
};

struct aiming {
    struct zoom *zoom;
    VEC(struct aim) aims; /* beside its `calls` */
    u64 branches;
};

static void take_call(void *context, sqlite3_stmt *row)
{
    struct aiming *aiming = context;
    u64 numbers[11];
    for (int column = 0; column < (int)COUNT_OF(numbers); column++)
        numbers[column] = (u64)sqlite3_column_int64(row, column);
    if (aiming->branches > MOST_TYPICAL_BRANCHES)
        return;
    struct sought_call call = {.id = numbers[0],
                               .thread = {(i32)numbers[1], (i32)numbers[2]},
                               .call_ns = numbers[3],
                               .elapsed_ns = numbers[4],
                               .instructions = numbers[5],
                               .branches = numbers[6],
                               .flags = (u8)numbers[10],
                               .earlier_twins = numbers[9]};
    aiming->branches += aiming->aims.count >= aiming->zoom->zoomed_count ? call.branches : 0;
    aiming->zoom->has_sampled_calls |= !call.id;
    VEC_PUSH(&aiming->zoom->calls, call);
    VEC_PUSH(&aiming->aims,
             (struct aim){{.from = call.call_ns, .to = numbers[7]}, numbers[0], (i64)numbers[8]});
}

static int compare_windows(const void *a, const void *b)
{
    return compare_u64(((const struct time_window *)a)->from, ((const struct time_window *)b)->from);
}

/* Within the time that the survey has, since it knows the frames of no other. */
static void set_windows(sqlite3 *database, const struct aiming *aiming, struct selection *selection)
{
    struct time_window covered = database_time_covered(database);
    u64 margin = selection->follows_inlines ? MARGIN_NS : 0;
    selection->windows.count = 0;
    VEC_EACH (aim, &aiming->aims)
        VEC_PUSH(&selection->windows,
                 (struct time_window){
                     .from = max_u64(aim->window.from - min_u64(aim->window.from, margin), covered.from),
                     .to = min_u64(range_end(aim->window.to, margin), covered.to)});
    VEC_SORT(&selection->windows, compare_windows);
    struct time_window *last = selection->windows.items;
    VEC_EACH (window, &selection->windows) {
        if (window->from <= range_end(last->to, 1))
            last->to = max_u64(last->to, window->to);
        else
            *++last = *window;
    }
    selection->windows.count = (size_t)(last - selection->windows.items) + 1;
}

/* All threads' for the call's own window, and for a typical call only its own thread's. */
static bool read_frames_for_calls(sqlite3 *database, const struct aiming *aiming,
                                  const struct selection *selection, struct error *error)
{
    struct frame_wish *wishes = mem_alloc(aiming->aims.count, sizeof *wishes);
    size_t count = 0;
    VEC_EACH (aim, &aiming->aims) {
        const struct time_window *window = selection->windows.items;
        while (window < VEC_LAST(&selection->windows) && window->to < aim->window.from)
            window++;
        if (aim->id)
            wishes[count++] = (struct frame_wish){*window, aim == aiming->aims.items ? 0 : aim->thread_id};
    }
    bool is_read = survey_read_frames(database, wishes, count, aiming->zoom, error);
    free(wishes);
    return is_read;
}

static bool add_span(sqlite3 *database, struct span span, struct aiming *aiming, struct error *error)
{
    size_t first = aiming->zoom->calls.count;
    i64 ids[] = {span.call_id, span.until_id ? span.until_id : span.call_id};
    return database_each_row(database, SPAN, ids, COUNT_OF(ids), take_call, aiming, error) &&
           survey_read_function(database, span.call_id, aiming->zoom, first, error);
}

static bool add_typical(sqlite3 *database, struct span span, struct aiming *aiming, struct error *error)
{
    if (!span.until_id)
        return database_each_row(database, TYPICAL_CALLS, &span.call_id, 1, take_call, aiming, error) &&
               survey_read_function(database, span.call_id, aiming->zoom, 1, error);
    span_list typical = {0};
    bool is_read = span_find_typical(database, span, &typical, error);
    VEC_EACH (each, &typical)
        is_read = is_read && add_span(database, *each, aiming, error);
    VEC_FREE(&typical);
    return is_read;
}

static bool aim_at_call(sqlite3 *database, const char *path, struct span span, struct selection *selection,
                        struct aiming *aiming, struct error *error)
{
    struct zoom *zoom = aiming->zoom;
    zoom->zoomed_count = span.until_id ? 2 : 1;
    if (!span_check(database, path, span, error) || !read_extents(database, zoom, error) ||
        !add_span(database, span, aiming, error) ||
        (span.until_id && !add_span(database, (struct span){span.until_id, 0}, aiming, error)))
        return false;
    if (zoom->calls.count < zoom->zoomed_count)
        return error_set(error, "%s: the rows of call %" PRId64 " are damaged", path, span.call_id);
    span.call_id = (i64)aiming->aims.items->id;
    if (!database_meta(database, "has_time")) {
        selection->tids.count = 0;
        VEC_PUSH(&selection->tids, zoom->calls.items->thread.tid);
        return true;
    }
    if (!add_typical(database, span, aiming, error))
        return false;
    set_windows(database, aiming, selection);
    return read_frames_for_calls(database, aiming, selection, error);
}

bool survey_aim_at_call(sqlite3 *database, const char *path, struct span span, struct selection *selection,
                        struct zoom *zoom, struct error *error)
{
    struct aiming aiming = {.zoom = zoom};
    bool is_aimed = aim_at_call(database, path, span, selection, &aiming, error);
    VEC_FREE(&aiming.aims);
    return is_aimed;
}

bool survey_aim_at_time(sqlite3 *database, const char *path, struct selection *selection, struct zoom *zoom,
                        struct error *error)
{
    struct date_offset offset = database_date_offset(database);
    if (!database_meta(database, "has_time"))
        return error_set(error, "%s: has no timestamps, so --time cannot choose a part; name a call", path);
    if (selection->windows.items->is_date && !date_check_offset(offset, path, error))
        return false;
    struct frame_wish *wishes = mem_alloc(selection->windows.count, sizeof *wishes);
    VEC_EACH (window, &selection->windows) {
        *window =
            time_window_in_ns(time_window_without_dates(*window, offset), database_time_covered(database));
        wishes[window - selection->windows.items] = (struct frame_wish){*window, 0};
    }
    bool is_read = read_extents(database, zoom, error) &&
                   survey_read_frames(database, wishes, selection->windows.count, zoom, error);
    free(wishes);
    return is_read;
}
