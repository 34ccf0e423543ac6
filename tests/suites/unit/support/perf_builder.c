#include "support/perf_builder.h"

#include <stdio.h>
#include <string.h>

enum { ATTR = 64, TRACING_DATA = 66, ID_INDEX = 69, AUXTRACE_INFO = 70, AUXTRACE = 71, FEATURE = 80 };
enum { TRACING_FEATURE = 1, BUILD_ID_FEATURE = 2, EVENT_FEATURE = 12, HEADER_BYTES = 104 };

void perf_put(perf_bytes *bytes, const void *data, size_t size)
{
    if (!size)
        return;
    VEC_RESERVE(bytes, size);
    memcpy(bytes->items + bytes->count, data, size);
    bytes->count += size;
}

void perf_put_u32(perf_bytes *bytes, u32 value)
{
    perf_put(bytes, &value, sizeof value);
}

void perf_put_u64(perf_bytes *bytes, u64 value)
{
    perf_put(bytes, &value, sizeof value);
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static void put_zeros(perf_bytes *bytes, size_t count)
{
    while (count--)
        VEC_PUSH(bytes, 0);
}

static void put_padded(perf_bytes *bytes, const void *data, size_t size)
{
    perf_put(bytes, data, size);
    put_zeros(bytes, padded(size) - size);
}

void perf_put_text(perf_bytes *bytes, const char *text)
{
    put_padded(bytes, text, strlen(text) + 1);
}

void perf_put_sized_text(perf_bytes *bytes, const char *text)
{
    perf_put_u32(bytes, (u32)padded(strlen(text) + 1));
    perf_put_text(bytes, text);
}

static void put_header(perf_bytes *bytes, u32 type, u16 misc, size_t body_size)
{
    struct perf_event_header header = {type, misc, (u16)(sizeof header + body_size)};
    perf_put(bytes, &header, sizeof header);
}

size_t perf_add_event(struct perf_builder *perf, const char *name, struct perf_event_attr attr)
{
    VEC_PUSH(&perf->events, (struct perf_builder_event){attr, name});
    return perf->events.count - 1;
}

void perf_at(struct perf_builder *perf, u64 time_ns, i32 cpu, i32 pid, i32 tid)
{
    perf->time_ns = time_ns;
    perf->cpu = cpu;
    perf->pid = pid;
    perf->tid = tid;
    perf->is_made_up = false;
    if (perf->is_per_cpu)
        perf->ring = (u32)cpu % PERF_RINGS;
}

void perf_before_start(struct perf_builder *perf, i32 pid, i32 tid)
{
    perf_at(perf, 0, 0, pid, tid);
    perf->is_made_up = true;
}

static void put_field(const struct perf_builder *perf, perf_bytes *bytes, u64 field, u64 value)
{
    if (perf->events.items[perf->event].attr.sample_type & field)
        perf_put_u64(bytes, perf->is_made_up ? 0 : value);
}

static void put_origin(const struct perf_builder *perf, perf_bytes *bytes)
{
    u64 id = perf_id(perf->event, perf->ring);
    put_field(perf, bytes, PERF_SAMPLE_TID, PERF_PAIR(perf->pid, perf->tid));
    put_field(perf, bytes, PERF_SAMPLE_TIME, perf->time_ns);
    put_field(perf, bytes, PERF_SAMPLE_ID, id);
    put_field(perf, bytes, PERF_SAMPLE_STREAM_ID, id);
    put_field(perf, bytes, PERF_SAMPLE_CPU, (u32)perf->cpu);
    put_field(perf, bytes, PERF_SAMPLE_IDENTIFIER, id);
}

/* Frees the body. */
static void add_body(struct perf_builder *perf, u32 type, u16 misc, perf_bytes *body)
{
    if (type < ATTR && type != PERF_RECORD_SAMPLE && perf->events.items[perf->event].attr.sample_id_all)
        put_origin(perf, body);
    put_header(&perf->data, type, misc, body->count);
    perf_put(&perf->data, body->items, body->count);
    VEC_FREE(body);
}

static void add_with_text(struct perf_builder *perf, u32 type, u16 misc, const void *fields, size_t size,
                          const char *text)
{
    perf_bytes body = {0};
    perf_put(&body, fields, size);
    if (text)
        perf_put_text(&body, text);
    add_body(perf, type, misc, &body);
}

void perf_add_record(struct perf_builder *perf, u32 type, u16 misc, const void *body, size_t size)
{
    add_with_text(perf, type, misc, body, size, NULL);
}

void perf_add_id_index(struct perf_builder *perf, i32 guest_pid)
{
    perf_bytes body = {0};
    size_t count = perf->events.count * PERF_RINGS;
    perf_put_u64(&body, count);
    for (size_t i = 0; i < count; i++) {
        u32 ring = i % PERF_RINGS;
        perf_put(&body,
                 PERF_WORDS(perf_id(i / PERF_RINGS, ring), ring, perf->is_per_cpu ? ring : (u64)-1, (u64)-1));
    }
    for (size_t i = 0; i < count && guest_pid > 0; i++)
        perf_put(&body, PERF_WORDS(i + PERF_RINGS >= count ? (u64)guest_pid : 0, i % PERF_RINGS));
    add_body(perf, ID_INDEX, 0, &body);
}

static perf_bytes begin_trace(struct perf_builder *perf, struct perf_trace trace, u64 kind, const char *name)
{
    u64 fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
                 (trace.is_timed ? PERF_SAMPLE_TIME : 0) | (trace.is_per_cpu ? PERF_SAMPLE_CPU : 0);
    perf->is_per_cpu = trace.is_per_cpu;
    perf_add_event(perf, name,
                   (struct perf_event_attr){.type = PERF_TRACE_PMU,
                                            .config = trace.config,
                                            .sample_period = 1,
                                            .sample_type = fields,
                                            .sample_id_all = 1,
                                            .mmap = 1,
                                            .mmap2 = 1,
                                            .comm = 1,
                                            .task = 1,
                                            .context_switch = trace.switches > 1});
    perf_add_id_index(perf, 0);
    perf_bytes info = {0};
    perf_put(&info, PERF_WORDS(kind, PERF_TRACE_PMU, 0, 1, 0, 1));
    return info;
}

void perf_begin_pt(struct perf_builder *perf, struct perf_trace trace)
{
    perf_bytes info = begin_trace(perf, trace, 1, "intel_pt//");
    perf_put(&info, PERF_WORDS(PERF_PT_TSC, PERF_PT_NORETCOMP, trace.switches, trace.is_snapshot,
                               trace.is_per_cpu, PERF_PT_MTC, 15 << PERF_PT_MTC_PERIOD_SHIFT, 4, 1,
                               PERF_PT_CYC, 20, trace.filter ? strlen(trace.filter) : 0));
    if (trace.filter)
        perf_put_text(&info, trace.filter);
    perf_put_u64(&info, 1);
    add_body(perf, AUXTRACE_INFO, 0, &info);
}

void perf_begin_bts(struct perf_builder *perf, struct perf_trace trace)
{
    perf_bytes info = begin_trace(perf, trace, 2, "intel_bts//");
    perf_put_u64(&info, trace.is_snapshot);
    add_body(perf, AUXTRACE_INFO, 0, &info);
}

void perf_add_comm(struct perf_builder *perf, const char *name, bool is_exec)
{
    add_with_text(perf, PERF_RECORD_COMM, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0,
                  PERF_WORDS(PERF_PAIR(perf->pid, perf->tid)), name);
}

void perf_add_mmap(struct perf_builder *perf, u64 start, u64 size, u64 offset, const char *path,
                   const u8 *build_id)
{
    perf_bytes body = {0};
    perf_put(&body, PERF_WORDS(PERF_PAIR(perf->pid, perf->tid), start, size, offset));
    if (build_id) {
        perf_put_u32(&body, 20);
        perf_put(&body, build_id, 20);
    } else {
        put_zeros(&body, 24);
    }
    perf_put_u64(&body, PERF_PAIR(5, 2)); /* readable and executable; private */
    perf_put_text(&body, path);
    add_body(perf, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | (build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
             &body);
}

void perf_add_kernel_mmap(struct perf_builder *perf, u64 start, u64 size, u64 offset, const char *path)
{
    add_with_text(perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
                  PERF_WORDS(PERF_PAIR(-1, 0), start, size, offset), path);
}

void perf_add_fork(struct perf_builder *perf, i32 child_pid, i32 child_tid)
{
    perf_add_record(
        perf, PERF_RECORD_FORK, perf->is_made_up ? PERF_RECORD_MISC_FORK_EXEC : 0,
        PERF_WORDS(PERF_PAIR(child_pid, perf->pid), PERF_PAIR(child_tid, perf->tid), perf->time_ns));
}

void perf_add_exit(struct perf_builder *perf)
{
    perf_add_record(perf, PERF_RECORD_EXIT, 0,
                    PERF_WORDS(PERF_PAIR(perf->pid, 1), PERF_PAIR(perf->tid, 1), perf->time_ns));
}

void perf_add_itrace_start(struct perf_builder *perf)
{
    perf_add_record(perf, PERF_RECORD_ITRACE_START, 0, PERF_WORDS(PERF_PAIR(perf->pid, perf->tid)));
}

void perf_add_switch(struct perf_builder *perf, u16 misc)
{
    perf_add_record(perf, PERF_RECORD_SWITCH, misc, NULL, 0);
}

void perf_add_wide_switch(struct perf_builder *perf, u16 misc, i32 other_pid, i32 other_tid)
{
    perf_add_record(perf, PERF_RECORD_SWITCH_CPU_WIDE, misc, PERF_WORDS(PERF_PAIR(other_pid, other_tid)));
}

void perf_add_ksymbol(struct perf_builder *perf, u64 address, u32 size, u16 type, u16 flags, const char *name)
{
    add_with_text(perf, PERF_RECORD_KSYMBOL, 0, PERF_WORDS(address, PERF_PAIR(size, type | (u32)flags << 16)),
                  name);
}

void perf_add_text_poke(struct perf_builder *perf, u64 address, const void *old_bytes, u16 old_size,
                        const void *new_bytes, u16 new_size)
{
    perf_bytes body = {0};
    perf_put_u64(&body, address);
    perf_put_u32(&body, old_size | (u32)new_size << 16);
    perf_put(&body, old_bytes, old_size);
    perf_put(&body, new_bytes, new_size);
    put_zeros(&body, padded(body.count) - body.count);
    add_body(perf, PERF_RECORD_TEXT_POKE, PERF_RECORD_MISC_KERNEL, &body);
}

void perf_add_sample(struct perf_builder *perf, u64 ip, const void *rest, size_t rest_size)
{
    perf_bytes body = {0};
    u64 id = perf_id(perf->event, perf->ring);
    put_field(perf, &body, PERF_SAMPLE_IDENTIFIER, id);
    put_field(perf, &body, PERF_SAMPLE_IP, ip);
    put_field(perf, &body, PERF_SAMPLE_TID, PERF_PAIR(perf->pid, perf->tid));
    put_field(perf, &body, PERF_SAMPLE_TIME, perf->time_ns);
    put_field(perf, &body, PERF_SAMPLE_ADDR, ~ip);
    put_field(perf, &body, PERF_SAMPLE_ID, id);
    put_field(perf, &body, PERF_SAMPLE_STREAM_ID, id);
    put_field(perf, &body, PERF_SAMPLE_CPU, (u32)perf->cpu);
    put_field(perf, &body, PERF_SAMPLE_PERIOD, 1);
    perf_put(&body, rest, rest_size);
    add_body(perf, PERF_RECORD_SAMPLE, ip >> 63 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, &body);
}

void perf_set_tracing_data(struct perf_builder *perf, const char *system, const char *format)
{
    static const char start[] = "\x17\x08\x44tracing0.6\0\0\x08\0\x10\0\0"
                                "header_page\0\0\0\0\0\0\0\0\0header_event\0\0\0\0\0\0\0\0";
    perf_bytes *data = &perf->features[TRACING_FEATURE];
    perf_put(data, start, sizeof start);
    perf_put_u64(data, PERF_PAIR(0, 1)); /* no ftrace formats, one system */
    perf_put(data, system, strlen(system) + 1);
    perf_put_u32(data, 1);
    perf_put_u64(data, strlen(format));
    perf_put(data, format, strlen(format));
    put_zeros(data, 16); /* no kallsyms, printk formats or saved names */
    put_zeros(data, padded(data->count) - data->count);
}

size_t perf_add_sched_switch_event(struct perf_builder *perf)
{
    perf_set_tracing_data(perf, "sched",
                          "name: sched_switch\nID: 316\nformat:\n"
                          "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                          "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
                          "\tfield:pid_t prev_pid;\toffset:24;\tsize:4;\tsigned:1;\n"
                          "\tfield:long prev_state;\toffset:32;\tsize:8;\tsigned:1;\n"
                          "\tfield:char next_comm[16];\toffset:40;\tsize:16;\tsigned:0;\n"
                          "\tfield:pid_t next_pid;\toffset:56;\tsize:4;\tsigned:1;\n\n"
                          "print fmt: \"next_pid=%d\", REC->next_pid\n");
    return perf_add_event(perf, NULL,
                          (struct perf_event_attr){.type = PERF_TYPE_TRACEPOINT,
                                                   .config = PERF_SCHED_SWITCH_ID,
                                                   .sample_period = 1,
                                                   .sample_id_all = 1,
                                                   .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                                                  PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                                  PERF_SAMPLE_CPU | PERF_SAMPLE_RAW});
}

void perf_add_sched_switch(struct perf_builder *perf, size_t event, u64 state, i32 next_tid,
                           const char *next_comm)
{
    u8 sized[4 + 60] = {60}, *raw = sized + 4;
    memcpy(raw + 24, &perf->tid, sizeof perf->tid);
    memcpy(raw + 32, &state, sizeof state);
    memcpy(raw + 40, next_comm, strnlen(next_comm, 16));
    memcpy(raw + 56, &next_tid, sizeof next_tid);
    size_t before = perf->event;
    perf->event = event;
    perf_add_sample(perf, 0xffffffff81000000, sized, sizeof sized);
    perf->event = before;
}

void perf_add_aux(struct perf_builder *perf, u64 offset, u64 size, u64 flags)
{
    perf_add_record(perf, PERF_RECORD_AUX, 0, PERF_WORDS(offset, size, flags));
}

void perf_add_auxtrace(struct perf_builder *perf, u64 offset, const void *data, size_t size)
{
    perf_add_record(perf, AUXTRACE, 0,
                    PERF_WORDS(padded(size), offset, perf->time_ns, PERF_PAIR(perf->ring, perf->tid),
                               PERF_PAIR(perf->is_per_cpu ? perf->cpu : -1, 0)));
    put_padded(&perf->data, data, size);
}

void perf_add_trace(struct perf_builder *perf, const void *data, size_t size, u64 aux_flags)
{
    u64 *offset = &perf->aux_offsets[perf->ring];
    perf_add_aux(perf, *offset, size, aux_flags);
    perf_add_auxtrace(perf, *offset, data, size);
    *offset += size;
}

void perf_add_build_id(struct perf_builder *perf, const char *path, const u8 *build_id, u16 misc, i32 pid)
{
    perf_bytes *table = &perf->features[BUILD_ID_FEATURE];
    put_header(table, 0, misc | 1 << 15, 28 + padded(strlen(path) + 1));
    perf_put_u32(table, (u32)pid);
    perf_put(table, build_id, 20);
    perf_put_u32(table, 20);
    perf_put_text(table, path);
}

static u32 attr_size(const struct perf_builder *perf)
{
    return perf->attr_size ? perf->attr_size : sizeof(struct perf_event_attr);
}

static void put_attr(const struct perf_builder *perf, perf_bytes *bytes, size_t event)
{
    struct perf_event_attr attr = perf->events.items[event].attr;
    attr.size = attr_size(perf);
    size_t known = min_u64(attr.size, sizeof attr);
    perf_put(bytes, &attr, known);
    put_zeros(bytes, attr.size - known);
}

static void put_ids(perf_bytes *bytes, size_t event)
{
    for (u32 ring = 0; ring < PERF_RINGS; ring++)
        perf_put_u64(bytes, perf_id(event, ring));
}

static void describe_events(struct perf_builder *perf)
{
    perf_bytes *feature = &perf->features[EVENT_FEATURE];
    feature->count = 0;
    perf_put_u64(feature, PERF_PAIR(perf->events.count, attr_size(perf)));
    for (size_t event = 0; event < perf->events.count; event++) {
        const char *name = perf->events.items[event].name;
        put_attr(perf, feature, event);
        perf_put_u32(feature, PERF_RINGS);
        perf_put_sized_text(feature, name ? name : "");
        put_ids(feature, event);
    }
}

static void lay_out_pipe(struct perf_builder *perf, perf_bytes *file)
{
    perf_put_u64(file, 16);
    for (size_t event = 0; event < perf->events.count; event++) {
        put_header(file, ATTR, 0, attr_size(perf) + sizeof(u64) * PERF_RINGS);
        put_attr(perf, file, event);
        put_ids(file, event);
    }
    for (u64 number = 0; number < PERF_FEATURES; number++) {
        const perf_bytes *feature = &perf->features[number];
        if (!feature->count)
            continue;
        bool is_payload = number == TRACING_FEATURE;
        put_header(file, is_payload ? TRACING_DATA : FEATURE, 0,
                   sizeof(u64) + (is_payload ? 0 : feature->count));
        perf_put_u64(file, is_payload ? feature->count : number);
        perf_put(file, feature->items, feature->count);
    }
    perf_put(file, perf->data.items, perf->data.count);
}

static void lay_out_file(struct perf_builder *perf, perf_bytes *file)
{
    u64 bits = 0, events = perf->events.count, id_bytes = sizeof(u64) * PERF_RINGS,
        stride = attr_size(perf) + 16;
    for (size_t number = 0; number < PERF_FEATURES; number++)
        bits |= (u64)(perf->features[number].count > 0) << number;
    u64 attrs_at = HEADER_BYTES + events * id_bytes, data_at = attrs_at + events * stride;
    perf_put(file, PERF_WORDS(HEADER_BYTES, stride, attrs_at, events * stride, data_at, perf->data.count, 0,
                              0, bits, 0, 0, 0));
    for (size_t event = 0; event < events; event++)
        put_ids(file, event);
    for (size_t event = 0; event < events; event++) {
        put_attr(perf, file, event);
        perf_put(file, PERF_WORDS(HEADER_BYTES + event * id_bytes, id_bytes));
    }
    perf_put(file, perf->data.items, perf->data.count);

    u64 at = file->count + 16 * (u64)__builtin_popcountll(bits);
    for (size_t number = 0; number < PERF_FEATURES; number++) {
        if (bits >> number & 1)
            perf_put(file, PERF_WORDS(at, perf->features[number].count));
        at += perf->features[number].count;
    }
    for (size_t number = 0; number < PERF_FEATURES; number++)
        perf_put(file, perf->features[number].items, perf->features[number].count);
}

void perf_finish(struct perf_builder *perf)
{
    describe_events(perf);
    perf->file.count = 0;
    perf_put(&perf->file, "PERFILE2", 8);
    if (perf->is_pipe)
        lay_out_pipe(perf, &perf->file);
    else
        lay_out_file(perf, &perf->file);
}

struct recording *perf_open(struct perf_builder *perf)
{
    struct error error;
    perf_finish(perf);
    struct recording *recording =
        recording_open_memory(perf->file.items, perf->file.count, "perf.data", NULL, &error);
    if (!recording)
        fatal("%s", error.message);
    return recording;
}

void perf_write(struct perf_builder *perf, const char *path)
{
    perf_finish(perf);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(perf->file.items, perf->file.count, 1, file) != 1 || fclose(file) != 0)
        fatal("%s: cannot write it", path);
}

void perf_free(struct perf_builder *perf)
{
    VEC_FREE(&perf->events);
    VEC_FREE(&perf->data);
    VEC_FREE(&perf->file);
    for (size_t number = 0; number < PERF_FEATURES; number++)
        VEC_FREE(&perf->features[number]);
}
