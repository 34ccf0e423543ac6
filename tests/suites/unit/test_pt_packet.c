/* Single packets, with libipt as the referee for those that it knows; finding PSBs, and overlaps. */
#include "pt/overlap.h"
#include "pt/reader.h"
#include "support/libipt_referee.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* libipt's name for each type, and the bits of the payload that it does not report. */
static const struct {
    const char *name;
    u64 ignored;
} TYPES[PT_TRIG + 1] = {
    [PT_PAD] = {"pad", 0},          [PT_TNT] = {"tnt", 0},       [PT_TIP] = {"tip", 0},
    [PT_TIP_PGE] = {"pge", 0},      [PT_TIP_PGD] = {"pgd", 0},   [PT_FUP] = {"fup", 0},
    [PT_TSC] = {"tsc", 0},          [PT_TMA] = {"tma", 0},       [PT_MTC] = {"mtc", 0},
    [PT_CYC] = {"cyc", 0},          [PT_CBR] = {"cbr", 0},       [PT_MODE_EXEC] = {"exec", ~3ULL},
    [PT_MODE_TSX] = {"tsx", ~3ULL}, [PT_PIP] = {"pip", 0},       [PT_VMCS] = {"vmcs", 0},
    [PT_PSB] = {"psb", 0},          [PT_PSBEND] = {"psbend", 0}, [PT_OVF] = {"ovf", 0},
    [PT_TRACE_STOP] = {"stop", 0},  [PT_MNT] = {"mnt", 0},       [PT_PTW] = {"ptw", 0},
    [PT_MWAIT] = {"mwait", 0},      [PT_PWRE] = {"pwre", 0xff},  [PT_EXSTOP] = {"exstop", 0},
    [PT_PWRX] = {"pwrx", ~0xffULL},
};

static struct pt_packet first_packet(const u8 *bytes, size_t size)
{
    return pt_read(&(struct pt_reader){.bytes = bytes, .size = size});
}

static void expect_truncated_when_short(const u8 *bytes, size_t size)
{
    while (--size) {
        u8 *copy = memcpy(mem_alloc(size, 1), bytes, size);
        assert_int_equal(first_packet(copy, size).type, PT_TRUNCATED);
        free(copy);
    }
}

/* Returns the packet's type. */
static unsigned compare_with_referee(const u8 *bytes, size_t size)
{
    struct pt_packet ours = first_packet(bytes, size);
    struct referee_packet theirs = referee_packet(bytes, size);
    if (ours.type == PT_BAD) {
        /* libipt leaves a MODE with both low bits to its next layer, and allows a CYC one more byte. */
        assert_true(!theirs.name || (bytes[0] == 0x99 && theirs.payload == 3) || theirs.size == 10);
    } else if (TYPES[ours.type].name) {
        assert_non_null(theirs.name);
        assert_string_equal(TYPES[ours.type].name, theirs.name);
        assert_int_equal(ours.size, theirs.size);
        assert_int_equal(ours.detail, theirs.detail);
        assert_int_equal(ours.payload & ~TYPES[ours.type].ignored, theirs.payload);
    }
    expect_truncated_when_short(bytes, ours.size);
    return ours.type;
}

static void every_opcode_reads_as_in_libipt(void **state)
{
    (void)state;
    bool is_seen[COUNT_OF(TYPES)] = {0};
    unsigned seed = 1;
    for (unsigned lead = 0; lead <= UINT16_MAX; lead++) {
        u8 bytes[PT_PSB_SIZE] = {(u8)lead, (u8)(lead >> 8)};
        for (size_t i = 2; i < sizeof bytes; i++)
            bytes[i] = (u8)rand_r(&seed);
        is_seen[compare_with_referee(bytes, sizeof bytes)] = true;
    }
    static const char *const rare[] = {"psb", "tma:1ff00abcd", "mnt:1122334455667788",
                                       "raw:02a3000000000000"};
    for (size_t i = 0; i < COUNT_OF(rare); i++) {
        perf_bytes bytes = {0};
        pt_write(&bytes, "%s", rare[i]);
        is_seen[compare_with_referee(bytes.items, bytes.count)] = true;
        VEC_FREE(&bytes);
    }
    for (size_t type = 0; type < COUNT_OF(TYPES); type++)
        assert_true(is_seen[type] || !TYPES[type].name);
}

static void newer_packets_and_fup_bits(void **state)
{
    (void)state;
    static const struct pt_packet expected[] = {
        {PT_CFE, 4, 1, true, 14},    {PT_EVD, 11, 2, false, 0x30},
        {PT_TRIG, 3, 0x20, true, 5}, {PT_TRIG, 5, 0x40, false, 0x123407},
        {PT_BBP, 3, 4, false, 1},    {PT_BIP, 5, 3, false, 0xaabbccdd},
        {PT_MTC, 2, 0, false, 9},    {PT_BBP, 3, 8, false, 4},
        {PT_BIP, 9, 31, false, 7},   {PT_BEP, 2, 0, true, 0},
        {PT_TNT, 1, 1, false, 0},    {PT_PTW, 10, 8, true, 1},
        {PT_EXSTOP, 2, 0, true, 0},  {PT_TRUNCATED, 0, 0, false, 0}};
    perf_bytes bytes = {0};
    pt_write(&bytes, "raw:0213810e evd/2:30 raw:d9a005 raw:d940073412 raw:026381 raw:1cddccbbaa mtc:9 bbp:4 "
                     "bip/1f:7 bep+ raw:04 ptw+:1 exstop+");
    struct pt_reader reader = {.bytes = bytes.items, .size = bytes.count};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct pt_packet packet = pt_read(&reader);
        assert_int_equal(packet.type, expected[i].type);
        assert_int_equal(packet.size, expected[i].size);
        assert_int_equal(packet.detail, expected[i].detail);
        assert_int_equal(packet.has_fup, expected[i].has_fup);
        assert_int_equal(packet.payload, expected[i].payload);
    }
    VEC_FREE(&bytes);
}

static void a_psb_is_found_at_any_offset(void **state)
{
    (void)state;
    static const char *const leads[] = {"", "raw:0282", "raw:82", "raw:028202820282028202820282028200"};
    for (size_t pads = 0; pads < 24; pads++) {
        for (size_t lead = 0; lead < COUNT_OF(leads); lead++) {
            perf_bytes bytes = {0};
            for (size_t i = 0; i < pads; i++)
                pt_write(&bytes, "pad");
            pt_write(&bytes, "%s psb psbend psb", leads[lead]);
            size_t at = bytes.count - 2 * (size_t)PT_PSB_SIZE - 2;
            assert_int_equal(pt_find_psb(bytes.items, bytes.count), at);
            assert_int_equal(pt_find_psb(bytes.items, at + PT_PSB_SIZE), at);
            if (lead != 1)
                assert_int_equal(pt_find_psb(bytes.items, at + PT_PSB_SIZE - 1), at + PT_PSB_SIZE - 1);
            VEC_FREE(&bytes);
        }
    }
}

/* `joined` is NULL if a gap lies between the two snapshots. */
static void expect_joined(const char *old_packets, const char *new_packets, const char *joined)
{
    perf_bytes old = {0}, new = {0}, expected = {0};
    pt_write(&old, "%s", old_packets);
    pt_write(&new, "%s", new_packets);
    struct overlap overlap;
    assert_int_equal(pt_find_overlap(old.items, old.count, new.items, new.count, &overlap), joined != NULL);
    if (joined) {
        pt_write(&expected, "%s", joined);
        old.count = overlap.old_end;
        perf_put(&old, new.items + overlap.new_start, new.count - overlap.new_start);
        assert_int_equal(old.count, expected.count);
        assert_memory_equal(old.items, expected.items, expected.count);
    }
    VEC_FREE(&old);
    VEC_FREE(&new);
    VEC_FREE(&expected);
}

#define TIMED(n) " psb tsc:" #n " psbend tnt:TN"
#define SAME " psb psbend tnt:T"

static void snapshots_are_joined_where_they_overlap(void **state)
{
    (void)state;
    expect_joined(TIMED(1) TIMED(2), "raw:82" TIMED(2) " tnt:N" TIMED(3),
                  TIMED(1) TIMED(2) " tnt:N" TIMED(3));
    expect_joined(TIMED(1) TIMED(2), TIMED(1) TIMED(2), TIMED(1) TIMED(2));
    expect_joined(TIMED(1) " pad pad pad", TIMED(1) " tnt:N", TIMED(1) " tnt:N");
    expect_joined(TIMED(1) " psb raw:1902", TIMED(1) TIMED(2), TIMED(1) TIMED(2));
    expect_joined(TIMED(1) TIMED(2), TIMED(3), NULL);
    expect_joined("tnt:T", TIMED(1), NULL);
    /* Without a TSC, all that comes before must agree too. */
    expect_joined("tnt:N" SAME SAME, "tnt:N" SAME SAME SAME, "tnt:N" SAME SAME SAME);
    expect_joined("tnt:N" SAME, "tnt:NN" SAME, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_opcode_reads_as_in_libipt),
        cmocka_unit_test(newer_packets_and_fup_bits),
        cmocka_unit_test(a_psb_is_found_at_any_offset),
        cmocka_unit_test(snapshots_are_joined_where_they_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
