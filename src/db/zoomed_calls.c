#include "db/zoomed_calls.h"

#include "calls/grafts.h"

/* True also if the survey's frames have not been read, as they are not needed without timestamps. */
static bool has_true_callers(const struct zoom *zoom, const struct sought_call *call,
                             const struct call_group *group)
{
    const struct known_frame *known = zoom_frame(zoom, call->id);
    if (!known)
        return true;
    for (; known && group; known = zoom_parent_of(zoom, known), group = group->key.parent)
        if (known->kind != group->key.kind || !known_function_is(&known->function, group->path->function))
            return false;
    return !known && !group;
}

void zoomed_calls_look_at(const struct zoom *zoom, const struct call_row *row, sighting_list *sightings)
{
    const struct frame *frame = &row->frame;
    VEC_EACH (call, &zoom->calls) {
        if (LIKELY(call->call_ns != frame->call_ns) ||
            !known_function_is(&call->function, row->group->path->function) ||
            !(!call->id || known_thread_is(call->thread, row->group->key.comm_thread->thread)))
            continue;
        bool is_exact =
            call->elapsed_ns == frame->elapsed_ns &&
            (!call->id || (call->instructions == frame->tally.instructions &&
                           call->branches == frame->tally.branches && call->flags == frame->flags));
        /* Without timestamps, every call of the function would be near. */
        if (is_exact || (call < zoom->calls.items + zoom->zoomed_count && call->call_ns))
            VEC_PUSH(sightings, (struct sighting){(size_t)(call - zoom->calls.items), row->id, is_exact,
                                                  has_true_callers(zoom, call, row->group)});
    }
}

/* NULL if it has not been seen. */
static const struct sighting *best_sighting(const struct zoom *zoom, const sighting_list *sightings,
                                            size_t call)
{
    const struct sighting *best = NULL;
    u64 twins = 0;
    VEC_EACH (sighting, sightings) {
        if (sighting->call == call && (!best || sighting->is_exact))
            best = sighting;
        if (sighting->call == call && sighting->is_exact && twins++ == zoom->calls.items[call].earlier_twins)
            break;
    }
    return best;
}

void zoomed_calls_write(struct writer *writer, const sighting_list *sightings)
{
    const struct zoom *zoom = writer->setup->selection->zoom;
    VEC(u64) typical = {0};
    for (size_t call = 0; zoom && call < zoom->calls.count; call++) {
        const struct sighting *best = best_sighting(zoom, sightings, call);
        if (best && call >= zoom->zoomed_count) {
            VEC_PUSH(&typical, best->id);
        } else if (best && call) {
            writer->result->zoomed_until_id = best->id;
            writer->result->is_zoomed_call_exact &= best->is_exact;
        } else if (best) {
            writer->result->zoomed_call_id = best->id;
            writer->result->is_zoomed_call_exact = best->is_exact;
            writer->result->has_true_callers = best->has_true_callers;
        }
    }
    VEC_SORT(&typical, compare_u64_at);
    struct row_table table = row_table_open(writer, TABLE(typical_calls));
    VEC_EACH (id, &typical)
        if (id == typical.items || *id != id[-1])
            row_table_add(&table, *id, ROW(typical_calls, .is_example = zoom->has_sampled_calls));
    row_table_close(&table);
    VEC_FREE(&typical);
}
