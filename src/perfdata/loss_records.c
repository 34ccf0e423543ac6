#include "perfdata/loss_records.h"

#include <inttypes.h>

/* Two bits of a header's misc, and the size of the message in an AUXTRACE_ERROR. */
enum { MISC_MAPS_TIMED_OUT = 1 << 12, MISC_DROPPED_BY_FILTER = 1 << 15, ERROR_TEXT_BYTES = 64 };

void problem_set_origin(struct problem *problem, const struct record_origin *origin)
{
    problem->time_ns = origin->time_ns;
    problem->cpu = origin->cpu;
    problem->pid = origin->pid;
    problem->tid = origin->tid;
}

bool loss_records_add_lost(problem_list *problems, const struct record *record,
                           const struct split_record *split, u64 *unmatched)
{
    struct cursor body = split->body;
    bool is_samples = record->type == RECORD_LOST_SAMPLES;
    if (!is_samples)
        cursor_u64(&body); /* id */
    u64 count = cursor_u64(&body);
    if (body.failed || count > INT64_MAX)
        return false;
    if (is_samples && record->misc & MISC_DROPPED_BY_FILTER)
        return true; /* the user's own BPF filter, so no loss */
    if (!is_samples) {
        *unmatched += count;
    } else if (!split->origin.time_ns && split->origin.tid <= 0) {
        /* With no time and no thread, it is one of perf's closing totals. */
        u64 repeated = min_u64(count, *unmatched);
        *unmatched -= repeated;
        count -= repeated;
    }
    if (!count)
        return true;
    struct problem *problem =
        problem_add(problems, PROBLEM_LOST_RECORDS,
                    "%s: the kernel dropped %" PRIu64 " %s%s (noted at offset %#" PRIx64 ")", record->source,
                    count, is_samples ? "sample" : "record", count == 1 ? "" : "s", record->offset);
    problem->count = count;
    problem_set_origin(problem, &split->origin);
    return true;
}

void loss_records_check_mapping(problem_list *problems, const struct record *record,
                                const struct sideband_mmap *mmap)
{
    if (!(record->misc & MISC_MAPS_TIMED_OUT))
        return;
    struct problem *problem = problem_add(
        problems, PROBLEM_LOST_RECORDS,
        "%s: perf ran out of time listing the mappings of process %d, and left out those above %#" PRIx64
        "; raise --proc-map-timeout",
        record->source, mmap->pid, mmap->start);
    problem->pid = mmap->pid;
    problem->tid = mmap->tid;
}

/* The codes are those of perf's PT decoder. */
static enum problem_kind kind_of_error(u32 code, const char *text)
{
    static const enum problem_kind kinds[] = {
        [5] = PROBLEM_MISSING_CODE, [6] = PROBLEM_MISMATCH,  [7] = PROBLEM_OVERFLOW,
        [8] = PROBLEM_LOST_DATA,    [10] = PROBLEM_MISMATCH, /* a loop without packets */
        [11] = PROBLEM_MISMATCH,                             /* a broken emulated PTWRITE */
    };
    /* perf's BTS decoder gives lost data the code that means "unknown" for PT, so only the text tells. */
    if (strncmp(text, "Lost", 4) == 0)
        return PROBLEM_LOST_DATA;
    return code < COUNT_OF(kinds) && kinds[code] ? kinds[code] : PROBLEM_BAD_PACKET;
}

bool loss_records_add_decoder_error(problem_list *problems, const struct record *record)
{
    struct cursor body = record_body(record);
    struct record_origin origin = {0};
    cursor_u32(&body); /* type */
    u32 code = cursor_u32(&body);
    origin.cpu = (i32)cursor_u32(&body);
    origin.pid = (i32)cursor_u32(&body);
    origin.tid = (i32)cursor_u32(&body);
    bool has_time = cursor_u32(&body);
    u64 ip = cursor_u64(&body);
    origin.time_ns = has_time ? record_time(cursor_u64(&body)) : 0;
    if (body.failed)
        return false;
    char text[ERROR_TEXT_BYTES + 1] = {0};
    memcpy(text, body.start + body.at, min_u64(cursor_left(&body), ERROR_TEXT_BYTES));

    struct problem *problem = problem_add(problems, kind_of_error(code, text),
                                          "%s: perf's decoder reported \"%s\" (noted at offset %#" PRIx64 ")",
                                          record->source, text, record->offset);
    problem->ip = ip;
    problem_set_origin(problem, &origin);
    return true;
}
