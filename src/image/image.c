/* The life of one image: made, loaded once by its loader, closed. */
#include "elf/dwarf_sections.h"
#include "elf/open.h"
#include "image/state.h"

#include <stdatomic.h>

struct image *image_open(const struct search_places *places, const char *short_name, const char *long_name,
                         const struct build_id *build_id, const struct image_loader *loader, void *context)
{
    /* The names share the image's allocation, so that one that is never loaded stays small. */
    size_t names_size = 2 * strlen(short_name) + strlen(long_name) + sizeof "[]" + 2;
    struct image_state *state = mem_zalloc(1, sizeof *state + names_size);
    struct image *image = &state->image;
    char *next = (char *)(state + 1);
    image->short_name = next;
    image->long_name = next = stpcpy(next, short_name) + 1;
    state->unnamed.name = next = stpcpy(next, long_name) + 1;
    bool has_brackets = short_name[0] == '[';
    stpcpy(stpcpy(stpcpy(next, has_brackets ? "" : "["), short_name), has_brackets ? "" : "]");

    state->unnamed.image = image;
    state->unnamed.function = &state->unnamed;
    state->unnamed.role = SYMBOL_UNNAMED;
    if (build_id)
        image->build_id = *build_id;
    image->bits = 64;
    state->places = places;
    state->loader = loader;
    state->context = context;
    pthread_mutex_init(&state->lock, NULL);
    return image;
}

void image_close(struct image *image)
{
    struct image_state *state = image_state_of(image);
    if (state->loader->release)
        state->loader->release(state->context);
    dwarf_sections_close(state->dwarf);
    dwarf_sections_close(state->shared_dwarf);
    symbol_table_close(state->symbols);
    VEC_EACH (file, &state->owned_files)
        elf_file_close(*file);
    VEC_FREE(&state->owned_files);
    VEC_FREE(&state->functions_with_lsda);
    arena_free(&state->arena);
    pthread_mutex_destroy(&state->lock);
    free(state);
}

bool image_is_loaded(const struct image *image)
{
    return atomic_load_explicit(&image_state_of(image)->is_loaded, memory_order_acquire);
}

void image_load(struct image *image)
{
    struct image_state *state = image_state_of(image);
    if (image_is_loaded(image))
        return;
    pthread_mutex_lock(&state->lock);
    if (!image_is_loaded(image)) {
        state->symbols = symbol_table_open(image);
        state->loader->load(image, state->context);
        symbol_table_finish(state->symbols);
        if (!image->bytes && image->problem == PROBLEM_NONE)
            image_fail(image, PROBLEM_MISSING_CODE, "none", "%s holds no code", image->long_name);
        atomic_store_explicit(&state->is_loaded, true, memory_order_release);
    }
    pthread_mutex_unlock(&state->lock);
}

struct symbol *image_symbol_at(struct image *image, u64 offset)
{
    struct image_state *state = image_state_of(image);
    image_load(image);
    struct symbol *symbol = symbol_table_find(state->symbols, offset);
    return symbol ? symbol : &state->unnamed;
}

struct arena *image_arena(struct image *image)
{
    return &image_state_of(image)->arena;
}

struct symbol_table *image_symbols(struct image *image)
{
    return image_state_of(image)->symbols;
}

const struct search_places *image_search_places(const struct image *image)
{
    return image_state_of(image)->places;
}

void image_fail(struct image *image, enum problem_kind problem, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    image->problem = problem;
    image->problem_text = arena_strdup(image_arena(image), text);
    image->remedy = remedy;
    free(text);
}

void image_keep_elf(struct image *image, struct elf_file *file)
{
    if (file)
        VEC_PUSH(&image_state_of(image)->owned_files, file);
}

struct elf_file *image_find_elf(struct image *image, const struct wanted_elf *wanted)
{
    struct search_result result = elf_search(image_search_places(image), wanted);
    if (result.problem != PROBLEM_NONE)
        image_fail(image, result.problem, result.remedy, "%s", result.problem_text);
    free(result.problem_text);
    image_keep_elf(image, result.file);
    return result.file;
}
