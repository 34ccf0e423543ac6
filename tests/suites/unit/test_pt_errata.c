/* The processors' errata, by model. libipt must find the same instructions. */
#include "pt/errata.h"
#include "support/libipt_referee.h"
#include "support/pt_examples.h"

enum { BROADWELL = 0x3d, SKYLAKE = 0x4e, SKYLAKE_XEON = 0x55, GOLDMONT = 0x5c, UNAFFECTED = 0x37 };

#define CODE "@1000 90 7400 90 ffe0 @1010 90 0f01c3 @1020 e9db0f0000 @2000 90 c3"

static struct rig *rig_for(unsigned model)
{
    struct rig *rig = rig_open(CODE);
    rig->settings.errata = pt_errata(6, model);
    rig->filter_end = 0x2000;
    return rig;
}

static void expect_text(unsigned model, const char *packets, const char *text)
{
    expect_examples(rig_for(model), EXAMPLES({packets, text}));
}

static void expect_refereed(unsigned model, const char *packets, const char *text)
{
    struct rig *rig = rig_for(model);
    assert_string_equal(rig_run(rig, packets), text);
    char *theirs = referee_instructions(rig, model);
    assert_string_equal(rig_instructions(rig), theirs);
    free(theirs);
    rig_close(rig);
}

static void bdm70_false_fup_in_psb(void **state)
{
    (void)state;
    expect_refereed(BROADWELL, "at:1000 pge:1003 pgd", "begin:0>1003 end-jmp:1004>0");
    /* Older versions of libipt stumble here. */
    expect_text(BROADWELL, "at:1003 pgd at:1000 pge:1003 pgd", "end-jmp:1004>0 begin:0>1003 end-jmp:1004>0");
}

static void bdm64_wrong_target_before_an_abort(void **state)
{
    (void)state;
    const char *packets = "psb exec:1 tsx:1 fup:1003 psbend tip:1000 tsx:2 fup:1010 tip:1003 pgd";
    expect_refereed(BROADWELL, packets, "jmp:1004>1010 tx@1010(2) abort:1010>1003 end-jmp:1004>0");
    expect_text(UNAFFECTED, packets, "[mismatch] tx@1010(2) abort:1010>1003 end-jmp:1004>0");
}

static void skd007_overflow_truncates_a_cyc(void **state)
{
    (void)state;
    const char *packets = "at:1003 tip:1003 raw:ff ovf fup:1003 pgd";
    expect_refereed(SKYLAKE, packets, "jmp:1004>1003 [overflow] end-jmp:1004>0");
    expect_text(UNAFFECTED, packets, "jmp:1004>1003 end-async:1003>0");
}

static void skd010_no_fup_after_overflow(void **state)
{
    (void)state;
    expect_refereed(SKYLAKE, "psb exec:1 psbend ovf tip:1003 pgd", "[overflow] end-jmp:1004>0");
    expect_refereed(SKYLAKE, "psb exec:1 psbend ovf at:1003 fup:1004 pgd", "[overflow] end-async:1004>0");
}

static void skd022_fup_at_a_vm_entry(void **state)
{
    (void)state;
    const char *packets = "at:1010 fup:1011 pgd";
    expect_refereed(SKYLAKE, packets, "end-vmentry:1011>0");
    expect_refereed(UNAFFECTED, packets, "end-async:1011>0");
}

static void skl014_no_target_in_tip_pgd(void **state)
{
    (void)state;
    expect_refereed(SKYLAKE, "at:1020 pgd", "end-jmp:1020>2000");
}

static void skl168_lost_cyc_does_not_skew_the_rate(void **state)
{
    (void)state;
    struct rig *rig = rig_for(SKYLAKE);
    rig->view = SHOW_TIMES;
    assert_string_equal(
        rig_run(rig, "psb tsc:1000 cbr:20 fup:1003 psbend cyc:1 psb tsc:2000 cbr:20 fup:1003 psbend "
                     "cyc:10 tip:1003"),
        "t=1000 cbr@0(20) t=2010 jmp:1004>1003");
    rig_close(rig);
}

static void apl11_tip_pgd_after_overflow(void **state)
{
    (void)state;
    expect_refereed(GOLDMONT, "psb exec:1 psbend ovf pgd pge:1003 pgd",
                    "[overflow] begin:0>1003 end-jmp:1004>0");
}

static void apl12_false_fup_after_overflow(void **state)
{
    (void)state;
    const char *text = "[overflow] begin:0>1003 end-jmp:1004>0";
    expect_refereed(GOLDMONT, "psb exec:1 psbend ovf fup:1000 pge:1003 pgd", text);
    expect_refereed(GOLDMONT, "psb exec:1 psbend ovf fup:1000 psb exec:1 psbend pge:1003 pgd", text);
}

/* Older versions of libipt do not know this one. */
static void skz84_garbled_tma(void **state)
{
    (void)state;
    const char *packets = "at:1003 tsc:1 tma:ff0000 raw:05 pgd";
    expect_text(SKYLAKE_XEON, packets, "end-jmp:1004>0");
    expect_text(SKYLAKE, packets, "[bad-packet]");
}

/* libipt does not know this one. */
static void goldmont_fup_just_past_a_branch(void **state)
{
    (void)state;
    const char *packets = "at:1003 fup:1006 tip:1000";
    expect_text(GOLDMONT, packets, "async:1006>1000");
    expect_text(UNAFFECTED, packets, "[mismatch] async:1006>1000");
}

static void other_families(void **state)
{
    (void)state;
    assert_int_equal(pt_errata(19, 1), ERRATUM_SKD022 | ERRATUM_SKZ84);
    assert_int_equal(pt_errata(15, BROADWELL), 0);
    assert_int_equal(pt_errata(6, 0x100 + BROADWELL), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bdm70_false_fup_in_psb),
        cmocka_unit_test(bdm64_wrong_target_before_an_abort),
        cmocka_unit_test(skd007_overflow_truncates_a_cyc),
        cmocka_unit_test(skd010_no_fup_after_overflow),
        cmocka_unit_test(skd022_fup_at_a_vm_entry),
        cmocka_unit_test(skl014_no_target_in_tip_pgd),
        cmocka_unit_test(skl168_lost_cyc_does_not_skew_the_rate),
        cmocka_unit_test(apl11_tip_pgd_after_overflow),
        cmocka_unit_test(apl12_false_fup_after_overflow),
        cmocka_unit_test(skz84_garbled_tma),
        cmocka_unit_test(goldmont_fup_just_past_a_branch),
        cmocka_unit_test(other_families),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
