/* The text of `pt2db dump`. Packets are written by hand from their documented layouts. */
#include "cli/dump.h"
#include "perfdata/record.h"
#include "support/perf_checks.h"

#define PSB "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define BYTES(literal) literal, sizeof(literal) - 1

/* Holds the dump to these parts, in this order, and frees the builder. */
static void assert_dump(struct perf_builder *perf, const char *const *parts, size_t count)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct recording *recording = perf_open(perf);
    dump_print(out, recording);
    assert_int_equal(fclose(out), 0);
    assert_null(strchr(text, '\x1b'));
    const char *rest = text;
    for (size_t i = 0; i < count; i++) {
        assert_holds(rest, parts[i]);
        rest = strstr(rest, parts[i]) + strlen(parts[i]);
    }
    free(text);
    perf_close(perf, recording);
}

#define ASSERT_DUMP(perf, ...) \
    assert_dump(perf, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))

static struct perf_builder begin_pt(bool is_snapshot)
{
    struct perf_builder perf = {0};
    perf_begin_pt(&perf,
                  (struct perf_trace){.is_per_cpu = true, .is_timed = true, .is_snapshot = is_snapshot});
    perf_at(&perf, 2000000005, 1, 10, 11);
    return perf;
}

static void every_packet_has_its_text(void **state)
{
    (void)state;
    static const struct {
        const char *bytes;
        size_t size;
        const char *text;
    } packets[] = {
        {BYTES("\x71\x00\x10\x40\x81\xff\xff"), " TIP.PGE 0xffffffff81401000\n"},
        {BYTES("\x2d\x34\x12"), " TIP 0xffffffff81401234\n"},
        {BYTES(PSB), "82 ..  PSB\n"},
        {BYTES("\x3d\x78\x56"), "3d 78 56                          FUP 0x5678\n"},
        {BYTES("\x01"), " TIP.PGD no ip\n"},
        {BYTES("\x1a"), " TNT TNT\n"},
        {BYTES("\0\0\0"), " PAD x3\n"},
        {BYTES("\x19\x01\x02\x03\x04\x05\x06\x07"), " TSC 0x7060504030201\n"},
        {BYTES("\x02\x73\x34\x12\x00\x05\x01"), " TMA ctc=0x1234 fc=0x105\n"},
        {BYTES("\x59\xfe"), " MTC 0xfe\n"},
        {BYTES("\x1b"), " CYC 3\n"},
        {BYTES("\x02\x03\x1e\x00"), " CBR 30\n"},
        {BYTES("\x99\x05"), " MODE.Exec 64-bit if=1\n"},
        {BYTES("\x99\x02"), " MODE.Exec 32-bit if=0\n"},
        {BYTES("\x99\x22"), " MODE.TSX in_tx=0 abort=1\n"},
        {BYTES("\x02\x43\x01\x01\0\0\0\0"), " PIP cr3=0x1000 nr=1\n"},
        {BYTES("\x02\xc8\x05\0\0\0\0"), " VMCS 0x5000\n"},
        {BYTES("\x02\x23"), " PSBEND\n"},
        {BYTES("\x02\xf3"), " OVF\n"},
        {BYTES("\x02\x83"), " TraceStop\n"},
        {BYTES("\x02\xc3\x88\x09\0\0\0\0\0\0\0"), " MNT 0x9\n"},
        {BYTES("\x02\x92\xef\xbe\xad\xde"), " PTW 0xdeadbeef with FUP\n"},
        {BYTES("\x02\xc2\x20\0\0\0\x01\0\0\0"), " MWAIT hints=0x20 extensions=1\n"},
        {BYTES("\x02\x22\x80\x21"), " PWRE cstate=2 sub_cstate=1 hw=1\n"},
        {BYTES("\x02\x62"), " EXSTOP\n"},
        {BYTES("\x02\xa2\x15\x04\0\0\0"), " PWRX deepest_cstate=5 last_cstate=1 wake_reason=0x4\n"},
        {BYTES("\x02\x63\x84"), " BBP type=4 item_size=4\n"},
        {BYTES("\x14\x07\0\0\0"), " BIP item=2 0x7\n"},
        {BYTES("\x02\x33"), " BEP\n"},
        {BYTES("\x02\x53\x01\x08\0\0\0\0\0\0\0"), " EVD type=1 0x8\n"},
        {BYTES("\x02\x13\x81\x0e"), " CFE type=1 vector=14 with FUP\n"},
        {BYTES("\xd9\x40\x03\x10\x00"), " TRIG triggers=0x3 multiple=0 instructions=16\n"},
        {BYTES("\x05"), " not a packet\n"},
        {BYTES("\x19\x01"), " part of a packet\n"},
    };
    perf_bytes trace = {0};
    const char *texts[COUNT_OF(packets)];
    for (size_t i = 0; i < COUNT_OF(packets); i++) {
        perf_put(&trace, packets[i].bytes, packets[i].size);
        texts[i] = packets[i].text;
    }
    struct perf_builder perf = begin_pt(false);
    perf_add_trace(&perf, trace.items, trace.count, 0);
    assert_dump(&perf, texts, COUNT_OF(texts));
    VEC_FREE(&trace);
}

static void a_packet_may_span_buffers_but_not_a_loss(void **state)
{
    (void)state;
    struct perf_builder perf = begin_pt(false);
    perf_add_trace(&perf, BYTES("\x4d\x78"), 0);
    perf_add_trace(&perf, BYTES("\x56"), 0);
    perf_add_trace(&perf, BYTES("\x34\x12\x59"), PERF_AUX_FLAG_TRUNCATED);
    perf_add_trace(&perf, BYTES("\x06"), PERF_AUX_FLAG_TRUNCATED);
    ASSERT_DUMP(&perf, " TIP 0x12345678\n0x", "AUX [2.000000005 cpu 1 10/11] offset=0x3 size=3 truncated\n",
                "AUXTRACE idx=1 cpu=1 tid=11 offset=0x3 size=8", "  59 ", " part of a packet\n",
                "lost here\n", " TNT T\n", "lost here\n");
}

static void a_snapshot_is_read_from_its_first_psb(void **state)
{
    (void)state;
    struct perf_builder perf = begin_pt(true);
    perf_add_auxtrace(&perf, 0, BYTES("\x19\x19\x19" PSB "\x06"));
    perf_add_auxtrace(&perf, 0, BYTES("\x19\x19"));
    ASSERT_DUMP(&perf, " 3 bytes before the first PSB\n", " PSB\n", " TNT T\n", " 8 bytes without a PSB\n");
}

static void bts_records_have_their_file_offsets(void **state)
{
    (void)state;
    struct perf_builder perf = {0};
    perf_begin_bts(&perf, (struct perf_trace){0});
    perf_at(&perf, 0, 0, 10, 11);
    perf_add_trace(&perf, PERF_WORDS(0x1111, 0x2222, 0x10, 0, 0, 0, 5), 0);
    perf_finish(&perf);
    const u8 *first = memmem(perf.file.items, perf.file.count, PERF_WORDS(0x1111, 0x2222));
    char line[64];
    snprintf(line, sizeof line, "  0x%08tx  0x1111 -> 0x2222 predicted\n", first - perf.file.items);
    ASSERT_DUMP(&perf, "AUXTRACE_INFO Intel BTS\n", line, " padding\n", " part of a record\n");
}

static void records_come_in_file_order_with_their_fields(void **state)
{
    (void)state;
    struct perf_builder perf = begin_pt(false);
    perf_add_comm(&perf, "\x1b[2J", true);
    perf_at(&perf, 5, 0, 10, 11);
    perf_add_mmap(&perf, 0x1000, 0x2000, 0x400, "/bin/a", (const u8[20]){0xab});
    perf_add_fork(&perf, 20, 21);
    perf_add_itrace_start(&perf);
    perf_add_wide_switch(&perf, PERF_RECORD_MISC_SWITCH_OUT, 30, 31);
    perf_add_ksymbol(&perf, 0xff00, 16, 1, 1, "bpf_prog");
    perf_add_text_poke(&perf, 0xff10, "\x90", 1, "\xcc\x01", 2);
    perf_add_record(&perf, PERF_RECORD_LOST, 0, PERF_WORDS(100, 7));
    perf_add_record(&perf, PERF_RECORD_COMM, 0, NULL, 0);
    perf_add_record(&perf, 200, 0, NULL, 0);
    ASSERT_DUMP(
        &perf, "In perf.data:\n", "ID_INDEX ids=4\n", "COMM [2.000000005 cpu 1 10/11] 10/11 exec \\x1b[2J\n",
        "MMAP2 [0.000000005 cpu 0 10/11] 10/11 0x1000-0x3000 offset=0x400 code build_id=ab00", " /bin/a\n",
        "FORK", "20/21 parent=10/11\n", "ITRACE_START", "SWITCH_CPU_WIDE", " out next=30/31\n",
        " 0xff00 size=16 kind=1 removed bpf_prog\n", " 0xff10 old=90 new=cc01\n", " id=100 lost=7\n",
        "(damaged)\n", "     8  unknown type 200\n", "Problems\n", "lost-records", "bad-record");
}

static void samples_show_their_fields_and_their_trace(void **state)
{
    (void)state;
    struct perf_builder perf = begin_pt(false);
    perf_add_sched_switch(&perf, perf_add_sched_switch_event(&perf), 1, -1, "next");
    perf.event = perf_add_event(&perf, "loads",
                                perf_plain_attr(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK |
                                                PERF_SAMPLE_WEIGHT | PERF_SAMPLE_AUX));
    perf_add_sample(&perf, 0x40,
                    PERF_WORDS(2, 0xa, 0xb, 1, 0xc, 0xd, 0, 33, 16, 0x8202820282028202, 0x8202820282028202));
    ASSERT_DUMP(&perf, " sched:sched_switch ", " prev_pid=11 prev_state=1 next_comm=next next_pid=-1\n",
                " loads ip=0x40 period=1000 weight=33 chain=0xa,0xb branches=0xc->0xd\n", " PSB\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_packet_has_its_text),
        cmocka_unit_test(a_packet_may_span_buffers_but_not_a_loss),
        cmocka_unit_test(a_snapshot_is_read_from_its_first_psb),
        cmocka_unit_test(bts_records_have_their_file_offsets),
        cmocka_unit_test(records_come_in_file_order_with_their_fields),
        cmocka_unit_test(samples_show_their_fields_and_their_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
