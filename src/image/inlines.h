/*
 * The inlined functions at offsets of an image, by its DWARF. Only the compilation units that hold the
 * offsets are read, each once. All of this is thread-safe, and what it gives lives as long as the image.
 */
#pragma once

#include "image/image.h"

/* One inlined copy of a function. Each copy has one such object. */
struct inline_scope {
    const struct inline_scope *parent; /* NULL if inlined straight into the real function */
    /*
     * Made up, and the same for all copies with one name in the image. That is the linkage name, or else one
     * qualified by namespaces and classes. It starts and ends at 0.
     */
    struct symbol *symbol;
    u32 depth; /* from 0 */
};

/* Whether inlines_at() may find anything. Loads the image. */
bool inlines_are_known(struct image *image);

/* The innermost inlined copy that holds the instruction, or NULL. Loads the image. */
const struct inline_scope *inlines_at(struct image *image, u64 offset);
