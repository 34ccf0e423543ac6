/*
 * An image is one source of code and names: an ELF file, a kernel, a jitdump. Places within it are file
 * offsets. It is loaded on first use, by any thread, and does not change afterwards.
 */
#pragma once

#include "image/loader.h"
#include "image/search_places.h"
#include "image/types.h"

struct image *image_open(const struct search_places *places, const char *short_name, const char *long_name,
                         const struct build_id *build_id, const struct image_loader *loader, void *context);
void image_close(struct image *image);

/* Returns when the image is loaded, by this thread or another. It holds up no user of another image. */
void image_load(struct image *image);
bool image_is_loaded(const struct image *image);

/* Never NULL: an offset without a name gives the image's SYMBOL_UNNAMED, "[libfoo.so]". Thread-safe. */
struct symbol *image_symbol_at(struct image *image, u64 offset);

/*
 * Where an exception lands in the frame that is in the call which returns to `return_offset`, by the
 * function's LSDA; 0 if nowhere. Thread-safe.
 */
u64 image_landing_pad(struct image *image, u64 return_offset);
