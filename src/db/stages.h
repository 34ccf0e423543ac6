/*
 * The stages of a conversion, each in the file of its name, in the order in which they run. A stage may give
 * ids to things that a later one lists, so names come after all that refers to them.
 */
#pragma once

#include "db/instructions.h"

void write_samples(struct writer *writer, struct instructions *instructions);
void write_calls(struct writer *writer);
void write_switches(struct writer *writer);
void write_sites(struct writer *writer);
void write_names(struct writer *writer);
void write_errors(struct writer *writer);
void write_meta(struct writer *writer);
