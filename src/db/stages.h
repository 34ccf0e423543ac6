/*
 * The stages of a conversion, each in the file of its name, in the order in which they run. A stage may give
 * ids to things that a later one lists, so names come after all that refers to them.
 */
#pragma once

#include "db/instructions.h"

void write_samples(struct writer *writer, struct instructions *instructions);
void write_calls(struct writer *writer);
void write_syscall_names(struct writer *writer);
void write_switches(struct writer *writer);
void write_sites(struct writer *writer);
void write_names(struct writer *writer);
void write_errors(struct writer *writer);
void write_meta(struct writer *writer);

/* A part of write_calls(). */
void write_frames(struct writer *writer);

/* In survey.c. The first is a part of write_frames(), and `examples` may be NULL. */
void write_examples(struct writer *writer, const struct examples *examples);
void write_extents(struct writer *writer);
