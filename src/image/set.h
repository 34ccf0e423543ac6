/*
 * The owner of all images. Making an image touches no disk; image_load() does, once. Everything here but
 * image_set_close() is thread-safe, and an image lives as long as its set.
 */
#pragma once

#include "image/elf_search.h"
#include "image/image.h"

struct image_set;

/* The strings in `places` must outlive the set. */
struct image_set *image_set_open(const struct search_places *places);
void image_set_close(struct image_set *set);

/*
 * The one image for a path as recorded ("[vdso]" too, and with or without " (deleted)"), a build-id and a
 * guest's root directory. The last two may be NULL or empty.
 */
struct image *image_set_elf(struct image_set *set, const char *path, const struct build_id *build_id,
                            const char *root_dir);

/* Always a new image. The names are copied; `build_id` may be NULL; `loader` must outlive the set. */
struct image *image_set_add(struct image_set *set, const char *short_name, const char *long_name,
                            const struct build_id *build_id, const struct image_loader *loader,
                            void *context);

/* In the order in which they were made. */
size_t image_set_count(struct image_set *set);
struct image *image_set_at(struct image_set *set, size_t index);
