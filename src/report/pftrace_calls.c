#include "report/pftrace_calls.h"

#include "report/brief_names.h"

#include <inttypes.h>

/* Within the scope; a call is never longer than its caller. */
#define LENGTH "iif(:has_time, min(return_time, :to) - max(call_time, :from), branch_count)"
#define IS_WANTED SCOPE_HAS_CALL " AND iif(:has_time, return_time - call_time, branch_count) >= %" PRIu64

#define LENGTHS "SELECT " LENGTH ", call_path_id FROM calls WHERE " IS_WANTED

/* The last column is the place of its call: a symbol and an offset in one number, or NULL. */
#define CALLS                                                                                       \
    "SELECT thread_id, calls.id, last_descendant_id, (SELECT symbol_id FROM call_paths WHERE id = " \
    "call_path_id), " TRACK_CALL_TIMES                                                              \
    ", (SELECT symbol_id << 32 | sym_offset FROM samples WHERE id = call_id AND id > 0 "            \
    "                    AND EXISTS (SELECT 1 FROM source_lines WHERE id > 0)) "                    \
    "FROM calls WHERE " IS_WANTED " AND " LENGTH " >= %" PRIu64 " ORDER BY calls.id"

static const char NAMES[] =
    "SELECT p.id, s.id, s.name FROM call_paths AS p CROSS JOIN symbols AS s ON s.id = p.symbol_id";

/* Of the instruction at offset ?2 of symbol ?1. With ?3, it is the line of the symbol's own text that has it
 * inlined. */
static const char LINE[] =
    "WITH RECURSIVE lines AS ("
    "    SELECT * FROM source_lines "
    "    WHERE id = (SELECT source_line_id FROM instructions WHERE symbol_id = ?1 AND sym_offset = ?2) "
    "    UNION SELECT l.* FROM lines JOIN source_lines AS l ON l.id = lines.inlined_at_id WHERE ?3 AND l.id "
    "> 0) "
    "SELECT file, line FROM lines WHERE line > 0 AND NOT (?3 AND inlined_at_id)";

struct place {
    i64 site;         /* the key */
    const char *file; /* NULL if it is not known */
    u64 line;
    const char *text; /* FILE:LINE */
};

struct shown_function {
    i64 symbol_id; /* the key */
    const char *name;
    u64 name_id, location_id; /* 0 until its first slice */
};

struct path_length {
    i64 id; /* the key */
    u64 longest;
};

struct open_slice {
    i64 last_descendant_id;
    u64 end_ns;
};

struct pftrace_calls {
    struct pftrace *timeline;
    u64 shortest_ns, least_length;
    void (*take)(void *context, u64 length);
    void *context;
    struct hash_set paths, functions, places;
    struct brief_names names;
    struct arena arena;
    sqlite3_stmt *line;

    /* A thread's calls come together. */
    u64 lane, now_ns;
    VEC(struct open_slice) open;
};

struct pftrace_calls *pftrace_calls_open(struct pftrace *timeline, u64 shortest_ns)
{
    struct pftrace_calls *calls = mem_alloc(1, sizeof *calls);
    *calls = (struct pftrace_calls){.timeline = timeline, .shortest_ns = shortest_ns};
    return calls;
}

void pftrace_calls_close(struct pftrace_calls *calls)
{
    sqlite3_finalize(calls->line);
    hash_free(&calls->paths);
    hash_free(&calls->functions);
    hash_free(&calls->places);
    brief_names_free(&calls->names);
    arena_free(&calls->arena);
    VEC_FREE(&calls->open);
    free(calls);
}

static void *find_by_id(const struct hash_set *set, i64 id)
{
    return hash_find_prefixed(set, hash_bytes(&id, sizeof id), &id, sizeof id);
}

static void take_length(void *context, sqlite3_stmt *row)
{
    struct pftrace_calls *calls = context;
    struct path_length *path =
        hash_intern(&calls->paths, &calls->arena, &(struct path_length){sqlite3_column_int64(row, 1), 0},
                    sizeof *path, sizeof path->id, NULL);
    path->longest = max_u64(path->longest, row_amount(row, 0));
    calls->take(calls->context, row_amount(row, 0));
}

bool pftrace_calls_measure(struct pftrace_calls *calls, void (*take)(void *context, u64 length),
                           void *context, struct error *error)
{
    char *sql = mem_printf(LENGTHS, calls->shortest_ns);
    calls->take = take;
    calls->context = context;
    bool is_read = scope_each_call(calls->timeline->scope, sql, take_length, calls, error);
    free(sql);
    return is_read;
}

/* Only the functions in view decide how brief a name can be. */
static void take_name(void *context, sqlite3_stmt *row)
{
    struct pftrace_calls *calls = context;
    const struct path_length *path = find_by_id(&calls->paths, sqlite3_column_int64(row, 0));
    struct shown_function function = {.symbol_id = sqlite3_column_int64(row, 1)};
    if (!path || path->longest < calls->least_length || find_by_id(&calls->functions, function.symbol_id))
        return;
    function.name = arena_strdup(&calls->arena, database_text(row, 2));
    hash_intern(&calls->functions, &calls->arena, &function, sizeof function, sizeof function.symbol_id,
                NULL);
    brief_names_add(&calls->names, text_of(function.name));
}

/* A line that cannot be read is not known. */
static struct place read_place(struct pftrace_calls *calls, i64 site, bool is_entry)
{
    struct place place = {.site = site};
    sqlite3_bind_int64(calls->line, 1, site >> 32);
    sqlite3_bind_int64(calls->line, 2, site & UINT32_MAX);
    sqlite3_bind_int(calls->line, 3, is_entry);
    int status = sqlite3_step(calls->line);
    if (status == SQLITE_NOMEM)
        mem_exhausted();
    if (status == SQLITE_ROW) {
        place.file = arena_strdup(&calls->arena, database_text(calls->line, 0));
        place.line = row_amount(calls->line, 1);
        place.text = arena_printf(&calls->arena, "%s:%" PRIu64, place.file, place.line);
    }
    sqlite3_reset(calls->line);
    return place;
}

/* NULL if it is not known. */
static const char *call_site(struct pftrace_calls *calls, i64 site)
{
    const struct place *place = site ? find_by_id(&calls->places, site) : &(struct place){0};
    if (place)
        return place->text;
    struct place found = read_place(calls, site, false);
    hash_intern(&calls->places, &calls->arena, &found, sizeof found, sizeof found.site, NULL);
    return found.text;
}

static void introduce(struct pftrace_calls *calls, struct shown_function *function)
{
    struct track_events *events = pftrace_events(calls->timeline);
    const char *brief = brief_names_find(&calls->names, text_of(function->name));
    struct place entry = read_place(calls, (i64)((u64)function->symbol_id << 32), true);
    function->name_id = track_events_add_name(events, brief);
    if (entry.file || strcmp(brief, function->name) != 0)
        function->location_id = track_events_add_location(events, function->name, entry.file, entry.line);
}

/* Time never goes back on a track, even where it is only a guess. */
static u64 advance_to(struct pftrace_calls *calls, u64 ns)
{
    return calls->now_ns = max_u64(calls->now_ns, pftrace_time(calls->timeline, ns));
}

/* Ends the open slices that this call is not within. A call's descendants have the ids right after its own.
 */
static void end_slices_before(struct pftrace_calls *calls, i64 call_id)
{
    while (calls->open.count && VEC_LAST(&calls->open)->last_descendant_id < call_id) {
        u64 end_ns = advance_to(calls, calls->open.items[--calls->open.count].end_ns);
        track_events_add(
            pftrace_events(calls->timeline),
            &(struct track_event){.type = EVENT_END, .track_id = calls->lane, .time_ns = end_ns});
    }
}

static void take_call(void *context, sqlite3_stmt *row)
{
    struct pftrace_calls *calls = context;
    const struct track *track = tracks_find(&calls->timeline->tracks, sqlite3_column_int64(row, 0));
    struct shown_function *function = find_by_id(&calls->functions, sqlite3_column_int64(row, 3));
    if (!track || !function)
        return;
    i64 id = sqlite3_column_int64(row, 1);
    u64 lane = pftrace_thread_lane(calls->timeline, track, LANE_CALLS);
    end_slices_before(calls, lane == calls->lane ? id : INT64_MAX);
    calls->now_ns = lane == calls->lane ? calls->now_ns : 0;
    calls->lane = lane;
    if (calls->open.count == PFTRACE_DEEPEST) {
        calls->timeline->omissions.deep_calls++;
        return;
    }
    if (!function->name_id)
        introduce(calls, function);
    const char *site = call_site(calls, sqlite3_column_int64(row, 7));
    struct track_event begin = {.type = EVENT_BEGIN,
                                .track_id = lane,
                                .time_ns = advance_to(calls, row_amount(row, 4)),
                                .name_id = function->name_id,
                                .location_id = function->location_id,
                                .arguments = {{"call_id", NULL, id}, {site ? "call_site" : NULL, site, 0}}};
    track_events_add(pftrace_events(calls->timeline), &begin);
    VEC_PUSH(&calls->open,
             (struct open_slice){(i64)min_u64(row_amount(row, 2), INT64_MAX - 1),
                                 max_u64(row_amount(row, 5), begin.time_ns + row_amount(row, 6))});
}

bool pftrace_calls_write(struct pftrace_calls *calls, u64 least_length, struct error *error)
{
    const struct scope *scope = calls->timeline->scope;
    calls->least_length = least_length;
    if (!scope_each_row(scope, NAMES, take_name, calls, error) ||
        !(calls->line = database_prepare(scope->database, LINE, error)))
        return false;
    brief_names_settle(&calls->names);
    char *sql = mem_printf(CALLS, calls->shortest_ns, least_length);
    bool is_read = scope_each_call(scope, sql, take_call, calls, error);
    end_slices_before(calls, INT64_MAX);
    free(sql);
    return is_read;
}
