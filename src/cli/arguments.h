/*
 * Parses the values of options, in perf's forms where perf has the option, so that a perf command line
 * carries over. An error's message says what is wrong with the value; the caller adds the option's name. A
 * list adds to what an earlier use of the option gave. Spaces around a value or its parts make no difference.
 */
#pragma once

#include "base/error.h"
#include "plan/selection.h"

/* A decimal number from `least` to `most`. */
bool arguments_number(const char *text, u64 least, u64 most, u64 *number, struct error *error);

bool arguments_itrace(const char *text, struct selection *selection, struct error *error);
/* Leaves the windows in rising order, none overlapping. Dates are left as dates. */
bool arguments_time(const char *text, struct selection *selection, struct error *error);
bool arguments_cpus(const char *text, struct selection *selection, struct error *error);
bool arguments_pids(const char *text, struct selection *selection, struct error *error);
bool arguments_tids(const char *text, struct selection *selection, struct error *error);
bool arguments_comms(const char *text, struct selection *selection, struct error *error);
bool arguments_survey(const char *text, struct selection *selection, struct error *error);
/* For these two, a comma within brackets of any kind belongs to the name. */
bool arguments_functions(const char *text, struct selection *selection, struct error *error);
bool arguments_inlines(const char *text, struct selection *selection, struct error *error);
void arguments_forget_inline_names(struct selection *selection);
bool arguments_shard(const char *text, struct selection *selection, struct error *error);
bool arguments_vm_time(const char *text, struct selection *selection, bool *is_dry_run, struct error *error);

/* Frees what these added. */
void arguments_free(struct selection *selection);
