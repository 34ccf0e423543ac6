/* When the threads of a scope were on a CPU and off it, by the context switches. */
#pragma once

#include "report/scope.h"

/* From one switch of a thread to its next, cut to the scope and to the time of the trace. */
struct turn {
    i64 thread_id, cpu;
    u64 from_ns, to_ns;
    enum { TURN_RUNNING, TURN_WAITING, TURN_PREEMPTED } state;
};

/* By thread, and then by time. */
typedef VEC(struct turn) turn_list;

/* A thread's first turn begins with its first call, and its last ends with its last call, if it has any. */
bool turns_read(const struct scope *scope, turn_list *turns, struct error *error);

u64 turns_off_cpu_ns(const turn_list *turns, i64 thread_id, u64 from_ns, u64 to_ns);
