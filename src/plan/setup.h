/*
 * What every stage of a conversion needs to know: the recording, its format, and what the user has selected.
 * Planning completes it, and after that it never changes, so any thread may read it.
 *
 * Runs are merged by their "order". That is their time if the trace has a clock. If not, it is the moment of
 * the AUX record that their bytes came with, which at least keeps each thread's runs in sequence.
 */
#pragma once

#include "base/error.h"
#include "perfdata/settings.h"
#include "plan/bare_samples.h"
#include "plan/selection.h"
#include "timeline/timeline.h"
#include "trace/format.h"

struct setup {
    const struct recording *recording;
    const struct trace_settings *trace;
    struct timeline *timeline;
    const struct selection *selection;
    struct graph *graph; /* the lasting one; see stitch/eras.h */

    const struct trace_format *format; /* NULL if there is no trace to decode */
    void *format_settings;
    enum trace_depth depth;
    guest_offset_list guest_offsets;

    bool has_clock;      /* its trace, if it has one, tells the time */
    bool shows_time;     /* it has a clock, and --itrace=Z has not turned that off */
    bool moment_is_time; /* it has a clock, and so have the side-band records */
    bool traces_kernel;
    bool follows_calls;              /* every branch is decoded, so there can be call stacks */
    bool is_survey;                  /* short frames are only summed */
    u32 events;                      /* enum itrace_event: those that get a row */
    VEC(struct time_window) windows; /* the orders that are selected, sorted and apart; none for all */
    bare_sample_list bare_samples;
};

/* False if the selection cannot be applied to this recording. */
bool setup_can_select(const struct recording *recording, const struct selection *selection,
                      struct error *error);

/*
 * It only borrows the rest, and must not be moved. With nothing to decode, `timeline` and `graph` may be
 * NULL.
 */
void setup_init(struct setup *setup, const struct recording *recording, struct timeline *timeline,
                const struct selection *selection, struct graph *graph);
void setup_free(struct setup *setup);

/* Adds what the trace must lack because of how it was recorded. */
void setup_add_problems(const struct setup *setup, problem_list *problems);

/* The first window that has not ended by then; the number of windows if all have. */
size_t setup_window_at(const struct setup *setup, u64 order);
/* Whether any of the orders from `from` to `to` is selected. */
bool setup_selects_time(const struct setup *setup, u64 from, u64 to);
/* The last order that is in the same window as this one, or between the same two. */
u64 setup_same_selection_until(const struct setup *setup, u64 order);
bool setup_selects_cpu(const struct setup *setup, i32 cpu);
/* `comm` is the thread's own name and `command` its process's. Either may match, or be NULL. */
bool setup_selects_thread(const struct setup *setup, const struct thread *thread, const struct comm *comm,
                          const struct comm *command);
/* Whether such samples get a row. */
bool setup_selects_edge(const struct setup *setup, const struct edge *edge);
/* Whether such samples get a call chain or a branch stack from the trace: --itrace=g and l. */
bool setup_wants_history(const struct setup *setup, const struct edge *edge);
/* Whether such samples in the trace get the thread's stack: those, and PEBS. */
bool setup_wants_stack(const struct setup *setup, const struct edge *edge);
/* Whether the trace can give ordinary samples their call stacks. */
bool setup_can_place_samples(const struct setup *setup);
