#include "image/inlines.h"

#include "elf/dwarf_units.h"
#include "image/source.h"
#include "image/state.h"

#include <stdatomic.h>
#include <string.h>

bool inlines_are_known(struct image *image)
{
    image_load(image);
    const struct image_state *state = image_state_of(image);
    return state->dwarf_file && !state->loader->find_line;
}

static bool has_name(const void *symbol, const void *name)
{
    return strcmp(((const struct symbol *)symbol)->name, name) == 0;
}

static struct symbol *symbol_named(struct image_state *state, const char *name)
{
    u64 hash = hash_text(name);
    struct symbol *symbol = hash_find(&state->inlined_functions, hash, has_name, name);
    if (!symbol) {
        symbol = arena_alloc(&state->arena, sizeof *symbol);
        *symbol =
            (struct symbol){.name = name, .image = &state->image, .function = symbol, .role = SYMBOL_PLAIN};
        hash_add(&state->inlined_functions, hash, symbol);
    }
    return symbol;
}

/* Under the image's lock. */
static const struct inline_scope *copy_for(struct image_state *state, struct dwarf_scope *scope)
{
    if (!scope->caller || scope->note)
        return scope->note;
    const struct inline_scope *parent = copy_for(state, scope->caller);
    struct inline_scope copy = {.parent = parent,
                                .symbol =
                                    symbol_named(state, scope->whole_name ? scope->whole_name : "[inlined]"),
                                .depth = parent ? parent->depth + 1 : 0};
    scope->note = arena_copy(&state->arena, &copy, sizeof copy);
    return scope->note;
}

const struct inline_scope *inlines_at(struct image *image, u64 offset)
{
    struct image_state *state = image_state_of(image);
    u64 address;
    if (!inlines_are_known(image) || !elf_file_address_of(state->elf, offset, &address))
        return NULL;
    source_prepare(image);
    struct dwarf_scope *scope = dwarf_units_at(state->dwarf, address).scope;
    if (!scope || !scope->caller)
        return NULL;
    if (!scope->note) {
        pthread_mutex_lock(&state->lock);
        copy_for(state, scope);
        pthread_mutex_unlock(&state->lock);
    }
    return scope->note;
}
