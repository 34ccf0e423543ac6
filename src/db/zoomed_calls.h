/* In a zoom, finds the survey's calls again among the rows of `calls`, as those are made. */
#pragma once

#include "db/writer.h"

/* A row that may be one of the zoom's `calls`. */
struct sighting {
    size_t call;
    u64 id;
    bool is_exact; /* in its times and counts */
    bool has_true_callers;
};

typedef VEC(struct sighting) sighting_list;

/* On any thread. */
void zoomed_calls_look_at(const struct zoom *zoom, const struct call_row *row, sighting_list *sightings);

/* For all sightings, in order of id. Writes the typical calls, and sets the result's `zoomed_call_id`. */
void zoomed_calls_write(struct writer *writer, const sighting_list *sightings);
