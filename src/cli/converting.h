/* A conversion as a command: opens its input and output, shows progress, and reports what came of it. */
#pragma once

#include "cli/options.h"

/* May refuse the recording once it is open. */
struct recording_check {
    bool (*run)(void *context, const struct recording *recording, struct error *error);
    void *context;
};

/* Returns an enum exit_status. `check` may be NULL. */
int converting_run(struct options *options, const struct recording_check *check);

/* Says why, if it returns NULL. For `scratch_directory` see recording_open(). */
struct recording *converting_open_input(struct options *options, const char *scratch_directory);
