#include "support/trace_rig.h"

#include "image/build.h"
#include "image/state.h"
#include "pt/reader.h"

#include <inttypes.h>
#include <string.h>

enum { NO_INSTRUCTION = 0x06, SWITCH_TO_OFFSET = 0xf00 };

/* ---- The locator ---- */

static struct rig *rig_of(struct locator *locator)
{
    return CONTAINER_OF(locator, struct rig, locator);
}

static void arrive(struct locator *locator, enum occasion occasion, u64 time_ns, size_t offset)
{
    (void)time_ns, (void)offset;
    if (locator->latest_ns)
        rig_of(locator)->latest_ns = locator->latest_ns(locator->decoder);
    if (occasion == OCCASION_ENTER_GUEST || occasion == OCCASION_LEAVE_GUEST)
        locator->owner = (locator->owner & ~1U) | (occasion == OCCASION_ENTER_GUEST);
    if (occasion == OCCASION_SWITCH_TO) {
        locator->owner += 2;
        locator->generation++;
    }
}

static const struct region *find(struct locator *locator, u64 address)
{
    const struct rig *rig = rig_of(locator);
    for (size_t i = 0; i < rig->region_count; i++)
        if (address - rig->regions[i].start < RIG_PAGE_SIZE)
            return &rig->regions[i];
    return NULL;
}

static bool pebs_event(struct locator *locator, unsigned counter, u32 *event, u64 *period)
{
    (void)locator;
    *event = EVENT_FIRST_RECORDED + counter;
    *period = RIG_PEBS_PERIOD;
    return counter < 2;
}

static bool is_traced(struct locator *locator, u64 address)
{
    return address < rig_of(locator)->filter_end;
}

static u64 to_ns(const void *context, u64 tsc)
{
    (void)context;
    return tsc;
}

static void load(struct image *image, void *context)
{
    image->bytes = context;
    if (context)
        symbol_table_add(
            image_symbols(image),
            &(struct symbol_entry){.start = SWITCH_TO_OFFSET, .size = 16, .name = "__switch_to"});
}

static struct image *open_image(const char *name, void *bytes)
{
    static const struct image_loader loader = {.load = load};
    struct image *image = image_open(NULL, name, name, NULL, &loader, bytes);
    image_load(image);
    return image;
}

/* Returns where the byte at this address is kept. */
static u8 *map(struct rig *rig, u64 address, bool has_code)
{
    const struct region *region = find(&rig->locator, address);
    size_t page = region ? (size_t)(region - rig->regions) : rig->region_count++;
    u64 start = address - address % RIG_PAGE_SIZE;
    rig->regions[page] = (struct region){.image = has_code ? rig->image : rig->missing_image,
                                         .start = start,
                                         .end = start + RIG_PAGE_SIZE,
                                         .offset = page * RIG_PAGE_SIZE,
                                         .bytes = has_code ? rig->pages[page] : NULL,
                                         .readable = has_code ? RIG_PAGE_SIZE : 0};
    return rig->pages[page] + (address - start);
}

struct rig *rig_open(const char *code)
{
    struct rig *rig = mem_zalloc(1, sizeof *rig);
    rig->locator = (struct locator){.arrive = arrive,
                                    .find = find,
                                    .pebs_event = pebs_event,
                                    .wake_ns = UINT64_MAX,
                                    .wake_offset = SIZE_MAX};
    rig->settings = (struct pt_settings){
        .clock = {.tsc_ctc_numerator = 4, .tsc_ctc_denominator = 1, .non_turbo_ratio = 0x20},
        .to_ns = to_ns,
        .guest_offsets = &rig->guest_offsets};
    rig->image = open_image("code", rig->pages);
    rig->missing_image = open_image("missing", NULL);
    rig->graph = graph_new(NULL);
    memset(rig->pages, NO_INSTRUCTION, sizeof rig->pages);
    for (u8 *at = rig->pages[0]; *(code += strspn(code, " ")); code += strcspn(code, " ")) {
        perf_bytes bytes = {0};
        if (*code == '@' || *code == '?')
            at = map(rig, strtoull(code + 1, NULL, 16), *code == '@');
        put_hex(&bytes, code);
        VEC_EACH (byte, &bytes)
            *at++ = *byte;
        VEC_FREE(&bytes);
    }
    return rig;
}

void rig_close(struct rig *rig)
{
    graph_free(rig->graph);
    image_close(rig->image);
    image_close(rig->missing_image);
    output_free(&rig->output);
    VEC_FREE(&rig->guest_offsets);
    VEC_FREE(&rig->trace);
    VEC_FREE(&rig->text);
    free(rig);
}

/* ---- Decoding ---- */

size_t rig_next_cut(const struct rig *rig, size_t after)
{
    struct pt_reader reader = {.bytes = rig->trace.items, .at = after + 1, .size = rig->trace.count};
    for (pt_skip_to_psb(&reader); reader.at < reader.size; pt_skip_to_psb(&reader)) {
        size_t start = reader.at;
        reader.at += PT_PSB_SIZE;
        if (pt_read_status(&reader).end == PT_PSBEND)
            return start;
    }
    return 0;
}

void rig_decode(struct rig *rig, size_t cut)
{
    const u8 *bytes = rig->trace.items;
    size_t size = rig->trace.count;
    struct decoder_tools tools = {rig->graph, &rig->locator, &rig->output, pt_cache_new()};
    output_clear(&rig->output);
    rig->locator.owner = 0;
    rig->locator.is_traced = rig->filter_end ? is_traced : NULL;
    if (cut) {
        struct pt_reader reader = {.bytes = bytes, .at = cut + PT_PSB_SIZE, .size = size};
        pt_read_status(&reader);
        struct piece_bytes first = {.bytes = bytes,
                                    .size = cut,
                                    .readable = reader.at,
                                    .preview = min_u64(size - reader.at, PT_PREVIEW_SIZE)};
        pt_decode(&rig->settings, &first, &tools);
    }
    struct piece_bytes rest = {
        .bytes = bytes + cut, .size = size - cut, .readable = size - cut, .follows_another = cut};
    pt_decode(&rig->settings, &rest, &tools);
    pt_cache_free(tools.cache);
}

const char *rig_run(struct rig *rig, const char *packets)
{
    rig->trace.count = 0;
    pt_write(&rig->trace, "%s", packets);
    rig_decode(rig, 0);
    return rig_text(rig);
}

/* ---- Text ---- */

void rig_print(struct rig *rig, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    for (const char *at = text + (*text == ' ' && !rig->text.count); *at; at++)
        VEC_PUSH(&rig->text, *at);
    VEC_PUSH(&rig->text, '\0');
    rig->text.count--;
    free(text);
}

static void clear_text(struct rig *rig)
{
    rig->text.count = 0;
    rig_print(rig, "%s", "");
}

static const char *name_of_branch(u32 type)
{
    static const struct {
        u32 flags;
        const char *name;
    } names[] = {
        {BRANCH_BEGIN, "begin"},    {BRANCH_VM_ENTRY, "vmentry"},
        {BRANCH_VM_EXIT, "vmexit"}, {BRANCH_ABORT, "abort"},
        {BRANCH_ASYNC, "async"},    {BRANCH_SYSTEM | BRANCH_CALL, "syscall"},
        {BRANCH_SYSTEM, "sysret"},  {BRANCH_INTERRUPT | BRANCH_CALL, "int"},
        {BRANCH_INTERRUPT, "iret"}, {BRANCH_CALL, "call"},
        {BRANCH_RETURN, "ret"},     {BRANCH_CONDITIONAL, "jcc"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if ((type & names[i].flags) == names[i].flags)
            return names[i].name;
    return "jmp";
}

/* Kernel addresses are shown as a "k" and their low half. */
static void print_address(struct rig *rig, const char *before, u64 address)
{
    bool is_kernel = address >> 32 == UINT32_MAX;
    rig_print(rig, "%s%s%" PRIx64, before, is_kernel ? "k" : "", is_kernel ? (u32)address : address);
}

/* Its fields are all u64, and are shown in the order in which trace/detail.h declares them. */
static void print_detail(struct rig *rig, const struct detail *detail)
{
    static const size_t sizes[DETAIL_KIND_COUNT] = {[DETAIL_PTWRITE] = sizeof detail->ptwrite,
                                                    [DETAIL_CBR] = sizeof detail->cbr.ratio,
                                                    [DETAIL_MWAIT] = sizeof detail->mwait,
                                                    [DETAIL_PWRE] = sizeof detail->pwre,
                                                    [DETAIL_EXSTOP] = sizeof detail->exstop,
                                                    [DETAIL_PWRX] = sizeof detail->pwrx,
                                                    [DETAIL_TRANSACTION] = sizeof detail->transaction,
                                                    [DETAIL_EVT] = sizeof detail->evt,
                                                    [DETAIL_IFLAG] = sizeof detail->iflag,
                                                    [DETAIL_REGISTER_VALUE] = sizeof detail->register_value,
                                                    [DETAIL_LAST_BRANCH] = sizeof detail->last_branch};
    u64 values[sizeof *detail / sizeof(u64)] = {0};
    memcpy(values, &detail->ptwrite, sizes[detail->kind]);
    size_t count = COUNT_OF(values);
    while (count > 1 && !values[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        rig_print(rig, "%s%" PRIx64 "%s", i ? "," : "(", values[i], i + 1 == count ? ")" : "");
}

static void print_sample(struct rig *rig, size_t sample)
{
    static const char *const events[] = {"",       "insn", "tx",  "ptwrite", "cbr",   "mwait", "pwre",
                                         "exstop", "pwrx", "evt", "iflag",   "pebs0", "pebs1"};
    const struct edge_key *key = &rig->output.samples.items[sample]->key;
    if (key->event != EVENT_BRANCHES) {
        rig_print(rig, " %s", events[key->event]);
        print_address(rig, "@", key->ip);
        VEC_EACH (detail, &rig->output.details)
            if (detail->sample == sample)
                print_detail(rig, detail);
        return;
    }
    rig_print(rig, " %s%s", key->type & BRANCH_END ? "end-" : "", name_of_branch(key->type));
    print_address(rig, ":", key->ip);
    print_address(rig, ">", key->to_ip);
    if (rig->view & SHOW_COUNTS)
        rig_print(rig, "*%" PRIu64, key->count);
}

const char *rig_text(struct rig *rig)
{
    const struct trace_output *output = &rig->output;
    struct run shown = {0};
    clear_text(rig);
    if (output->runs.items[0].first)
        rig_print(rig, "[samples without a run]");
    for (size_t i = 0; i < output->runs.count; i++) {
        const struct run *run = &output->runs.items[i];
        if (run->hole)
            rig_print(rig, " [%s]", problem_kind_name(output->holes.items[run->hole - 1].kind));
        if (run->first == output_run_end(output, i))
            continue;
        if (rig->view & SHOW_TIMES && run->time_ns != shown.time_ns)
            rig_print(rig, " t=%" PRIx64, run->time_ns);
        if (rig->view & SHOW_OWNERS && run->owner != shown.owner)
            rig_print(rig, " owner=%u", run->owner);
        if (rig->view & SHOW_STATE && run->state != shown.state)
            rig_print(rig, " state=%x", run->state);
        shown = *run;
        for (size_t sample = run->first; sample < output_run_end(output, i); sample++)
            print_sample(rig, sample);
    }
    return rig->text.items;
}

static void print_stretch(struct rig *rig, const struct block *block, u64 count)
{
    if (block->key.previous)
        print_stretch(rig, block->key.previous, block->before);
    for (u64 ip = block->key.start, done = block->before; done < count; done++) {
        rig_print(rig, " %" PRIx64, ip);
        ip += block_instruction(block, ip).length;
    }
}

const char *rig_instructions(struct rig *rig)
{
    clear_text(rig);
    VEC_EACH (edge, &rig->output.samples)
        if ((*edge)->key.block)
            print_stretch(rig, (*edge)->key.block, (*edge)->key.count);
    return rig->text.items;
}
