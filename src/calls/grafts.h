/*
 * In a zoom, gives a tree (stack.h) the callers that its window of time does not show, from the survey.
 *
 *     survey:  main > serve > handle > parse       the window holds only `parse`, and a little of `handle`
 *     tree:                   handle > parse       so `handle` is its outermost root, and gets main > serve
 *
 * That root is the innermost frame to last through the whole tree, so it is found by its times, whatever
 * recursion there is. Its name only confirms it. A tree that does not fit is left as it is.
 */
#pragma once

#include "calls/roots.h"
#include "plan/setup.h"

#include <string.h>

/* Zero but for `setup` is a new one. */
struct grafts {
    const struct setup *setup;
    const struct function **functions; /* beside the zoom's frames, as far as they have been needed */
    VEC(struct frame_range) threads;
    VEC(const struct known_frame *) chain;
    struct hash_set symbols; /* those that no image has */
    struct arena arena;
};

void grafts_free(struct grafts *grafts);

/* Whether one of the zoom's calls lies within this root. */
bool grafts_hold_sought_call(const struct grafts *grafts, const struct thread *thread,
                             const struct frame *root);

/* For roots that have all ended, innermost first. NULL if no frame of the survey is the outermost. */
const struct known_frame *grafts_find_root(struct grafts *grafts, const struct thread *thread,
                                           const root_list *roots);

/* These two take that frame, and return how many roots they have added. */

/* Adds the frames between roots that no return has shown: those that have made tail calls. */
size_t grafts_add_between(struct grafts *grafts, const struct known_frame *found, root_list *roots);
/* Adds its callers. The outermost `supplied` roots are some of them already. */
size_t grafts_add_callers(struct grafts *grafts, const struct known_frame *found, size_t supplied,
                          root_list *roots);

static inline bool known_function_is(const struct known_function *known, const struct function *function)
{
    return known->raw_name && function->symbol ? strcmp(known->raw_name, function->symbol->name) == 0
                                               : !known->raw_name && !function->symbol;
}

static inline bool known_thread_is(struct known_thread known, const struct thread *thread)
{
    return known.tid == thread->tid && known.machine_pid == thread->machine->pid;
}
