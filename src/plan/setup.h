/* What all parts of the flow share, and none changes once the pieces are planned. */
#pragma once

#include "base/pool.h"
#include "perfdata/settings.h"
#include "plan/selection.h"
#include "pt/decoder.h"
#include "timeline/timeline.h"

struct flow_setup {
    const struct recording *recording;
    const struct trace_settings *trace;
    struct timeline *timeline;
    const struct selection *selection;
    struct graph *graph;
    struct pt_settings pt;

    /*
     * Runs are merged by their "order": their time if the trace has a clock, else the moment of the AUX
     * record before them.
     */
    bool has_clock;
    bool shows_time;     /* it has a clock, and that was not turned off */
    bool moment_is_time; /* it has a clock, and so have the side-band records */
    bool traces_kernel;
    bool follows_calls;
    u32 events;                      /* enum itrace_event */
    VEC(struct time_window) windows; /* in order and apart; of the order; none for all of it */
};

/* Whether its trace, if it has one, tells the time. */
bool setup_has_clock(const struct recording *recording);

void setup_init(struct flow_setup *setup, const struct recording *recording, struct timeline *timeline,
                const struct selection *selection);
void setup_free(struct flow_setup *setup);

/* The first window that has not ended by then; the number of windows if all have. */
size_t setup_window_at(const struct flow_setup *setup, u64 order);
bool setup_selects_time(const struct flow_setup *setup, u64 from, u64 to);
bool setup_selects_cpu(const struct flow_setup *setup, i32 cpu);
bool setup_selects_thread(const struct flow_setup *setup, const struct thread *thread,
                          const struct comm *comm, const struct comm *command);
/* Whether such samples get a row. */
bool setup_selects_edge(const struct flow_setup *setup, const struct edge *edge);
/* Whether such samples get a call chain or a branch stack from the trace. */
bool setup_wants_history(const struct flow_setup *setup, const struct edge *edge);
