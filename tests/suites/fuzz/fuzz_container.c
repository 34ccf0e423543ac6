/*
 * A whole conversion, or info and dump. Input: which folder of $FUZZ_FILES is the symfs (u8), the options
 * (u8), then a perf.data file.
 */
#include "harness.h"

#include "cli/dump.h"
#include "cli/info.h"
#include "db/convert.h"
#include "perfdata/recording.h"

#include <sys/mman.h>
#include <unistd.h>

enum { ONLY_INSPECTS = 8, HAS_SMALL_PIECES = 16, HAS_GUEST_CODE = 32, HAS_KALLSYMS = 64 };

static const struct selection SELECTIONS[ONLY_INSPECTS] = {
    {.itrace.events = 0},
    {.itrace = {ITRACE_DEFAULT | ITRACE_INSTRUCTIONS, .period = 100, .call_chain_size = 4,
                .branch_stack_size = 4}},
    {.itrace = {ITRACE_INSTRUCTIONS, .period = 1000, .period_unit = PERIOD_NS}},
    {.itrace = {ITRACE_CALLS | ITRACE_RETURNS, .skip = 10}},
    {.itrace.quick = 1},
    {.itrace.is_timeless = true},
    {.shard = 2, .shard_count = 3},
    {.calls_only = true},
};

static void inspect(const struct recording *recording, struct timeline *timeline)
{
    FILE *nowhere = fopen("/dev/null", "we");
    REQUIRE(nowhere);
    info_print(nowhere, recording, timeline);
    dump_print(nowhere, recording);
    fclose(nowhere);
}

static void convert_to_memory(const struct recording *recording, struct timeline *timeline, u8 options)
{
    struct conversion conversion = {
        .recording = recording,
        .timeline = timeline,
        .selection = &SELECTIONS[options % COUNT_OF(SELECTIONS)],
        .pool = pool_open(1),
        .output = memfd_create("out.db", MFD_CLOEXEC),
        .output_name = "out.db",
        .scratch_directory = P_tmpdir,
        .piece_size = options & HAS_SMALL_PIECES ? 64 : 0,
    };
    REQUIRE(conversion.output >= 0);
    struct conversion_result result;
    convert(&conversion, &result);
    REQUIRE(result.database_bytes == (u64)lseek(conversion.output, 0, SEEK_END));
    conversion_result_free(&result);
    pool_close(conversion.pool);
    close(conversion.output);
}

void fuzz(struct cursor input)
{
    u8 folder = cursor_u8(&input), options = cursor_u8(&input);
    struct error error;
    struct recording *recording =
        recording_open_memory(input.start + input.at, cursor_left(&input), "perf.data", P_tmpdir, &error);
    if (!recording)
        return;
    char *symfs = mem_printf("%s/%u", fuzz_files(), folder), *kallsyms = mem_printf("%s/kallsyms", symfs);
    struct timeline_options places = {.symfs = symfs,
                                      .kallsyms = options & HAS_KALLSYMS ? kallsyms : NULL,
                                      .guest_code = options & HAS_GUEST_CODE};
    struct timeline *timeline = timeline_build(recording, &places);
    if (options & ONLY_INSPECTS)
        inspect(recording, timeline);
    else
        convert_to_memory(recording, timeline, options);
    timeline_free(timeline);
    recording_close(recording);
    free(kallsyms);
    free(symfs);
}
