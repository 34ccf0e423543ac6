#include "cli/dump_records.h"

#include "base/text.h"
#include "perfdata/aux_records.h"
#include "perfdata/sample_parser.h"
#include "perfdata/settings.h"
#include "perfdata/sideband_parser.h"
#include "perfdata/tracepoint.h"

#include <inttypes.h>

static void print_flag(FILE *out, bool is_set, const char *word)
{
    if (is_set)
        fprintf(out, " %s", word);
}

static void print_hex_if(FILE *out, u64 is_present, const char *name, u64 value)
{
    if (is_present)
        fprintf(out, " %s=0x%" PRIx64, name, value);
}

static void print_name(FILE *out, const char *name)
{
    fputc(' ', out);
    text_print(out, name);
}

/* In brackets, with only the fields that were recorded. */
static void print_origin(FILE *out, const struct record_origin *origin)
{
    /* The four fields have at most 100 characters. */
    char text[128] = "";
    int length = 0;
    if (origin->time_ns)
        length += sprintf(text + length, " %s", text_instant(origin->time_ns).text);
    if (origin->cpu != -1)
        length += sprintf(text + length, " cpu %d", origin->cpu);
    if (origin->pid != -1 || origin->tid != -1)
        length += sprintf(text + length, " %d/%d", origin->pid, origin->tid);
    if (origin->machine_pid != -1)
        length += sprintf(text + length, " guest %d vcpu %d", origin->machine_pid, origin->vcpu);
    if (length)
        fprintf(out, " [%s]", text + 1);
}

static void print_mmap(FILE *out, const struct sideband_mmap *mmap)
{
    fprintf(out, " %d/%d 0x%" PRIx64 "-0x%" PRIx64 " offset=0x%" PRIx64 " %s", mmap->pid, mmap->tid,
            mmap->start, mmap->start + mmap->size, mmap->file_offset, mmap->is_executable ? "code" : "data");
    if (mmap->build_id.size)
        fprintf(out, " build_id=%s", build_id_format(&mmap->build_id).hex);
    if (mmap->inode)
        fprintf(out, " device=%u:%u inode=%" PRIu64, mmap->major, mmap->minor, mmap->inode);
    print_name(out, mmap->path);
}

static void print_switch(FILE *out, const struct sideband *sideband)
{
    const struct sideband_switch *change = &sideband->context_switch;
    fputs(change->is_out ? " out" : " in", out);
    print_flag(out, change->is_preempted, "preempted");
    if (sideband->type == RECORD_SWITCH_CPU_WIDE)
        fprintf(out, " %s=%d/%d", change->is_out ? "next" : "previous", change->other_pid, change->other_tid);
}

static void print_code_bytes(FILE *out, const char *name, const u8 *bytes, size_t size)
{
    fprintf(out, " %s=", name);
    for (size_t i = 0; i < size; i++)
        fprintf(out, "%02x", bytes[i]);
}

static void print_sideband(FILE *out, const struct sideband *sideband)
{
    switch (sideband->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        print_mmap(out, &sideband->mmap);
        break;
    case RECORD_COMM:
        fprintf(out, " %d/%d", sideband->comm.pid, sideband->comm.tid);
        print_flag(out, sideband->comm.is_exec, "exec");
        print_name(out, sideband->comm.name);
        break;
    case RECORD_FORK:
    case RECORD_EXIT:
        fprintf(out, " %d/%d parent=%d/%d", sideband->task.pid, sideband->task.tid, sideband->task.parent_pid,
                sideband->task.parent_tid);
        break;
    case RECORD_ITRACE_START:
        fprintf(out, " %d/%d", sideband->itrace_start.pid, sideband->itrace_start.tid);
        break;
    case RECORD_KSYMBOL:
        fprintf(out, " 0x%" PRIx64 " size=%u kind=%u", sideband->ksymbol.address, sideband->ksymbol.size,
                sideband->ksymbol.kind);
        print_flag(out, sideband->ksymbol.is_removed, "removed");
        print_name(out, sideband->ksymbol.name);
        break;
    case RECORD_TEXT_POKE:
        fprintf(out, " 0x%" PRIx64, sideband->text_poke.address);
        print_code_bytes(out, "old", sideband->text_poke.old_bytes, sideband->text_poke.old_size);
        print_code_bytes(out, "new", sideband->text_poke.new_bytes, sideband->text_poke.new_size);
        break;
    default:
        print_switch(out, sideband);
        break;
    }
}

/* For records whose fields are plain words. `names` ends with NULL; a word named "" is left out. */
static bool print_words(FILE *out, struct cursor body, const char *const *names)
{
    for (; *names; names++) {
        u64 word = cursor_u64(&body);
        if (**names && !body.failed)
            fprintf(out, " %s=%" PRIu64, *names, word);
    }
    return !body.failed;
}

static bool print_plain_fields(FILE *out, u32 type, struct cursor body)
{
    static const char *const names[][4] = {
        [RECORD_LOST] = {"id", "lost"},
        [RECORD_LOST_SAMPLES] = {"lost"},
        [RECORD_THROTTLE] = {"", "id"},
        [RECORD_UNTHROTTLE] = {"", "id"},
        [RECORD_AUX_OUTPUT_HW_ID] = {"counter"},
        [RECORD_ID_INDEX] = {"ids"},
        [RECORD_THREAD_MAP] = {"threads"},
        [RECORD_EVENT_UPDATE] = {"kind", "id"},
        [RECORD_TIME_CONV] = {"shift", "mult", "zero"},
        [RECORD_FEATURE] = {"number"},
    };
    return type >= COUNT_OF(names) || print_words(out, body, names[type]);
}

static bool print_aux(FILE *out, struct cursor body)
{
    struct aux_record aux;
    if (!aux_record_parse(body, &aux))
        return false;
    fprintf(out, " offset=0x%" PRIx64 " size=%" PRIu64, aux.aux_offset, aux.size);
    print_flag(out, aux.flags & AUX_FLAG_TRUNCATED, "truncated");
    print_flag(out, aux.flags & AUX_FLAG_OVERWRITE, "overwrite");
    print_flag(out, aux.flags & AUX_FLAG_PARTIAL, "partial");
    return true;
}

static bool print_kernel_record(FILE *out, const struct event_table *events, const struct record *record)
{
    struct split_record split;
    if (!event_table_split(events, record, &split))
        return false;
    print_origin(out, &split.origin);
    if (record->type == RECORD_AUX)
        return print_aux(out, split.body);
    if (!is_sideband(record->type))
        return print_plain_fields(out, record->type, split.body);
    struct sideband sideband;
    if (!sideband_parse(record, &split, &sideband))
        return false;
    print_sideband(out, &sideband);
    return true;
}

static void print_tracepoint(FILE *out, const struct tracepoint *tracepoint, const struct sample *sample)
{
    /* A real field takes at least a byte. The bound keeps a hostile format from making each sample slow. */
    for (size_t i = 0; i < min_u64(tracepoint->field_count, sample->raw_size); i++) {
        const struct tracepoint_field *field = &tracepoint->fields[i];
        const char *text;
        size_t length;
        i64 number;
        if (strncmp(field->name, "common_", strlen("common_")) == 0)
            continue;
        if (tracepoint_number(field, sample, &number)) {
            print_name(out, field->name);
            fprintf(out, field->is_signed ? "=%" PRId64 : "=%" PRIu64, number);
        } else if (tracepoint_text(field, sample, &text, &length)) {
            print_name(out, field->name);
            fputc('=', out);
            text_print_bytes(out, text, length);
        }
    }
}

static void print_word_list(FILE *out, const char *name, struct word_list words)
{
    for (size_t i = 0; i < words.count; i++)
        fprintf(out, "%s0x%" PRIx64, i ? "," : name, word_at(words, i));
}

static void print_sample(FILE *out, const struct sample *sample)
{
    const struct event *event = sample->origin.event;
    u64 fields = event->sample_type;
    print_origin(out, &sample->origin);
    print_name(out, event->name);
    print_hex_if(out, fields & SAMPLE_IP, "ip", sample->ip);
    fprintf(out, " period=%" PRIu64, sample->period);
    print_hex_if(out, fields & SAMPLE_ADDR, "address", sample->address);
    print_hex_if(out, fields & SAMPLE_PHYS_ADDR, "physical", sample->physical_address);
    print_hex_if(out, fields & SAMPLE_DATA_SRC, "data_source", sample->data_source);
    print_hex_if(out, fields & SAMPLE_TRANSACTION, "transaction", sample->transaction);
    if (fields & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT))
        fprintf(out, " weight=%" PRIu64, sample->weight);
    for (size_t i = 0; i < sample_counter_count(sample); i++)
        fprintf(out, " id%" PRIu64 "=%" PRIu64, sample_counter(sample, i).id,
                sample_counter(sample, i).value);
    print_word_list(out, " chain=", sample->call_chain);
    for (size_t i = 0; i < sample_branch_count(sample); i++)
        fprintf(out, "%s0x%" PRIx64 "->0x%" PRIx64, i ? "," : " branches=", sample_branch(sample, i).from,
                sample_branch(sample, i).to);
    print_word_list(out, " user_registers=", sample->user_registers.values);
    print_word_list(out, " registers=", sample->interrupt_registers.values);
    if (event->tracepoint)
        print_tracepoint(out, event->tracepoint, sample);
}

static bool print_auxtrace(FILE *out, const struct record *record)
{
    struct auxtrace_record auxtrace;
    if (!auxtrace_record_parse(record, &auxtrace))
        return false;
    fprintf(out, " idx=%u cpu=%d tid=%d offset=0x%" PRIx64 " size=%" PRIu64 " reference=0x%" PRIx64,
            auxtrace.idx, auxtrace.cpu, auxtrace.tid, auxtrace.aux_offset, auxtrace.size,
            auxtrace.reference_tsc);
    print_flag(out, record->payload_size < auxtrace.size, "cut short");
    return true;
}

struct cursor dump_record_fields(FILE *out, const struct recording *recording, const struct record *record)
{
    const struct event_table *events = recording_event_table(recording);
    struct cursor trace = {0};
    bool is_intact = true;
    if (record->type == RECORD_SAMPLE) {
        struct sample sample;
        if ((is_intact = sample_parse(events, record, &sample))) {
            print_sample(out, &sample);
            trace = cursor_over(sample.aux, sample.aux_size);
        }
    } else if (record->type == RECORD_AUXTRACE) {
        is_intact = print_auxtrace(out, record);
        trace = cursor_over(record->payload, record->payload_size);
    } else if (record->type == RECORD_AUXTRACE_INFO) {
        print_name(out, recording_trace_settings(recording)->kind_name);
    } else if (record->type >= RECORD_ATTR) {
        is_intact = print_plain_fields(out, record->type, record_body(record));
    } else if (record_type_name(record->type)) {
        is_intact = print_kernel_record(out, events, record);
    }
    print_flag(out, !is_intact, "(damaged)");
    return trace;
}
