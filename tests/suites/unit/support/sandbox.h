/* A folder to make files in, and a child process for code that prints, exits or is killed. */
#pragma once

#include "base/types.h"

/* A cmocka setup and teardown: the test runs in a new, empty working directory. */
int sandbox_enter(void **state);
int sandbox_leave(void **state);
#define SANDBOXED(test) cmocka_unit_test_setup_teardown(test, sandbox_enter, sandbox_leave)

void sandbox_write(const char *path, const char *text);
/* These two results last until the next call. */
const char *sandbox_read(const char *path);
/* The names in a folder, hidden ones too, sorted and joined by spaces. */
const char *sandbox_list(const char *path);

struct child_result {
    int status; /* its exit status, or minus the signal that ended it */
    char out[16384], err[16384];
};

/* `run` returns the child's exit status. It must not use cmocka's assertions. */
struct child_result sandbox_run(int (*run)(void *context), void *context);
