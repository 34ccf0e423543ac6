#include "report/perfetto.h"

#include "report/markup.h"
#include "report/tracks.h"

#include <inttypes.h>

enum {
    PS_PER_NS = 1000,
    PS_PER_US = 1000000,
    SWITCH_OUT = 1, /* bits of context_switches.flags */
    SWITCH_PREEMPTED = 2,
};

/* A call whose begin has been printed, but not its end. */
struct open_frame {
    i64 last_descendant_id;
    u64 end_ps;
    char *name;
};

struct lane {
    const struct track *track;
    bool is_shown;
    u64 next_ps; /* the earliest time for another begin or end */
    VEC(struct open_frame) frames;
    u64 out_ns; /* when it left the CPU; 0 while it runs */
};

struct printer {
    FILE *out;
    const struct scope *scope;
    u64 origin_ns, end_ns, shortest_ns; /* times are printed from origin_ns on; without time, sample ids */
    u64 event_count, call_count;
    struct tracks tracks;
    struct lane *lanes; /* how far each of those has been printed */
};

/* ---- Events ---- */

/* A time as it is printed: kept within the scope, and counted from its start. */
static u64 ps_of(const struct printer *printer, u64 ns)
{
    return (max_u64(min_u64(ns, printer->end_ns), printer->origin_ns) - printer->origin_ns) * PS_PER_NS;
}

/*
 * `phase` is the format's letter for the kind of event. The caller adds any other fields, and the closing
 * brace.
 */
static void begin_event(struct printer *printer, const struct lane *lane, char phase, const char *name,
                        u64 ps)
{
    FILE *out = printer->out;
    fputs(printer->event_count++ ? ",\n" : "{\"traceEvents\":[\n", out);
    fprintf(out,
            "{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64 ",\"ts\":%" PRIu64 ".%06" PRIu64
            ",\"name\":\"",
            phase, lane->track->pid, lane->track->tid, ps / PS_PER_US, ps % PS_PER_US);
    markup_print(out, MARKUP_JSON, name);
    putc('"', out);
}

static void end_with_argument(struct printer *printer, const char *key, const char *value)
{
    fprintf(printer->out, ",\"args\":{\"%s\":\"", key);
    markup_print(printer->out, MARKUP_JSON, value);
    fputs("\"}}", printer->out);
}

/* A track is named when it gets its first event, so that none is empty. */
static void show(struct printer *printer, struct lane *lane)
{
    if (lane->is_shown)
        return;
    lane->is_shown = true;
    begin_event(printer, lane, 'M', "process_name", 0);
    end_with_argument(printer, "name", lane->track->process_name);
    begin_event(printer, lane, 'M', "thread_name", 0);
    end_with_argument(printer, "name", lane->track->name);
}

static void begin_instant(struct printer *printer, struct lane *lane, const char *category, const char *name,
                          u64 ns)
{
    show(printer, lane);
    begin_event(printer, lane, 'i', name, ps_of(printer, ns));
    fprintf(printer->out, ",\"s\":\"t\",\"cat\":\"%s\"", category);
}

/* For the thread in the first column. NULL if that is outside the scope. */
static struct lane *lane_of(const struct printer *printer, sqlite3_stmt *row)
{
    const struct track *track = tracks_find(&printer->tracks, sqlite3_column_int64(row, 0));
    return track ? &printer->lanes[track->index] : NULL;
}

/* ---- Calls ---- */

static const char CALLS[] = "SELECT thread_id, calls.id, last_descendant_id, "
                            "       (SELECT name FROM call_paths JOIN symbols ON symbols.id = symbol_id "
                            "        WHERE call_paths.id = call_path_id), " TRACK_CALL_TIMES
                            "FROM calls WHERE " SCOPE_HAS_CALL " ORDER BY calls.id";

/* `ps`, or the first picosecond after it that the track has not passed yet. */
static u64 take_timestamp(struct lane *lane, u64 ps)
{
    lane->next_ps = max_u64(lane->next_ps, ps) + 1;
    return lane->next_ps - 1;
}

/*
 * Ends the open frames that this call is not within. A call's descendants have the ids right after its own.
 */
static void close_frames_before(struct printer *printer, struct lane *lane, i64 call_id)
{
    while (lane->frames.count && VEC_LAST(&lane->frames)->last_descendant_id < call_id) {
        struct open_frame *frame = &lane->frames.items[--lane->frames.count];
        begin_event(printer, lane, 'E', frame->name, take_timestamp(lane, frame->end_ps));
        putc('}', printer->out);
        free(frame->name);
    }
}

/* The call's id is printed as its category, since speedscope would add an argument to the function's name. */
static void take_call(void *context, sqlite3_stmt *row)
{
    struct printer *printer = context;
    struct lane *lane = lane_of(printer, row);
    u64 start_ns = row_amount(row, 4), end_ns = row_amount(row, 5), least_ns = row_amount(row, 6);
    if (!lane || max_u64(end_ns, start_ns + least_ns) - start_ns < printer->shortest_ns)
        return;
    i64 id = sqlite3_column_int64(row, 1);
    show(printer, lane);
    close_frames_before(printer, lane, id);
    u64 start_ps = take_timestamp(lane, ps_of(printer, start_ns));
    struct open_frame frame = {
        .last_descendant_id = (i64)min_u64(row_amount(row, 2), INT64_MAX - 1),
        .end_ps = max_u64(ps_of(printer, end_ns), start_ps + least_ns * PS_PER_NS),
        .name = mem_strdup(database_text(row, 3)),
    };
    VEC_PUSH(&lane->frames, frame);
    begin_event(printer, lane, 'B', frame.name, start_ps);
    fprintf(printer->out, ",\"cat\":\"call=%" PRId64 "\"}", id);
    printer->call_count++;
}

/* ---- Markers, holes and switches ---- */

/* All switches, not only the scope's, since a wait may begin before the scope or end after it. */
static const char SWITCHES[] =
    "SELECT CASE WHEN flags & 1 THEN thread_out_id ELSE thread_in_id END, time, flags, cpu "
    "FROM context_switches WHERE :has_time AND time > 0 ORDER BY time, id";

/* For a row of TRACK_MARKERS or TRACK_HOLES: thread, time, name, and a detail that is printed under `key`. */
static void print_instant(struct printer *printer, sqlite3_stmt *row, const char *category, const char *key)
{
    struct lane *lane = lane_of(printer, row);
    if (!lane)
        return;
    begin_instant(printer, lane, category, database_text(row, 2), row_amount(row, 1));
    end_with_argument(printer, key, database_text(row, 3));
}

static void take_marker(void *context, sqlite3_stmt *row)
{
    print_instant(context, row, "marker", "payload");
}

static void take_hole(void *context, sqlite3_stmt *row)
{
    print_instant(context, row, "hole", "message");
}

/*
 * The time off the CPU, as an "asynchronous" event: that gets a row of its own, and need not nest with calls.
 */
static void print_wait(struct printer *printer, const struct lane *lane, u64 in_ns)
{
    char name[40];
    snprintf(name, sizeof name, "%" PRId64 " off CPU", lane->track->tid);
    for (int is_end = 0; is_end <= 1; is_end++) {
        begin_event(printer, lane, is_end ? 'e' : 'b', name, ps_of(printer, is_end ? in_ns : lane->out_ns));
        fprintf(printer->out, ",\"cat\":\"switch\",\"id2\":{\"local\":\"0x%" PRIx64 "\"}}",
                (u64)lane->track->tid);
    }
}

/* Only for the threads that are shown already: a recording has the switches of all that ran on its CPUs. */
static void take_switch(void *context, sqlite3_stmt *row)
{
    struct printer *printer = context;
    struct lane *lane = lane_of(printer, row);
    if (!lane || !lane->track->thread_id || !lane->is_shown)
        return;
    u64 ns = row_amount(row, 1), flags = row_amount(row, 2);
    bool is_out = flags & SWITCH_OUT;
    if (ns >= printer->origin_ns && ns <= printer->end_ns) {
        const char *name = !is_out ? "switched in" : flags & SWITCH_PREEMPTED ? "preempted" : "switched out";
        begin_instant(printer, lane, "switch", name, ns);
        end_with_argument(printer, "cpu", database_text(row, 3));
    }
    if (!is_out && lane->out_ns && lane->out_ns < printer->end_ns && ns > printer->origin_ns)
        print_wait(printer, lane, ns);
    lane->out_ns = is_out ? ns : 0;
}

/* ---- The whole ---- */

static u64 origin_of(const struct scope *scope)
{
    if (!scope->has_time)
        return (u64)scope->first_sample_id;
    return max_u64((u64)scope->from_ns, (u64)database_meta(scope->database, "first_time"));
}

static bool print_events(struct printer *printer, struct error *error)
{
    const struct scope *scope = printer->scope;
    bool is_read = tracks_read(&printer->tracks, scope, error);
    printer->lanes = mem_zalloc(printer->tracks.list.count, sizeof *printer->lanes);
    VEC_EACH (track, &printer->tracks.list)
        printer->lanes[(*track)->index].track = *track;
    is_read = is_read && scope_each_call(scope, CALLS, take_call, printer, error);
    for (size_t i = 0; i < printer->tracks.list.count; i++) {
        close_frames_before(printer, &printer->lanes[i], INT64_MAX);
        VEC_FREE(&printer->lanes[i].frames);
    }
    return is_read && scope_each_row(scope, TRACK_MARKERS, take_marker, printer, error) &&
           scope_each_row(scope, TRACK_HOLES, take_hole, printer, error) &&
           scope_each_row(scope, SWITCHES, take_switch, printer, error);
}

bool perfetto_print(FILE *out, const struct scope *scope, u64 shortest_ns, u64 *call_count,
                    struct error *error)
{
    struct printer printer = {
        .out = out,
        .scope = scope,
        .origin_ns = origin_of(scope),
        .end_ns = (u64)(scope->has_time ? scope->to_ns : scope->last_sample_id),
        .shortest_ns = shortest_ns,
    };
    bool is_printed =
        print_events(&printer, error) && (printer.event_count || scope_refuse_empty(scope, error));
    if (is_printed)
        fprintf(out, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"%s\":\"%" PRIu64 "\"}}\n",
                scope->has_time ? "origin_ns" : "origin_sample_id", printer.origin_ns);
    *call_count = printer.call_count;
    free(printer.lanes);
    tracks_free(&printer.tracks);
    return is_printed;
}
