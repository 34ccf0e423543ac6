/*
 * Turns the records in which the kernel or perf tells of a loss into problems. Lost trace is not among these:
 * the streams carry that (aux.h). A function that returns false was given a damaged record.
 */
#pragma once

#include "base/problem.h"
#include "perfdata/event_table.h"
#include "perfdata/sideband.h"

/*
 * LOST and LOST_SAMPLES. When perf ends it writes a LOST_SAMPLES for each event, and those count again what
 * the LOST records told. `*unmatched`, which starts at 0, is how many of these may still be repeated.
 */
bool loss_records_add_lost(problem_list *problems, const struct record *record,
                           const struct split_record *split, u64 *unmatched);

/* MMAP and MMAP2, in which a flag says that perf gave up on listing a running process's mappings. */
void loss_records_check_mapping(problem_list *problems, const struct record *record,
                                const struct sideband_mmap *mmap);

/* AUXTRACE_ERROR, which `perf inject --itrace` leaves where its decoder failed. */
bool loss_records_add_decoder_error(problem_list *problems, const struct record *record);

/* Gives a problem the time, CPU and thread of an origin. */
void problem_set_origin(struct problem *problem, const struct record_origin *origin);
