#include "report/pftrace_instants.h"

#include "report/query.h"
#include "report/query_library.h"

/* Like TRACK_MARKERS. Such a sample has a run to itself, so only those are read. */
static const char SAMPLES[] =
    "SELECT thread_id, CASE WHEN :has_time THEN s.time ELSE s.id END, "
    "       (SELECT name FROM selected_events WHERE id = evsel_id), (SELECT name FROM symbols WHERE id = "
    "symbol_id), s.period "
    "FROM _runs AS own CROSS JOIN samples AS s ON s.id = own.id "
    "WHERE EXISTS (SELECT 1 FROM sample_totals) AND own.more = 0 AND own.time BETWEEN :from AND :to "
    "  AND +own.id BETWEEN :first_sample AND :last_sample AND +evsel_id IN (SELECT evsel_id FROM "
    "sampled_events)";

/* Each CPU's last before the scope holds at its start. */
static const char FREQUENCIES[] =
    "SELECT cpu, max(time), mhz FROM cbr_view WHERE :has_time AND +time BETWEEN 1 AND :to "
    "GROUP BY cpu, iif(time > :from, id, 0) ORDER BY 2, id";

/* One kind's rows are read twice: to count them, and to write an even choice. */
struct thinning {
    struct pftrace *timeline;
    const char *category, *key;
    u64 count, kept, seen;
};

static bool is_kept(struct thinning *thinning)
{
    u64 before = thinning->seen++;
    return (__uint128_t)before * thinning->kept % thinning->count < thinning->kept;
}

static void count_row(void *context, sqlite3_stmt *row)
{
    struct thinning *thinning = context;
    thinning->count += tracks_find(&thinning->timeline->tracks, sqlite3_column_int64(row, 0)) != NULL;
}

static void take_instant(void *context, sqlite3_stmt *row)
{
    struct thinning *thinning = context;
    struct pftrace *timeline = thinning->timeline;
    const struct track *track = tracks_find(&timeline->tracks, sqlite3_column_int64(row, 0));
    if (!track || !is_kept(thinning))
        return;
    struct track_event event = {.type = EVENT_INSTANT,
                                .track_id = pftrace_thread_lane(timeline, track, LANE_INSTANTS),
                                .time_ns = pftrace_time(timeline, row_amount(row, 1)),
                                .category = thinning->category,
                                .name = database_text(row, 2),
                                .arguments = {{thinning->key, database_text(row, 3), 0}}};
    if (sqlite3_column_count(row) > 4)
        event.arguments[1] = (struct event_argument){"period", NULL, sqlite3_column_int64(row, 4)};
    track_events_add(pftrace_events(timeline), &event);
}

static bool write_kind(struct thinning thinning, const char *sql, u64 *room, struct error *error)
{
    const struct scope *scope = thinning.timeline->scope;
    if (!scope_each_row(scope, sql, count_row, &thinning, error))
        return false;
    thinning.kept = min_u64(thinning.count, *room);
    *room -= thinning.kept;
    thinning.timeline->omissions.instants += thinning.count - thinning.kept;
    return !thinning.kept || scope_each_row(scope, sql, take_instant, &thinning, error);
}

/* ---- Wake-ups ---- */

struct waking {
    struct pftrace *timeline;
    u64 room, arrows;
};

static void add_arrow_end(struct pftrace *timeline, const struct track *track, struct track_event event)
{
    event.type = EVENT_INSTANT;
    event.category = "wakeup";
    event.track_id = pftrace_thread_lane(timeline, track, LANE_INSTANTS);
    event.time_ns = pftrace_time(timeline, event.time_ns);
    track_events_add(pftrace_events(timeline), &event);
}

static const struct track *track_in(const struct pftrace *timeline, sqlite3_stmt *row, const char *column)
{
    i64 thread_id = sqlite3_column_int64(row, database_column(row, column));
    return thread_id ? tracks_find(&timeline->tracks, thread_id) : NULL;
}

/* They come with the longest wait first. */
static void take_wakeup(void *context, sqlite3_stmt *row)
{
    struct waking *waking = context;
    struct pftrace *timeline = waking->timeline;
    const struct track *waker = track_in(timeline, row, "waker_thread_id"),
                       *sleeper = track_in(timeline, row, "thread_id");
    if (!waker || !sleeper)
        return;
    if (waking->room < 2) {
        timeline->omissions.instants += 2;
        return;
    }
    waking->room -= 2;
    waking->arrows++;
    u64 time_ns = row_amount(row, database_column(row, "time"));
    struct event_argument evidence = {"evidence", database_text(row, database_column(row, "evidence")), 0};
    add_arrow_end(timeline, waker,
                  (struct track_event){.name = "wakes",
                                       .time_ns = time_ns - row_amount(row, database_column(row, "delay")),
                                       .arrow_from = waking->arrows,
                                       .arguments = {{"tid", NULL, sleeper->true_tid}, evidence}});
    add_arrow_end(timeline, sleeper,
                  (struct track_event){.name = "woken",
                                       .time_ns = time_ns,
                                       .arrow_to = waking->arrows,
                                       .arguments = {{"by_tid", NULL, waker->true_tid}, evidence}});
}

static bool write_wakeups(struct pftrace *timeline, u64 *room, struct error *error)
{
    const struct scope *scope = timeline->scope;
    const char *sql = query_library_sql("woken-by");
    struct query query;
    query_parse(&query, "woken-by", sql);
    timeline->omissions.lacks_arrows = scope->has_time && query_lacked_sqlite(&query);
    query_free(&query);
    if (!scope->has_time || timeline->omissions.lacks_arrows)
        return true;
    struct waking waking = {.timeline = timeline, .room = *room};
    const struct named_value values[] = {
        {":from", scope->from_ns, NULL}, {":to", scope->to_ns, NULL}, {":limit", -1, NULL}, {0}};
    bool is_read = database_each_named(scope->database, sql, values, take_wakeup, &waking, error);
    *room = waking.room;
    return is_read;
}

static void take_frequency(void *context, sqlite3_stmt *row)
{
    struct pftrace *timeline = context;
    struct track_event event = {.type = EVENT_COUNTER,
                                .track_id =
                                    pftrace_cpu_lane(timeline, sqlite3_column_int64(row, 0), LANE_FREQUENCY),
                                .time_ns = pftrace_time(timeline, row_amount(row, 1)),
                                .value = sqlite3_column_int64(row, 2)};
    track_events_add(pftrace_events(timeline), &event);
}

bool pftrace_write_instants(struct pftrace *timeline, u64 *room, struct error *error)
{
    return write_kind((struct thinning){timeline, "hole", "message", 0, 0, 0}, TRACK_HOLES, room, error) &&
           write_kind((struct thinning){timeline, "marker", "payload", 0, 0, 0}, TRACK_MARKERS, room,
                      error) &&
           write_wakeups(timeline, room, error) &&
           write_kind((struct thinning){timeline, "sample", "function", 0, 0, 0}, SAMPLES, room, error);
}

bool pftrace_write_frequencies(struct pftrace *timeline, struct error *error)
{
    return scope_each_row(timeline->scope, FREQUENCIES, take_frequency, timeline, error);
}
