/*
 * What the user sees while a conversion runs: a bar, if standard error is a terminal or --progress asks, and
 * one warning if the database looks too large for the disk.
 */
#pragma once

#include "db/convert.h"

struct progress_options {
    bool is_quiet, is_survey;
    bool wants_bar; /* even if it is quiet, or there is no terminal */
};

struct progress {
    const char *output_name;
    u64 free_bytes; /* on the output's file system, before anything was written */
    bool has_warned, is_quiet, is_survey;
    bool shows_bar;
    u64 began_ns, next_draw_ns;
};

void progress_begin(struct progress *progress, int output, const char *output_name,
                    struct progress_options options);

/* A conversion's on_progress, with a struct progress as its context. */
void progress_update(void *context, const struct conversion_progress *state);

/* Takes the bar off the screen, if it is there. Async-signal-safe. */
void progress_erase(void);
