#include "report/turns.h"

#include "base/sorted.h"

/* Each switch, with the times of its thread's first call and last return, or 0. */
static const char SWITCHES[] =
    "SELECT thread_id, time, cpu, is_out + is_preempted, first_time, last_time FROM thread_switches "
    "LEFT JOIN (SELECT thread_id, min(call_time) AS first_time, max(return_time) AS last_time "
    "           FROM calls WHERE parent_id = 0 AND id > 0 GROUP BY thread_id) USING (thread_id) "
    "WHERE :has_time AND time > 0 AND thread_id IN " SCOPE_THREADS " ORDER BY thread_id, time, is_out DESC";

struct reading {
    struct time_window window; /* the scope's, within the trace's */
    turn_list *turns;
    struct turn open; /* it ends with the thread's last return, unless a switch comes */
};

static void add_turn(const struct reading *reading, struct turn turn)
{
    turn.from_ns = max_u64(turn.from_ns, reading->window.from);
    turn.to_ns = min_u64(turn.to_ns, reading->window.to);
    if (turn.from_ns < turn.to_ns)
        VEC_PUSH(reading->turns, turn);
}

static void end_thread(const struct reading *reading)
{
    if (reading->open.state == TURN_RUNNING)
        add_turn(reading, reading->open);
}

/* Where a record is lost, two in a row go the same way, and the time between them is left out. */
static void take_switch(void *context, sqlite3_stmt *row)
{
    struct reading *reading = context;
    struct turn next = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 2), row_amount(row, 1),
                        row_amount(row, 5), min_u64(row_amount(row, 3), TURN_PREEMPTED)};
    if (next.thread_id != reading->open.thread_id) {
        end_thread(reading);
        u64 first_ns = row_amount(row, 4);
        reading->open =
            (struct turn){next.thread_id, next.cpu, first_ns ? first_ns : next.from_ns, 0, TURN_RUNNING};
    }
    reading->open.to_ns = next.from_ns;
    if ((reading->open.state == TURN_RUNNING) != (next.state == TURN_RUNNING))
        add_turn(reading, reading->open);
    reading->open = next;
}

bool turns_read(const struct scope *scope, turn_list *turns, struct error *error)
{
    struct time_window covered = database_time_covered(scope->database);
    struct reading reading = {.window = {.from = max_u64(covered.from, (u64)scope->from_ns),
                                         .to = min_u64(covered.to, (u64)scope->to_ns)},
                              .turns = turns};
    bool is_read = scope_each_row(scope, SWITCHES, take_switch, &reading, error);
    end_thread(&reading);
    return is_read;
}

u64 turns_off_cpu_ns(const turn_list *turns, i64 thread_id, u64 from_ns, u64 to_ns)
{
    u64 sum = 0;
    for (size_t i = COUNT_UP_TO(turns->items, turns->count, thread_id, (u64)thread_id);
         i-- && turns->items[i].thread_id == thread_id && turns->items[i].to_ns > from_ns;) {
        const struct turn *turn = &turns->items[i];
        if (turn->state != TURN_RUNNING && turn->from_ns < to_ns)
            sum += min_u64(turn->to_ns, to_ns) - max_u64(turn->from_ns, from_ns);
    }
    return sum;
}
