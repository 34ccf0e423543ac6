/* Turns the records in which the kernel or perf notes a loss into problems. False means a damaged record. */
#pragma once

#include "base/problem.h"
#include "perfdata/event_table.h"

/*
 * LOST and LOST_SAMPLES. perf ends with a LOST_SAMPLES for each event, whose total repeats the LOST records;
 * `*unmatched`, which starts at 0, keeps those from counting twice.
 */
bool losses_add_lost(problem_list *problems, const struct record *record, const struct record_parts *parts,
                     u64 *unmatched);

/* AUXTRACE_ERROR, which `perf inject --itrace` leaves where its decoder failed. */
bool losses_add_decoder_error(problem_list *problems, const struct record *record);

/* Gives a problem the time, CPU and thread of an origin. */
void problem_place(struct problem *problem, const struct record_origin *origin);
