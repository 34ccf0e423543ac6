#include "support/stack_rig.h"

#include "calls/call_rows.h"
#include "calls/pairing.h"
#include "calls/rules.h"
#include "image/build.h"
#include "image/set.h"
#include "support/toolchain.h"

#include <stdio.h>
#include <string.h>

/* ---- The code ---- */

enum { FUNCTION_SIZE = 64, MOST_FUNCTIONS = 32 };

static struct toy {
    u64 start;
    const char *functions[MOST_FUNCTIONS + 1]; /* up to the first NULL */
    struct region region;
    u8 bytes[MOST_FUNCTIONS * FUNCTION_SIZE];
} toys[] = {
    {.start = 0x1000, .functions = {"catcher"}},
    {.start = 0x2000, .functions = {"lib"}},
    {.start = 0x3000,
     .functions = {"main", "f", "g", "h", "swap", "binder", "setjmp", "f@plt", ".plt",
                   "__x86_indirect_thunk_rax", "__x86_return_thunk", "fpc_popaddrstack", "caml_runstack",
                   INTERPRET, UNWIND, VISIT, REENTER}},
    {.start = 0xffffffff80000000, .functions = {"entry", "work", "patched", "__pfx_padded", "padded"}},
    {.start = 0x4000, .functions = {"[uprobes]"}},
};

static struct toy *const catcher = &toys[0], *const missing = &toys[1];
static struct image_set *images;

static void load_names(struct image *image, void *context)
{
    const struct toy *toy = context;
    for (size_t i = 0; toy != missing && toy->functions[i]; i++)
        symbol_table_add(image_symbols(image), &(struct symbol_entry){.start = i * FUNCTION_SIZE,
                                                                      .size = FUNCTION_SIZE,
                                                                      .name = toy->functions[i]});
}

/* Only its symbol and its unwind tables are read from the file. */
static void build_catcher(struct region *region)
{
    toolchain_write("catcher.s", ".globl catcher; .type catcher, @function\n"
                                 "catcher: .cfi_startproc; .cfi_lsda 0x1b, pads; .skip 64; .cfi_endproc\n"
                                 ".size catcher, 64\n"
                                 ".section .gcc_except_table, \"a\"\n"
                                 "pads: .byte 0xff, 0xff, 1, 4, 0, 5, 40, 0\n");
    toolchain_run("cc -shared -nostdlib catcher.s -o catcher.so");
    region->image = image_set_elf(images, toolchain_path("catcher.so"), NULL, NULL);
    region->offset = toolchain_offset("catcher.so", toolchain_address("catcher.so", "catcher"));
}

int stack_rig_enter(void **state)
{
    static const struct image_loader loader = {.load = load_names};
    static const struct search_places places;
    int status = toolchain_enter(state);
    images = image_set_open(&places);
    for (struct toy *toy = toys; toy < toys + COUNT_OF(toys); toy++) {
        toy->region = (struct region){.start = toy->start,
                                      .end = toy->start + sizeof toy->bytes,
                                      .bytes = toy == missing ? NULL : toy->bytes,
                                      .readable = toy == missing ? 0 : sizeof toy->bytes};
        if (toy == catcher)
            build_catcher(&toy->region);
        else
            toy->region.image = image_set_add(images, toy->functions[0], "toy", NULL, &loader, toy);
        image_load(toy->region.image);
    }
    return status;
}

int stack_rig_leave(void **state)
{
    image_set_close(images);
    return toolchain_leave(state);
}

struct spot {
    u64 ip;
    const struct region *region;
    u8 *bytes;
};

static struct spot spot_named(const char *word)
{
    size_t length = strcspn(word, "+");
    for (struct toy *toy = toys; toy < toys + COUNT_OF(toys); toy++) {
        for (size_t i = 0; toy->functions[i]; i++) {
            size_t offset = i * FUNCTION_SIZE + strtoul(word + length, NULL, 10);
            if (strlen(toy->functions[i]) == length && strncmp(toy->functions[i], word, length) == 0)
                return (struct spot){toy->start + offset, &toy->region, toy->bytes + offset};
        }
    }
    if (strcmp(word, "-") != 0)
        fail_msg("%s is no function of the rig: add it to `toys`", word);
    return (struct spot){0};
}

/* ---- Edges ---- */

static const struct branch_kind {
    const char *name;
    const char *opcode; /* NULL if no instruction makes it */
    u32 flags;          /* besides those of the instruction */
} kinds[] = {
    {"call", "\xe8", 0},
    {"icall", "\xff\xd0", 0},
    {"ret", "\xc3", 0},
    {"jmp", "\xe9", 0},
    {"ijmp", "\xff\xe0", 0},
    {"syscall", "\x0f\x05", 0},
    {"sysret", "\x48\x0f\x07", 0},
    {"iret", "\x48\xcf", 0},
    {"irq", NULL, TYPE_HARDWARE_INTERRUPT},
    {"trap", "\xe8", BRANCH_ASYNC},
    {"abort", NULL, BRANCH | BRANCH_ABORT},
    {"unknown", NULL, BRANCH},
    {"vmentry", NULL, TYPE_VM_ENTRY},
    {"vmexit", NULL, TYPE_VM_EXIT},
    {"begin", NULL, BRANCH | BRANCH_BEGIN},
    {"end-call", "\xe8", BRANCH_END},
    {"end-ret", "\xc3", BRANCH_END},
    {"end-jmp", "\xff\xe0", BRANCH_END},
    {"end-syscall", "\x0f\x05", BRANCH_END},
    {"end-irq", NULL, BRANCH | BRANCH_ASYNC | BRANCH_END},
};

/* Instructions that may come before a branch. */
static const struct {
    const char *name, *bytes;
    size_t size;
} preludes[] = {
    {"sp-", "\x48\x8b\x27", 3},                      /* mov (%rdi),%rsp */
    {"swap-", "\x48\x89\x26\x48\x8b\x27", 6},        /* mov %rsp,(%rsi); mov (%rdi),%rsp */
    {"try-", "\x4c\x8d\x1d\x21\0\0\0", 7},           /* lea 33(%rip),%r11 */
    {"pop-", "\x41\x8f\x06", 3},                     /* pop (%r14) */
    {"own-", "\x64\x48\x89\x11\x48\x8b\x62\x38", 8}, /* mov %rdx,%fs:(%rcx); mov 56(%rdx),%rsp */
    {"", "", 0},
};

static const struct edge *make_edge(struct graph *graph, const char *name, struct spot from, struct spot to)
{
    size_t prelude = 0;
    while (strncmp(name, preludes[prelude].name, strlen(preludes[prelude].name)) != 0)
        prelude++;
    const struct branch_kind *kind = kinds;
    while (strcmp(kind->name, name + strlen(preludes[prelude].name)) != 0)
        assert_true(++kind < kinds + COUNT_OF(kinds));
    if (!kind->opcode || !from.bytes)
        return graph_edge(graph, &(struct edge_key){.region = from.region,
                                                    .to_region = to.region,
                                                    .ip = from.ip,
                                                    .to_ip = to.ip,
                                                    .type = kind->flags});

    /* The displacement is ignored after an opcode that has none. */
    char *at = stpcpy(mempcpy(from.bytes, preludes[prelude].bytes, preludes[prelude].size), kind->opcode);
    u32 displacement = (u32)(to.ip - from.ip - (u64)(at + sizeof displacement - (char *)from.bytes));
    memcpy(at, &displacement, sizeof displacement);
    const struct block *block = graph_block(graph, NULL, from.region, from.ip, 64);
    if (kind->flags != BRANCH_ASYNC)
        return graph_branch(graph, block, to.region, to.ip, kind->flags);
    return graph_edge(graph, &(struct edge_key){.block = block,
                                                .region = from.region,
                                                .ip = from.ip,
                                                .type = BRANCH | BRANCH_ASYNC | BRANCH_END});
}

/* ---- One script ---- */

struct play {
    struct setup setup;
    struct spill *spill;
    struct pool *pool;
    struct thread_stacks stacks;
    struct thread thread;
    struct comm_thread comm_thread;
    struct thread_stack *own;
    u64 last_id, last_exec, applied;

    size_t piece_size; /* 0 to do without pairing */
    struct pairer pairer;
    struct paired_piece piece;
    VEC(struct packed_piece) packed;
    size_t paired_frames;
};

static void take_steps(struct play *play)
{
    struct paired_piece *piece = &play->piece;
    struct tally stepped = {0};
    VEC_EACH (step, &piece->steps) {
        struct placed_step placed = {.step = step,
                                     .comm_thread = &play->comm_thread,
                                     .last_exec = play->last_exec,
                                     .piece_number = play->packed.count,
                                     .sample_id = paired_piece_sample_id(piece, step->place)};
        if (step->kind == STEP_PAIRED) {
            play->paired_frames += step->paired.count;
        } else {
            placed.tally = tally_since(step->tally, stepped);
            stepped = step->tally;
        }
        assert_true(thread_stacks_take(&play->stacks, play->own, &placed));
    }
}

static void end_piece(struct play *play)
{
    static const struct stream stream;
    struct trace_output *output = &play->piece.decoded.output;
    if (!output->samples.count)
        return;
    struct piece planned = {.stream = &stream, .number = play->packed.count};
    play->piece.decoded.piece = &planned;
    play->piece.decoded.graph = play->setup.graph;
    pairer_pair(&play->pairer, &play->piece, &play->setup);
    play->piece.decoded.piece = NULL;
    play->piece.runs.items->first_id = play->last_id + 1 - output->samples.count;
    take_steps(play);
    packing_buffer buffer = {0};
    VEC_PUSH(&play->packed,
             (struct packed_piece){.frames = packed_frames_write(&play->piece, &buffer, play->spill)});
    VEC_FREE(&buffer);
    output_clear(output);
}

static void add_branch(struct play *play, const struct edge *edge)
{
    struct trace_output *output = &play->piece.decoded.output;
    play->last_id++;
    if (!play->piece_size) {
        play->own->stack.comm_thread = &play->comm_thread;
        play->own->stack.now.sample_id = 0;
        play->applied |= rules_follow(
            &play->own->stack,
            &(struct branch_sample){.edge = edge, .id = play->last_id, .last_exec = play->last_exec});
        return;
    }
    output_begin_run(output, 0, 0, 0, 0);
    output_add(output, edge);
    if (output->samples.count == play->piece_size)
        end_piece(play);
}

static void add_script(struct play *play, const char *script)
{
    for (; *script; script += strcspn(script, ";"), script += strspn(script, "; ")) {
        char kind[64], from[64], to[64];
        if (sscanf(script, "%63[^ ;] %63[^ ;] %63[^ ;]", kind, from, to) == 3) {
            add_branch(play, make_edge(play->setup.graph, kind, spot_named(from), spot_named(to)));
            continue;
        }
        end_piece(play);
        if (strcmp(kind, "exec") == 0) {
            play->last_exec++;
        } else if (strcmp(kind, "filters") == 0) {
            play->own->stack.common->has_filters = true;
        } else {
            assert_string_equal(kind, "hole");
            stack_doubt(&play->own->stack);
        }
    }
    end_piece(play);
}

/* ---- Text ---- */

struct printer {
    FILE *out;
    const struct call_paths *paths;
    VEC(u64) ends; /* the last descendant of each frame whose parenthesis is open */
    bool is_first_child;
};

static void print_row(void *context, const struct call_row *row)
{
    struct printer *printer = context;
    const struct call_group *group = printer->paths->groups.items[row->group_id - 1];
    const struct frame *frame = &row->frame;
    const char *name = group->path->function->symbol->name;
    fputs(printer->is_first_child ? "" : " ", printer->out);
    if (group->key.kind != FRAME_CALL && name[0] != '[')
        fprintf(printer->out, "%s:", frame_kind_name(group->key.kind));
    assert_int_equal(!frame->call_id, (frame->flags & FRAME_NO_CALL) != 0);
    /* With a precision of 0, a 0 prints as nothing. */
    fprintf(printer->out, "%s[%.0u..%s%.0u]", name, (unsigned)frame->call_id,
            frame->return_id && frame->flags & FRAME_NO_RETURN ? "~" : "", (unsigned)frame->return_id);
    printer->is_first_child = frame->descendants;
    if (frame->descendants) {
        fputc('(', printer->out);
        VEC_PUSH(&printer->ends, row->id + frame->descendants);
    }
    for (; printer->ends.count && *VEC_LAST(&printer->ends) == row->id; printer->ends.count--)
        fputc(')', printer->out);
}

static char *text_of_frames(struct play *play)
{
    char *text;
    size_t size;
    struct ids ids = {0};
    struct call_paths paths;
    struct call_chunk chunk = {0};
    call_paths_init(&paths, play->setup.graph, &ids);
    struct printer printer = {.out = open_memstream(&text, &size), .paths = &paths, .is_first_child = true};
    struct call_rows *rows = call_rows_open(&play->stacks, play->packed.items, play->spill, &paths);
    while (call_rows_next_chunk(rows, &chunk)) {
        call_rows_group(rows, &chunk);
        call_rows_number(rows, &chunk);
        call_rows_each(rows, &chunk, print_row, &printer);
    }
    assert_int_equal(fclose(printer.out), 0);
    call_rows_close(rows);
    call_chunk_free(&chunk);
    call_paths_free(&paths);
    ids_free(&ids);
    VEC_FREE(&printer.ends);
    return text;
}

static char *run_script(struct play *play, const char *script)
{
    static const struct trace_settings trace;
    static const struct selection selection;
    play->setup = (struct setup){.trace = &trace,
                                 .selection = &selection,
                                 .graph = graph_new(rules_classify_edge),
                                 .follows_calls = true,
                                 .events = ITRACE_DEFAULT};
    play->spill = spill_open(".");
    play->thread.process = play->comm_thread.thread = &play->thread;
    play->pool = pool_open(1);
    thread_stacks_init(&play->stacks, &play->setup, play->spill, play->pool);
    play->own = thread_stacks_get(&play->stacks, &play->thread);
    VEC_PUSH(&play->piece.decoded.owners, (struct owner){.thread = &play->thread, .is_selected = true});

    add_script(play, script);
    thread_stacks_end_all(&play->stacks);
    char *text = text_of_frames(play);

    VEC_FREE(&play->packed);
    paired_piece_free(&play->piece);
    pairer_free(&play->pairer);
    thread_stacks_free(&play->stacks);
    spill_close(play->spill);
    pool_close(play->pool);
    graph_free(play->setup.graph);
    return text;
}

char *stack_rig_by_table(const char *script, u64 *applied)
{
    struct play play = {0};
    char *text = run_script(&play, script);
    *applied = play.applied;
    return text;
}

char *stack_rig_by_pairing(const char *script, size_t piece_size, size_t *paired_frames)
{
    struct play play = {.piece_size = piece_size};
    char *text = run_script(&play, script);
    *paired_frames = play.paired_frames;
    return text;
}
