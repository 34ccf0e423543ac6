/*
 * The tree behind a flame graph. It holds the frames of a scope (scope.h), merged wherever their names and
 * those of all their callers are the same, across threads too. A node's total is never less than the sum of
 * its children's.
 *
 * Nothing here recurses, since the tree is as deep as the traced program's stack was.
 */
#pragma once

#include "base/vec.h"
#include "report/scope.h"

#include <stdio.h>

/* What the width of a node stands for. If the trace lacks one of the first three, the next is used. Only
 * samples have the last. */
enum flame_measure { FLAME_CPU_TIME, FLAME_TIME, FLAME_INSTRUCTIONS, FLAME_BRANCHES, FLAME_EVENTS };

extern const char *const FLAME_MEASURE_NAMES[FLAME_EVENTS + 1];

enum flame_kind {
    FLAME_GROUP, /* no frame: the root "all", or a command name */
    FLAME_FUNCTION,
    FLAME_OUTSIDE, /* a system call, an interrupt, a guest or untraced code, and all below it */
};

struct flame_node {
    struct flame_node *parent; /* NULL for the root */
    const char *name;
    enum flame_kind kind;
    size_t depth;
    u64 calls; /* or samples */
    u64 totals[FLAME_EVENTS + 1];
    u64 typical; /* the sum over the typical calls, in the chosen measure */
    /* In the chosen measure. `start` is its left edge: children lie by name from their parent's start. */
    u64 start, total, self;
};

struct flame {
    enum flame_measure measure;
    i64 call_id;          /* if not 0 that call is the root; else the root has the commands below it */
    struct span span;     /* as in the scope */
    size_t typical_count; /* of the calls or spans that it is compared with */
    const char *event;    /* whose samples it is made from; or NULL */
    VEC(struct flame_node *) nodes; /* each before its children; none has a total of 0 */
    struct arena arena;
};

struct flame_options {
    enum flame_measure measure; /* the first from this one on that the scope has is used */
    bool uses_samples;          /* ordinary ones, in place of frames; the scope must be whole threads */
    const char *event;          /* of those; NULL for the default */
    const span_list *typical;   /* to compare the scope's call or span with; or NULL */
};

/* The flame must be freed even if this fails. */
bool flame_build(struct flame *flame, const struct scope *scope, const struct flame_options *options,
                 struct error *error);
void flame_free(struct flame *flame);

/* A line "outer;inner AMOUNT" for each stack that has an amount of its own. */
void flame_print_folded(FILE *out, const struct flame *flame);
