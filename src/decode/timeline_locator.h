/* The host that a decoder asks: it follows one piece through the timeline's threads and mappings. */
#pragma once

#include "decode/decoded_piece.h"

enum { LOCATOR_LEASES = 12 };

/* From this offset in the piece on, the side-band has reached this moment. */
struct correction {
    size_t offset;
    u64 moment;
};

typedef VEC(struct correction) correction_list;

struct schedule {
    const struct turn *turns;
    size_t count, begun;
    struct thread *thread; /* of the last turn begun that names one */
};

struct locator {
    struct trace_host host;
    const struct flow_setup *setup;
    struct piece *piece;

    u64 moment; /* the true one is no earlier */
    size_t offset;
    const struct part *part; /* which ends at `part_end` in the piece */
    size_t part_end;

    struct schedule schedule, guest_schedule;
    struct thread *vcpu; /* NULL outside a guest */
    struct thread *last_vcpu;
    struct thread *thread;
    u64 comm_until;

    struct code_lease leases[LOCATOR_LEASES];
    size_t lease_count;
    u64 leases_until;

    /*
     * Time is only a lower bound, so an address can have had two codes by then. The earlier is tried first;
     * if the trace contradicts it, the piece is decoded again with a correction.
     */
    correction_list *corrections;
    size_t corrections_applied;
    struct correction doubt; /* the moment is 0 if there is none */
    bool wants_retry;
};

void locator_init(struct locator *locator, const struct flow_setup *setup, struct piece *piece,
                  correction_list *corrections);
