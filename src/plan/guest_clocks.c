#include "plan/guest_clocks.h"

#include "base/file.h"
#include "perfdata/recording.h"
#include "stitch/stitcher.h"

#include <inttypes.h>
#include <string.h>

enum { WINDOW_SIZE = 256 << 10 };

struct search {
    const struct flow_setup *setup;
    const struct stream *streams;
    pt_guest_clocks *found; /* for each stream */
};

static bool has_guest(const struct stream *stream)
{
    VEC_EACH (part, &stream->parts) {
        bool is_found = pt_has_guest(part->bytes, part->size);
        file_release(part->bytes, part->size);
        if (is_found)
            return true;
    }
    return false;
}

static void survey_stream(void *context, size_t index)
{
    const struct search *search = context;
    const struct stream *stream = &search->streams[index];
    if (!has_guest(stream))
        return;
    const struct pt_guest_survey fresh = {.clock.settings = search->setup->pt.clock,
                                          .errata = search->setup->pt.errata};
    struct pt_guest_survey survey = fresh;
    u8 *window = mem_alloc(WINDOW_SIZE, 1);
    size_t held = 0;
    VEC_EACH (part, &stream->parts) {
        if (part->gap_before) {
            survey = fresh;
            held = 0;
        }
        for (size_t at = 0, count; at < part->size; at += count) {
            count = min_u64(part->size - at, WINDOW_SIZE - held);
            memcpy(window + held, part->bytes + at, count);
            held += count;
            size_t used = pt_survey_guests(&survey, window, held, &search->found[index]);
            held = held - used > WINDOW_SIZE / 2 ? 0 : held - used;
            memmove(window, window + used, held);
        }
        file_release(part->bytes, part->size);
    }
    free(window);
}

static int compare_vmcs(const void *a, const void *b)
{
    return compare_u64(((const struct pt_guest_clock *)a)->vmcs, ((const struct pt_guest_clock *)b)->vmcs);
}

pt_guest_clocks guest_clocks_find(const struct flow_setup *setup, const struct stream *streams, size_t count,
                                  struct pool *pool)
{
    pt_guest_clocks clocks = {0};
    /* Only kernel trace has the PIP packets that tell a guest from its host. */
    if (setup->trace->kind != TRACE_PT || !setup->trace->has_tsc || !setup->traces_kernel)
        return clocks;
    struct search search = {setup, streams, mem_zalloc(count, sizeof *search.found)};
    pool_for_each(pool, count, survey_stream, &search);
    for (size_t i = 0; i < count; i++) {
        VEC_EACH (clock, &search.found[i])
            pt_merge_guest_clock(&clocks, *clock);
        VEC_FREE(&search.found[i]);
    }
    free(search.found);
    VEC_SORT(&clocks, compare_vmcs);
    return clocks;
}

void guest_clocks_apply(pt_guest_clocks *clocks, struct flow_setup *setup, problem_list *problems)
{
    const char *name = recording_name(setup->recording);
    VEC_EACH (given, &setup->selection->tsc_offsets)
        VEC_PUSH(&setup->pt.guest_offsets, (struct pt_guest_offset){given->vmcs, given->offset});
    VEC_EACH (clock, clocks) {
        u64 given;
        if (pt_guest_offset(&setup->pt, clock->vmcs, &given)) {
            *clock = (struct pt_guest_clock){.vmcs = clock->vmcs, .is_known = true, .offset = given};
        } else if (clock->is_known && !clock->varies) {
            VEC_PUSH(&setup->pt.guest_offsets, (struct pt_guest_offset){clock->vmcs, clock->offset});
        } else if (setup->shows_time) {
            problem_add(problems, PROBLEM_VM_TIME,
                        "%s: the TSC offset of VMCS %#" PRIx64 " %s, so times in that guest are rough; "
                        "--itrace=Z decodes without them",
                        name, clock->vmcs,
                        clock->varies ? "changes, or its TSC is scaled" : "cannot be found");
        }
    }
    if (clocks->count > MOST_VIRTUAL_CPUS && setup->shows_time)
        problem_add(problems, PROBLEM_VM_TIME,
                    "%s: more than %d virtual CPUs, so times in the rest are rough", name, MOST_VIRTUAL_CPUS);
}

void flow_print_tsc_offsets(FILE *file, const struct recording *recording, const struct selection *selection)
{
    struct flow_setup setup;
    struct pool *pool = pool_open(1);
    size_t count;
    const struct aux_stream *aux = recording_aux_streams(recording, &count);
    struct stream *streams = mem_alloc(count, sizeof *streams);
    setup_init(&setup, recording, NULL, selection);
    for (size_t i = 0; i < count; i++)
        stream_init(&streams[i], &aux[i], &setup);
    pt_guest_clocks clocks = guest_clocks_find(&setup, streams, count, pool);
    problem_list problems = {0};
    guest_clocks_apply(&clocks, &setup, &problems);

    VEC_EACH (clock, &clocks) {
        fprintf(file, "VMCS: %#" PRIx64 "  TSC Offset ", clock->vmcs);
        if (clock->is_known)
            fprintf(file, "0x%" PRIx64 "%s\n", clock->offset,
                    clock->varies ? " at first, but it changes" : "");
        else
            fputs("unknown\n", file);
    }
    if (!clocks.count)
        fputs("The trace has no timestamp from a guest.\n", file);

    problem_list_free(&problems);
    VEC_FREE(&clocks);
    for (size_t i = 0; i < count; i++)
        stream_free(&streams[i]);
    free(streams);
    setup_free(&setup);
    pool_close(pool);
}
