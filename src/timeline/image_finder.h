/* What address spaces need to find the images that records name. It never changes once open. */
#pragma once

#include "base/hash.h"
#include "base/problem_log.h"
#include "image/set.h"
#include "perfdata/facts.h"
#include "perfdata/sideband.h"
#include "timeline/types.h"

struct image_finder {
    const struct recording *recording;
    struct timeline_options options;
    struct image_set *images;
    struct problem_log *log;
    struct hash_set build_ids; /* those of the header, by machine and path */
};

void image_finder_open(struct image_finder *finder, const struct recording *recording,
                       const struct timeline_options *options);
void image_finder_close(struct image_finder *finder);

/* From the header; NULL if it has none. */
const struct build_id *image_finder_build_id(const struct image_finder *finder, const struct machine *machine,
                                             const char *path);
/* The record's own, or else the header's. */
const struct build_id *image_finder_mapped_build_id(const struct image_finder *finder,
                                                    const struct machine *machine,
                                                    const struct sideband_mmap *mmap);

/* Where a machine's files are, if not under symfs or at their own paths; or NULL. */
const char *image_finder_root(const struct image_finder *finder, const struct machine *machine);
