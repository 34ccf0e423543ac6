/*
 * `pt2db info`: what is recorded, and which binaries it needs and finds. It decodes no trace, so it is a
 * quick way to tell whether a conversion will have what it needs.
 */
#pragma once

#include "base/problem.h"

#include <stdio.h>

struct recording;
struct timeline;

/* Loads every image of the timeline, to tell whether and where it is found. */
void info_print(FILE *out, const struct recording *recording, struct timeline *timeline);

/* A line for each of the first few problems of each kind, under a heading; nothing if there are none. */
void info_print_problems(FILE *out, const char *heading, const problem_list *problems);
