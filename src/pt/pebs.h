/*
 * PEBS through PT: a counter's sample, written into the trace. It comes as groups of values, each a BBP that
 * says what kind they are and a BIP for each value, and ends with a BEP. This collects one such sample.
 */
#pragma once

#include "trace/output.h"

enum { PEBS_ITEMS = 32 }; /* a BIP has five bits for its number */

/* The groups that are kept. The last branches take three. */
enum pebs_group { PEBS_REGISTERS, PEBS_BASIC, PEBS_MEMORY, PEBS_LBR, PEBS_GROUP_COUNT = PEBS_LBR + 3 };

/* Zero has no sample. */
struct pt_pebs {
    bool has_sample;
    int group;                     /* of the last BBP; -1 for a kind that is not kept */
    u32 present[PEBS_GROUP_COUNT]; /* a bit for each item */
    u64 items[PEBS_GROUP_COUNT][PEBS_ITEMS];
};

/* For a BBP, which also begins a sample if none is under way, and for a BIP. */
void pebs_begin_group(struct pt_pebs *pebs, u64 type);
void pebs_add_item(struct pt_pebs *pebs, unsigned number, u64 value);

struct pebs_sample {
    u64 ip, data_address;
    u64 counters; /* a bit for each that overflowed */
    struct sample_extra extra;
};

/* `ip` stands in if the sample has no address of its own. */
struct pebs_sample pebs_sample(const struct pt_pebs *pebs, u64 ip);
/* Gives the output's last sample its registers and last branches. */
void pebs_add_details(const struct pt_pebs *pebs, struct trace_output *output);
