#include "decode/recorded.h"

#include "perfdata/event.h"
#include "perfdata/sample.h"
#include "perfdata/tracepoint.h"
#include "plan/plan.h"

struct reader {
    const struct setup *setup;
    struct graph *graph;
    struct trace_output *output;
    struct sample sample;
    struct thread *thread;
};

static struct thread *thread_of(const struct setup *setup, const struct sample *sample)
{
    const struct record_origin *origin = &sample->origin;
    struct timeline *timeline = setup->timeline;
    if (origin->machine_pid >= 0)
        return timeline_thread(timeline, timeline_guest(timeline, origin->machine_pid), origin->pid,
                               origin->tid, origin->vcpu, sample->moment);
    return timeline_thread(timeline, timeline_host(timeline), origin->pid, origin->tid, origin->cpu,
                           sample->moment);
}

static const struct region *region_at(const struct reader *reader, u64 address, enum cpu_mode mode)
{
    struct timeline *timeline = reader->setup->timeline;
    struct thread *thread = reader->thread;
    if (cpu_mode_is_guest(mode) && thread->machine == timeline_host(timeline))
        thread = timeline_vcpu_thread(timeline, thread);
    return address ? timeline_code(timeline, thread, address, reader->sample.moment).region : NULL;
}

static void add_call_chain(const struct reader *reader, struct sample_extra *extra)
{
    const struct word_list chain = reader->sample.call_chain;
    enum cpu_mode mode = reader->sample.cpu_mode;
    extra->first_caller = (u32)reader->output->callers.count;
    for (size_t i = 0; i < chain.count; i++) {
        u64 ip = word_at(chain, i);
        if (!call_chain_marker(ip, &mode))
            VEC_PUSH(&reader->output->callers,
                     graph_function_at(reader->graph, region_at(reader, ip, mode), ip));
    }
    extra->caller_count = (u32)reader->output->callers.count - extra->first_caller;
}

static void add_details(const struct reader *reader)
{
    const struct sample *sample = &reader->sample;
    const struct sample_registers *registers =
        sample->interrupt_registers.abi ? &sample->interrupt_registers : &sample->user_registers;
    u64 mask = registers->mask;
    for (size_t i = 0; i < registers->values.count && mask; i++, mask &= mask - 1)
        output_add_detail(reader->output,
                          (struct detail){.kind = DETAIL_REGISTER_VALUE,
                                          .register_value = {.number = (u64)__builtin_ctzll(mask),
                                                             .value = word_at(registers->values, i)}});
    for (size_t i = 0; i < min_u64(sample_branch_count(sample), LONGEST_BRANCH_STACK); i++) {
        struct sample_branch branch = sample_branch(sample, i);
        output_add_detail(reader->output,
                          (struct detail){.kind = DETAIL_LAST_BRANCH,
                                          .last_branch = {.position = i,
                                                          .from_ip = branch.from,
                                                          .to_ip = branch.to,
                                                          .is_mispredicted = branch.is_mispredicted,
                                                          .cycles = branch.cycles}});
    }
}

/* Every tracepoint has these, which repeat the sample's event and thread. */
static bool is_redundant(const struct tracepoint_field *field)
{
    return strcmp(field->name, "common_type") == 0 || strcmp(field->name, "common_pid") == 0;
}

/* A field that lies outside the sample is left out. */
static void add_fields(const struct reader *reader)
{
    const struct sample *sample = &reader->sample;
    const struct event *event = sample->origin.event;
    for (u32 i = 0; event->tracepoint && i < event->tracepoint->field_count; i++) {
        const struct tracepoint_field *field = &event->tracepoint->fields[i];
        struct detail detail = {.kind = DETAIL_FIELD, .field = {event->index, i, .is_text = field->is_text}};
        struct cursor bytes;
        if (is_redundant(field))
            continue;
        if (tracepoint_bytes(field, sample, &bytes)) {
            detail.field.bytes = bytes.start;
            detail.field.size = field->is_text ? strnlen((const char *)bytes.start, bytes.size) : bytes.size;
        } else if (!tracepoint_number(field, sample, &detail.field.number)) {
            continue;
        }
        output_add_detail(reader->output, detail);
    }
}

static void add_sample(struct reader *reader)
{
    const struct sample *sample = &reader->sample;
    struct edge_key key = {.region = region_at(reader, sample->ip, sample->cpu_mode),
                           .ip = sample->ip,
                           .to_ip = sample->address,
                           .event = EVENT_FIRST_RECORDED + sample->origin.event->index};
    struct sample_extra extra = {.time_ns = sample->origin.time_ns,
                                 .period = sample->period,
                                 .weight = sample->weight,
                                 .transaction = sample->transaction,
                                 .data_source = sample->data_source};
    add_call_chain(reader, &extra);
    output_add_with_extra(reader->output, graph_edge(reader->graph, &key), extra);
    add_details(reader);
    add_fields(reader);
}

void recorded_decode(const struct piece *piece, const struct setup *setup, struct graph *graph,
                     owner_list *owners, struct trace_output *output)
{
    struct reader reader = {.setup = setup, .graph = graph, .output = output};
    for (size_t index = piece->offset; index < piece->offset + piece->size; index++) {
        u64 comm_until;
        recording_sample(setup->recording, index, &reader.sample);
        reader.thread = thread_of(setup, &reader.sample);
        u32 owner = owners_add(owners, setup, reader.thread, reader.sample.origin.cpu, reader.sample.moment,
                               &comm_until);
        output_begin_run(reader.output, plan_sample_order(setup, index), owner, 0, 0);
        add_sample(&reader);
    }
}
