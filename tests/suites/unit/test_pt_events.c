/* Samples that are not branches. trace/detail.h lists the values in brackets. */
#include "support/pt_examples.h"

static void ptwrite_finds_its_instruction(void **state)
{
    (void)state;
    expect_examples(rig_open("@1000 90 f30faee0 f30faee0 ebf5"),
                    EXAMPLES({"at:1000 ptw4:1 ptw:ffffffffffffffff ptw:3",
                              "ptwrite@1001(1) ptwrite@1005(ffffffffffffffff) jmp:1009>1000 ptwrite@1001(3)"},
                             {"at:1000 ptw+:1 fup:1005", "ptwrite@1005(1,1)"},
                             {"at:1000 ptw+:1 fup:1005 ptw+:2 fup:1005",
                              "ptwrite@1005(1,1) jmp:1009>1000 ptwrite@1005(2,1)"},
                             {"psb psbend ptw+:1 fup:1001 ptw:2", "ptwrite@1001(1,1) ptwrite@0(2)"},
                             {"at:1000 ptw+:1", "ptwrite@0(1)"}));
}

/* perf's stand-in: a jump over a marker, then 64 times "shl rax; jc next". */
static struct rig *open_emulated_ptwrite(void)
{
    struct rig *rig = rig_open("@1000 eb10 0f0b 706572662c707477726974652020 @2000 7400 48cf");
    for (size_t bit = 0; bit < 64; bit++)
        memcpy(rig->pages[0] + 18 + 5 * bit, (u8[]){0x48, 0xd1, 0xe0, 0x72, 0x00}, 5);
    return rig;
}

static void write_emulated_ptwrite(struct rig *rig, const char *packets_halfway)
{
    const u64 payload = 0x8123456789abcdef;
    rig->trace.count = 0;
    pt_write(&rig->trace, "at:1000");
    for (int bit = 63; bit >= 0; bit--)
        pt_write(&rig->trace, "tnt:%c %s", "NT"[payload >> bit & 1], bit == 32 ? packets_halfway : "");
}

static void emulated_ptwrite_is_made_of_64_bits(void **state)
{
    (void)state;
    static const char *const interludes[] = {"", "fup:10b2 tip:2000 tnt:T tip:10b2", "fup:10b2 pgd pge:10b2",
                                             "at:10b2"};
    struct rig *rig = open_emulated_ptwrite();
    for (size_t i = 0; i < COUNT_OF(interludes); i++) {
        write_emulated_ptwrite(rig, interludes[i]);
        rig_decode(rig, 0);
        assert_non_null(strstr(rig_text(rig), "ptwrite@1000(8123456789abcdef,1)"));
        assert_int_equal(rig->output.details.count, 1);
    }
    rig_close(rig);
}

static void emulated_ptwrite_outlasts_a_cut(void **state)
{
    (void)state;
    static const struct {
        const char *interlude, *expected;
    } examples[] = {{"at:10b2", "ptwrite@1000(8123456789abcdef,1)"},
                    {"at:10b2 mtc:1 cyc:9", "ptwrite@1000(8123456789abcdef,1)"},
                    {"at:10b2 fup:10b2 tip:2000 tnt:T tip:10b2", "[unsupported]"},
                    {"fup:10b2 tip:2000 at:2000 tnt:T tip:10b2", "[unsupported]"}};
    struct rig *rig = open_emulated_ptwrite();
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        write_emulated_ptwrite(rig, examples[i].interlude);
        rig_decode(rig, rig_next_cut(rig, 0));
        assert_non_null(strstr(rig_text(rig), examples[i].expected));
        assert_int_equal(rig->output.details.count + rig->output.holes.count, 1);
    }
    rig_close(rig);
}

static void transactions_set_the_state(void **state)
{
    (void)state;
    expect_examples(rig_showing(SHOW_STATE, "@1000 c7f80a000000 7400 0f01d5 c3 @1010 c3"),
                    EXAMPLES({"at:1000 tsx:1 fup:1000 tnt:T tsx:0 fup:1008 tip:1000",
                              "state=400 tx@1000(0) jcc:1006>1008 state=0 tx@1008(1) ret:100b>1000"},
                             {"psb tsx:1 fup:1006 psbend tnt:T tsx:2 fup:1008 tip:1010",
                              "state=400 jcc:1006>1008 state=0 tx@1008(2) abort:1008>1010"},
                             {"at:1006 tsx:0 fup:1006 tnt:T", "jcc:1006>1008"},
                             {"psb psbend tsx:1 pge:1006", "state=400 begin:0>1006"}));
}

static void power_events_share_the_address_of_exstop(void **state)
{
    (void)state;
    expect_examples(
        rig_open("@1000 90 0f01c9 c3"),
        EXAMPLES({"at:1000 mwait:100000021 pwre:2100 exstop+ fup:1001 pwrx:152 tip:1000",
                  "mwait@1001(21,1) pwre@1001(2,1) exstop@1001(1) pwrx@0(2,5,1) ret:1004>1000"},
                 {"psb psbend pwre:1080 exstop pwrx:811", "pwre@0(1,0,1) exstop@0(0) pwrx@0(1,1,8)"},
                 {"psb psbend exstop+ fup:1001 pge:1000", "exstop@1001(1) begin:0>1000"},
                 {"at:1000 pwre:1000 at:1000 exstop+ fup:1001", "pwre@0(1) exstop@1001(1)"},
                 {"psb cbr:20 psbend cbr:20 cbr:21 psb cbr:21 psbend psb cbr:8 psbend",
                  "cbr@0(20) cbr@0(21) cbr@0(8)"}));
}

static void no_number_of_waiting_events_is_too_many(void **state)
{
    (void)state;
    struct rig *rig = rig_open("");
    for (int i = 0; i < 100; i++)
        pt_write(&rig->trace, "pwre:1000");
    rig_decode(rig, 0);
    assert_int_equal(rig->output.details.count, 100);
    rig_close(rig);
}

static void event_trace_names_interrupts(void **state)
{
    (void)state;
    struct rig *rig = rig_showing(SHOW_STATE, "@1000 90 fa fb c3 @2000 48cf");
    rig->settings.has_event_trace = true;
#define ON "psb exec:5 fup:1000 psbend "
    expect_examples(rig,
                    EXAMPLES({ON "evd/0:dead cfe:0e81 fup:1001 exec:1 tip:2000 cfe:02 exec:5 tip:1001",
                              "evt@1001(1,e,1,dead) iflag@1001(1,0,1) state=2000 async:1001>2000 "
                              "evt@2000(2,0,1) iflag@2000(0,1,1) "
                              "state=0 iret:2000>1001"},
                             {ON "exec:1 fup:1001 exec:5 fup:1002 tip:1000",
                              "iflag@1001(1) state=2000 iflag@1002(0,1) state=0 ret:1003>1000"},
                             {ON "evd/1:7 evd/2:30 evd/9:1 cfe:88 fup:1001 pgd",
                              "evt@1001(8,0,1,0,7,30) end-async:1001>0"},
                             {"psb exec:5 psbend cfe:2001 cfe:82 fup:2000", "evt@0(1,20) evt@2000(2,0,1)"},
                             {ON "trig:0180 fup:1001 trig:0100 mnt:1 tip:1000", "ret:1003>1000"}));
}

static void pebs_blocks_become_samples(void **state)
{
    (void)state;
    expect_examples(
        rig_open("@1000 90 7400 c3"),
        EXAMPLES(
            {"at:1000 bbp:4 bip/0:1001 mtc:1 bip/1:7 bep tnt:T", "pebs0@1001 pebs1@1001 jcc:1001>1003"},
            /* Item 2 is RAX, perf's register 0, and item 0 the flags, its register 9. */
            {"at:1000 bbp:1 bip/0:246 bip/2:aa bep+ fup:1001", "pebs0@1001(0,aa)(9,246)"},
            {"at:1000 bbp:8 bip/0:10 bip/1:20 bip/2:8000000000000005 bip/3:1 bep", "pebs0@0(0,10,20,1,5)"},
            {"at:1000 bbp:10 bip/0:1 bbp:84 raw:0401100000 bep", "pebs0@1001"},
            {"at:1000 bbp:4 bip/0:1001 ovf fup:1000 tnt:N tip:1000", "[overflow] ret:1003>1000"}));
}

static void pebs_memory_block_gives_address_and_weight(void **state)
{
    (void)state;
    struct rig *rig = rig_open("@1000 90");
    rig_run(rig, "at:1000 bbp:5 bip/0:beef bip/2:2a00000007 bip/3:300000000 bep");
    assert_int_equal(rig->output.samples.items[0]->key.to_ip, 0xbeef);
    assert_int_equal(rig->output.samples.items[0]->key.count, RIG_PEBS_PERIOD);
    assert_int_equal(rig->output.extras.items[0].weight, 0x2a);
    assert_int_equal(rig->output.extras.items[0].transaction, 3);
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ptwrite_finds_its_instruction),
        cmocka_unit_test(emulated_ptwrite_is_made_of_64_bits),
        cmocka_unit_test(emulated_ptwrite_outlasts_a_cut),
        cmocka_unit_test(transactions_set_the_state),
        cmocka_unit_test(power_events_share_the_address_of_exstop),
        cmocka_unit_test(no_number_of_waiting_events_is_too_many),
        cmocka_unit_test(event_trace_names_interrupts),
        cmocka_unit_test(pebs_blocks_become_samples),
        cmocka_unit_test(pebs_memory_block_gives_address_and_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
