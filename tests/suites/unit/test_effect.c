/* What a branch does to the call stack at first sight, from real instructions. */
#include "calls/effect.h"
#include "support/trace_rig.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void edges_know_what_they_do_to_the_stack(void **state)
{
    (void)state;
    static const struct {
        u64 from, to;
        enum stack_effect effect;
    } expected[] = {
        {0x1000, 0x1f00, EFFECT_CALL},   {0x1005, 0x100a, EFFECT_NONE}, /* a call to the next instruction */
        {0x100a, 0x1010, EFFECT_NONE},                                  /* a call over an INT3 */
        {0x1010, 0x1005, EFFECT_RETURN}, {0x1011, 0x1000, EFFECT_NONE},
        {0x1011, 0x1f00, EFFECT_JUMP},   {0x1013, 0x1f00, EFFECT_ENTER},
        {0x1015, 0x1000, EFFECT_LEAVE},  {0x1017, 0x1020, EFFECT_NONE}, /* a call over a loop of PAUSE */
        {0x1020, 0x1026, EFFECT_CALL},                                  /* a call over other code */
    };
    struct rig *rig = rig_open("@1000 e8fb0e0000 e800000000 e801000000 cc c3 ffe0 0f05 48cf "
                               "e804000000 f390 ebfc e801000000 c3 c3 @1f00 c3");
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const struct block *block = graph_block(rig->graph, NULL, rig->regions, expected[i].from, 0);
        assert_int_equal(effect_of(graph_branch(rig->graph, block, rig->regions, expected[i].to, 0)),
                         expected[i].effect);
    }
    rig_close(rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(edges_know_what_they_do_to_the_stack)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
