/* Input: a jitdump. */
#include "harness.h"

#include "jit/jitdump.h"

void fuzz(struct cursor input)
{
    struct jitdump dump;
    problem_list problems = {0};
    REQUIRE(jitdump_parse(&dump, input.start, input.size, "jit-1.dump", &problems) || problems.count);
    VEC_EACH (function, &dump.functions) {
        touch_text(function->name);
        touch_bytes(input.start + function->offset, function->size);
        REQUIRE(jitdump_function_at(&dump, function->offset + function->size - 1) == function);
    }
    VEC_EACH (placement, &dump.placements) {
        touch_bytes(input.start + placement->offset, placement->size);
        REQUIRE(placement->address + placement->size > placement->address);
    }
    VEC_EACH (line, &dump.lines) {
        touch_text(line->file);
        REQUIRE(jitdump_line_at(&dump, line->offset)->offset == line->offset);
    }
    jitdump_free(&dump);
    problem_list_free(&problems);
}
