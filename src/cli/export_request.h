/* The command line of `pt2db export`. */
#pragma once

#include "plan/selection.h"
#include "report/flame.h"

enum export_format { FORMAT_FLAMEGRAPH, FORMAT_FOLDED, FORMAT_PERFETTO, FORMAT_PFTRACE, FORMATS };

struct export_request {
    enum export_format format;
    const char *database, *output;
    bool wants_help, force, has_measure, wants_typical;
    enum flame_measure measure;
    const char *event; /* or NULL */
    u64 call_id, around_id, until_id;
    u64 shortest_ns, most_slices; /* the second is 0 for the default */
    struct selection selection;   /* only its windows and tids */
};

/* The selection must be freed even if this fails. */
bool export_request_parse(struct export_request *request, int argc, char **argv, struct error *error);
