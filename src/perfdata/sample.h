/*
 * Ordinary samples: those that the kernel wrote as SAMPLE records, for events such as cycles or a tracepoint,
 * as opposed to those that are decoded from the trace.
 *
 * A record that reads a group of counters gives a sample for each member that has advanced, with the advance
 * as its period, as in perf. A call chain includes the user frames that the kernel deferred to a later
 * record. The index costs 40 bytes a sample.
 */
#pragma once

#include "base/cursor.h"
#include "perfdata/record.h"

/*
 * Unaligned 64-bit values in the recording; read them with word_at(). The last `tail_count` of the `count`
 * lie at `tail`, in another record (deferred_chains.h).
 */
struct word_list {
    const u8 *bytes, *tail;
    size_t count, tail_count;
};

static inline u64 word_at(struct word_list list, size_t index)
{
    size_t head_count = list.count - list.tail_count;
    return load_u64(index < head_count ? list.bytes + 8 * index : list.tail + 8 * (index - head_count));
}

struct sample_registers {
    u64 abi;                 /* 0 none were taken, 1 32-bit, 2 64-bit */
    u64 mask;                /* perf's register numbers */
    struct word_list values; /* one for each bit of the mask, lowest first */
};

struct sample_branch {
    u64 from, to;
    bool is_mispredicted;
    u16 cycles;
};

/* Fields that origin.event->sample_type does not select are 0. */
struct sample {
    struct record_origin origin; /* its event is never NULL */
    enum cpu_mode cpu_mode;
    u64 moment;
    u64 ip, address;
    u64 period; /* the event's own if the record has none */
    u64 weight;
    u64 data_source, transaction, physical_address;
    struct word_list counters;   /* laid out by the event's read_format */
    struct word_list call_chain; /* innermost first, with markers: see call_chain_marker() */
    struct word_list branches;   /* see sample_branch() */
    struct sample_registers user_registers, interrupt_registers;
    const u8 *raw, *aux;
    size_t raw_size, aux_size; /* of a tracepoint's fields, and of trace (--aux-sample) */
};

/*
 * By time, and in file order within one. That is by moment too, unless samples have time and side-band
 * records do not. Damaged records are problems, and are not among them.
 */
size_t recording_sample_count(const struct recording *recording);
void recording_sample(const struct recording *recording, size_t index, struct sample *sample);
/* Cheaper: these two use the index alone, and touch no page of the file. */
u64 recording_sample_moment(const struct recording *recording, size_t index);
const struct event *recording_sample_event(const struct recording *recording, size_t index);

/*
 * Whether a call chain's entry is a marker rather than an address. A marker tells whose code the addresses
 * after it are in, and sets `*mode` to that if it is a known one.
 */
bool call_chain_marker(u64 entry, enum cpu_mode *mode);

/* The branch stack, newest first. */
size_t sample_branch_count(const struct sample *sample);
struct sample_branch sample_branch(const struct sample *sample, size_t index);
