/*
 * A loader is how one kind of image gets its contents. A new source of code needs only a loader, which it
 * passes to image_set_add() with a context of its own.
 */
#pragma once

#include "elf/source_line.h"
#include "image/types.h"

/* How an image of another kind gets its contents. */
struct image_loader {
    /* Fills in the image, with the help of image_build.h. It may load other images, but never in a circle. */
    void (*load)(struct image *image, void *context);
    /* Optional. Runs when the set closes, whether or not the image was loaded. */
    void (*release)(void *context);
    /* Optional: stands in for DWARF. `line` comes zeroed. Any thread may call it after the load. */
    void (*find_line)(void *context, u64 offset, struct source_line *line);
};
