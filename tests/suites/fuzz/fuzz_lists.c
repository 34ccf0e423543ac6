/* Input: text, which is read as kallsyms, as modules and as perf-PID.map. */
#include "harness.h"

#include "image/build.h"
#include "image/set.h"
#include "jit/perf_map.h"
#include "kernel/kallsyms.h"

struct lists {
    struct kallsyms kallsyms;
    perf_map map;
};

static void load(struct image *image, void *context)
{
    const struct lists *lists = context;
    kallsyms_add_to(&lists->kallsyms, image_symbols(image), 0, UINT64_MAX, 0);
    VEC_EACH (module, &lists->kallsyms.modules)
        kallsyms_add_to(&lists->kallsyms, image_symbols(image), module->address,
                        module->address + module->size, 0);
    VEC_EACH (entry, &lists->map)
        symbol_table_add(
            image_symbols(image),
            &(struct symbol_entry){.start = entry->start, .size = entry->size, .name = entry->name});
}

static void look_up(struct image *image, u64 offset)
{
    const struct symbol *symbol = image_symbol_at(image, offset);
    REQUIRE(symbol->role == SYMBOL_UNNAMED || (symbol->start <= offset && offset < symbol->end));
    touch_text(symbol->function->name);
}

void fuzz(struct cursor input)
{
    static const struct image_loader loader = {.load = load};
    struct text text = {(const char *)input.start, input.size};
    problem_list problems = {0};
    struct arena arena = {0};
    struct lists lists = {.map = perf_map_parse(text, "perf-1.map", &arena, &problems)};
    kallsyms_parse(&lists.kallsyms, text, "kallsyms", &problems);
    kallsyms_parse_modules(&lists.kallsyms, text, "modules", &problems);
    if (kallsyms_address_of(&lists.kallsyms, "_text") & 1)
        kallsyms_slide(&lists.kallsyms, 1 << 30);

    struct image_set *images = image_set_open(&(struct search_places){0});
    struct image *image = image_set_add(images, "lists", "/lists", NULL, &loader, &lists);
    VEC_EACH (symbol, &lists.kallsyms.symbols) {
        REQUIRE(kallsyms_has(&lists.kallsyms, symbol->name, symbol->address) || symbol->is_in_module);
        look_up(image, symbol->address);
    }
    VEC_EACH (entry, &lists.map)
        look_up(image, entry->start + entry->size);

    image_set_close(images);
    kallsyms_free(&lists.kallsyms);
    VEC_FREE(&lists.map);
    arena_free(&arena);
    problem_list_free(&problems);
}
