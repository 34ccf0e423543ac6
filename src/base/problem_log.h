/*
 * Gathers problems from any thread. It gives them back sorted, so that the database does not depend on which
 * thread came first.
 */
#pragma once

#include "base/problem.h"

struct problem_log *problem_log_open(void);
void problem_log_close(struct problem_log *log);

/* Moves the problems into the log, and leaves the list empty. */
void problem_log_take(struct problem_log *log, problem_list *problems);

/* By time, then by message. The list holds until the next problem_log_take(). */
const problem_list *problem_log_sorted(struct problem_log *log);
