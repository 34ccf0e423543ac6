/*
 * A loader is how one kind of image gets its contents. A new source of code needs only a loader, which it
 * passes to image_set_add() with a context of its own.
 */
#pragma once

#include "elf/source_line.h"
#include "image/types.h"

struct image_loader {
    /* Fills in the image, with the help of build.h. It may load other images, but never in a circle. */
    void (*load)(struct image *image, void *context);
    /* Optional. Runs when the image is closed, whether or not it was loaded. */
    void (*release)(void *context);
    /*
     * Optional: gives source lines, instead of DWARF. `line` is zero on entry. Any thread may call it after
     * the load.
     */
    void (*find_line)(void *context, u64 offset, struct source_line *line);
};
