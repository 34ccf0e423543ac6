/* Turns the records in which the kernel or perf notes a loss into problems. False means a damaged record. */
#pragma once

#include "base/problem.h"
#include "perfdata/event_table.h"
#include "perfdata/sideband.h"

/*
 * LOST and LOST_SAMPLES. perf ends with a LOST_SAMPLES for each event, whose total repeats the LOST records;
 * `*unmatched`, which starts at 0, keeps those from counting twice.
 */
bool loss_records_add_lost(problem_list *problems, const struct record *record,
                           const struct split_record *split, u64 *unmatched);

/* MMAP and MMAP2, with which perf also says that it gave up on listing a running process's mappings. */
void loss_records_check_mapping(problem_list *problems, const struct record *record,
                                const struct sideband_mmap *mmap);

/* AUXTRACE_ERROR, which `perf inject --itrace` leaves where its decoder failed. */
bool loss_records_add_decoder_error(problem_list *problems, const struct record *record);

/* Gives a problem the time, CPU and thread of an origin. */
void problem_set_origin(struct problem *problem, const struct record_origin *origin);
