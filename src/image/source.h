/*
 * Source lines and inlined functions, as `addr2line -f -i` gives them. These calls want a loaded image, and
 * any number of threads may make them at once, also for one image. An image may have no lines at all.
 */
#pragma once

#include "base/memory.h"
#include "elf/source_line.h"
#include "image/image.h"

/* Whether source_find() may find anything. */
bool source_is_available(const struct image *image);

/* Optional: does now what the first source_find() would have to, which is mostly to inflate the DWARF. */
void source_prepare(struct image *image);

/*
 * Fills in `lines[i]` for each of the rising `offsets[i]`. What they point to is in `arena` or the image.
 * Only the compilation units that hold the offsets are read. To share a big image among threads, give each a
 * stretch of the offsets and an arena of its own; each call also steps over the units before those, which
 * takes 10 ms for all of libc's.
 */
void source_find(struct image *image, const u64 *offsets, size_t count, struct source_line *lines,
                 struct arena *arena);
