#include "plan/guest_clocks.h"

#include "perfdata/recording.h"

#include <inttypes.h>

struct search {
    const struct setup *setup;
    const struct stream *streams;
    guest_clock_list *found; /* for each stream */
};

static void search_stream(void *context, size_t index)
{
    const struct search *search = context;
    const struct stream *stream = &search->streams[index];
    search->setup->format->find_guest_clocks(search->setup->format_settings, stream->extents.items,
                                             stream->extents.count, &search->found[index]);
}

static int compare_vmcs(const void *a, const void *b)
{
    return compare_u64(((const struct guest_clock *)a)->vmcs, ((const struct guest_clock *)b)->vmcs);
}

/* Those that the trace tells, in order of VMCS. */
static guest_clock_list find_clocks(const struct setup *setup, const struct stream *streams, size_t count,
                                    struct pool *pool)
{
    guest_clock_list clocks = {0};
    /* Only kernel trace has the PIP packets that tell a guest from its host. */
    if (!setup->format || !setup->format->find_guest_clocks || !setup->trace->has_tsc ||
        !setup->traces_kernel)
        return clocks;
    struct search search = {setup, streams, mem_zalloc(count, sizeof *search.found)};
    pool_for_each(pool, count, search_stream, &search);
    for (size_t i = 0; i < count; i++) {
        VEC_EACH (clock, &search.found[i])
            guest_clock_add(&clocks, *clock);
        VEC_FREE(&search.found[i]);
    }
    free(search.found);
    VEC_SORT(&clocks, compare_vmcs);
    return clocks;
}

/* Also writes the user's offsets into `clocks`. */
static void choose_offsets(guest_clock_list *clocks, struct setup *setup, problem_list *problems)
{
    const char *name = recording_name(setup->recording);
    VEC_EACH (given, &setup->selection->tsc_offsets)
        VEC_PUSH(&setup->guest_offsets, (struct guest_offset){given->vmcs, given->offset});
    VEC_EACH (clock, clocks) {
        u64 given;
        if (guest_offset_find(&setup->guest_offsets, clock->vmcs, &given)) {
            *clock = (struct guest_clock){.vmcs = clock->vmcs, .is_known = true, .offset = given};
        } else if (clock->is_known && !clock->varies) {
            VEC_PUSH(&setup->guest_offsets, (struct guest_offset){clock->vmcs, clock->offset});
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

void guest_clocks_settle(struct setup *setup, const struct stream *streams, size_t count, struct pool *pool,
                         problem_list *problems)
{
    guest_clock_list clocks = find_clocks(setup, streams, count, pool);
    choose_offsets(&clocks, setup, problems);
    VEC_FREE(&clocks);
}

void guest_clocks_print(FILE *file, const struct recording *recording, const struct selection *selection)
{
    struct setup setup;
    struct pool *pool = pool_open(1);
    size_t count;
    recording_aux_streams(recording, &count);
    struct stream *streams = mem_alloc(count, sizeof *streams);
    setup_init(&setup, recording, NULL, selection, NULL);
    for (size_t i = 0; i < count; i++)
        stream_init(&streams[i], i, &setup);
    guest_clock_list clocks = find_clocks(&setup, streams, count, pool);
    problem_list problems = {0};
    choose_offsets(&clocks, &setup, &problems);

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
