/* A table of traces over one piece of code, with what each must decode to. */
#pragma once

#include "support/trace_rig.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

struct example {
    const char *packets, *text;
};

#define EXAMPLES(...)        \
    (const struct example[]) \
    {                        \
        __VA_ARGS__,         \
        {                    \
            NULL, NULL       \
        }                    \
    }

/* The text of each must also be the same if the trace is cut at any whole PSB+. Closes the rig. */
static inline void expect_examples(struct rig *rig, const struct example *examples)
{
    for (const struct example *example = examples; example->packets; example++) {
        assert_string_equal(rig_run(rig, example->packets), example->text);
        for (size_t cut = 0; (cut = rig_next_cut(rig, cut));) {
            rig_decode(rig, cut);
            assert_string_equal(rig_text(rig), example->text);
        }
    }
    rig_close(rig);
}

static inline struct rig *rig_showing(unsigned view, const char *code)
{
    struct rig *rig = rig_open(code);
    rig->view = view;
    return rig;
}
