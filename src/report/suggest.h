/*
 * Finds what a mistyped name was meant to be, for "did you mean". Show it each name that exists, and it keeps
 * the closest, or the first of equals.
 */
#pragma once

#include "base/error.h"

/* Set `typed`, and leave the rest zero. */
struct suggestion {
    const char *typed;
    char *best; /* NULL while nothing is close */
    size_t cost;
};

/* A name is close if it is a few typos away, or contains what was typed. Case makes no difference. */
void suggestion_consider(struct suggestion *suggestion, const char *name);

/* Sets the error to "no WHAT 'TYPED'" and the best name, or else `hint`. Frees that name; returns false. */
bool suggestion_refuse(struct suggestion *suggestion, const char *what, const char *hint,
                       struct error *error);
