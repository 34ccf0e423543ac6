#include "bts/decoder.h"
#include "bts/overlap.h"
#include "bts/record.h"
#include "support/trace_rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define KERNEL 0xffffffff80001000

/* `ends` is a source and a target for each record. */
static void put_records(perf_bytes *bytes, const u64 *ends, size_t size)
{
    for (size_t i = 0; i < size / sizeof *ends; i += 2)
        perf_put(bytes, PERF_WORDS(ends[i], ends[i + 1], 0));
}

static void expect(const char *text, u64 previous_target, const u64 *ends, size_t size)
{
    struct rig *rig = rig_open(
        "@1000 90 7400 90 e807000000 0f05 90 ffe0 @1010 90 c3 ?2000 @ffffffff80001000 90 480f07 48cf");
    rig->view = SHOW_COUNTS;
    put_records(&rig->trace, ends, size);
    perf_put_u64(&rig->trace, 1); /* a record that is truncated */
    perf_bytes earlier = {0};
    put_records(&earlier, PERF_WORDS(0, previous_target, 0, 0));
    struct piece_bytes piece = {.bytes = rig->trace.items,
                                .size = rig->trace.count,
                                .earlier_bytes = earlier.items,
                                .earlier_size = earlier.count};
    bts_decode(&piece, &(struct decoder_tools){
                           .graph = rig->graph, .locator = &rig->locator, .output = &rig->output});
    VEC_FREE(&earlier);
    assert_string_equal(rig_text(rig), text);
    rig_close(rig);
}

static void the_code_gives_kinds_and_counts(void **state)
{
    (void)state;
    expect("begin:0>1000*0 jcc:1001>1003*2 call:1004>1010*2 ret:1011>1009*2 end-async:1009>0*0", 0,
           PERF_WORDS(0, 0x1000, 0x1001, 0x1003, 0, 0, 0x1004, 0x1010, 0x1011, 0x1009, 0x1009, 0));
    expect("call:1004>1010*4", 0x1000, PERF_WORDS(0x1004, 0x1010));
    expect("call:1004>1010*1", 0, PERF_WORDS(0x1004, 0x1010));
    expect("jmp:100c>100b*2 jmp:100c>100b*2 jmp:100c>100c*2 jmp:100c>100b*1", 0x100b,
           PERF_WORDS(0x100c, 0x100b, 0x100c, 0x100b, 0x100c, 0x100c, 0x100c, 0x100b));
}

static void entering_the_kernel(void **state)
{
    (void)state;
    expect("syscall:1009>k80001000*1 sysret:k80001001>100b*2", 0x1009,
           PERF_WORDS(0x1009, KERNEL, KERNEL + 1, 0x100b));
    expect("async:1004>k80001004*1 iret:k80001004>1004*1", 0x1003,
           PERF_WORDS(0x1004, KERNEL + 4, KERNEL + 4, 0x1004));
    /* No interrupt leads to user space, so the code is not what ran. */
    expect("[mismatch] jmp:1004>1000*0", 0x1003, PERF_WORDS(0x1004, 0x1000));
}

static void a_user_trace_shows_only_the_way_back_from_the_kernel(void **state)
{
    (void)state;
    expect("[missing-code] iret:k90000000>100b*0 jmp:100c>1000*3", 0x1009,
           PERF_WORDS(0xffffffff90000000, 0x100b, 0x100c, 0x1000));
}

static void branches_without_code_are_kept_and_noted_once(void **state)
{
    (void)state;
    expect("[missing-code] jmp:2000>2010*0 jmp:2020>1010*0 ret:1011>2000*2 async:2000>k80001000*0", 0,
           PERF_WORDS(0x2000, 0x2010, 0x2020, 0x1010, 0x1011, 0x2000, 0x2000, KERNEL));
}

/* Each record is one of two, by a bit of `pattern`. */
static perf_bytes snapshot(unsigned pattern, unsigned count)
{
    perf_bytes bytes = {0};
    for (unsigned i = 0; i < count; i++)
        put_records(&bytes, PERF_WORDS(1, pattern >> i & 1));
    return bytes;
}

static void the_overlap_is_the_longest_there_is(void **state)
{
    (void)state;
    enum { OLD_COUNT = 7, NEW_COUNT = 6 };
    for (unsigned patterns = 0; patterns < 1 << (OLD_COUNT + NEW_COUNT); patterns++) {
        perf_bytes old = snapshot(patterns, OLD_COUNT), new = snapshot(patterns >> OLD_COUNT, NEW_COUNT);
        size_t size = new.count;
        while (size && memcmp(old.items + old.count - size, new.items, size) != 0)
            size -= BTS_RECORD_SIZE;
        struct overlap overlap;
        assert_int_equal(bts_find_overlap(old.items, old.count, new.items, new.count, &overlap), size != 0);
        assert_true(overlap.old_end == old.count && overlap.new_start == size);
        assert_false(bts_find_overlap(old.items, old.count, new.items, 0, &overlap));
        VEC_FREE(&old);
        VEC_FREE(&new);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_code_gives_kinds_and_counts),
        cmocka_unit_test(entering_the_kernel),
        cmocka_unit_test(a_user_trace_shows_only_the_way_back_from_the_kernel),
        cmocka_unit_test(branches_without_code_are_kept_and_noted_once),
        cmocka_unit_test(the_overlap_is_the_longest_there_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
