#include "bts/decoder.h"

#include "base/cursor.h"

enum { CACHE_SIZE = 1024, LONGEST_STRETCH_BYTES = 1 << 16 };

struct bts_decoder {
    struct graph *graph;
    struct trace_host *host;
    struct trace_output *output;
    u64 start;    /* of the present stretch; 0 if unknown */
    u64 fallback; /* where it was last seen to go on, after an interrupt that left no record of its own */
    VEC(const struct image *) noted;
    struct known_branch {
        u64 start, epoch;
        const struct edge *edge;
        bool comes_from_kernel;
    } cache[CACHE_SIZE];
};

static const struct region *find(struct bts_decoder *decoder, u64 ip)
{
    return ip ? decoder->host->find(decoder->host, ip) : NULL;
}

/*
 * A trace of user space has no record of entering the kernel, so execution seems to pass such instructions.
 */
static bool may_fall_through(const struct block *block)
{
    return block->end == X86_CONDITIONAL || block->end == BLOCK_RUNS_ON || block->end == X86_SYSCALL ||
           block->end == X86_INTERRUPT;
}

/* The block of the stretch from `start` that holds `ip`; NULL if the code does not lead there. */
static const struct block *walk(struct bts_decoder *decoder, u64 start, u64 ip)
{
    if (!start || ip - start > LONGEST_STRETCH_BYTES)
        return NULL;
    const struct block *block = graph_block(decoder->graph, NULL, find(decoder, start), start, 0);
    while (block->next <= ip && may_fall_through(block))
        block = graph_block(decoder->graph, block, find(decoder, block->next), block->next, 0);
    return block->count && block_instructions_before(block, ip) >= 0 ? block : NULL;
}

static bool is_own_branch(const struct block *block, u64 from, u64 to)
{
    if (from != block->last || !block_has_branch(block))
        return false;
    bool is_direct = block->end == X86_JUMP || block->end == X86_CALL || block->end == X86_CONDITIONAL;
    if (!is_kernel_address(from) && is_kernel_address(to))
        return block->end == X86_SYSCALL || block->end == X86_INTERRUPT;
    return !is_direct || block->target == to;
}

static u32 type_without_code(u64 from, u64 to)
{
    if (!from || !to)
        return BRANCH | (from ? BRANCH_ASYNC | BRANCH_END : BRANCH_BEGIN);
    if (is_kernel_address(from) == is_kernel_address(to))
        return BRANCH;
    return is_kernel_address(to) ? TYPE_HARDWARE_INTERRUPT : BRANCH | BRANCH_RETURN | BRANCH_INTERRUPT;
}

/* Sets `is_mismatch` if there is code, but it cannot have made the record. */
static const struct edge *edge_for(struct bts_decoder *decoder, u64 from, u64 to, bool *is_mismatch)
{
    struct edge_key key = {
        .region = find(decoder, from), .to_region = find(decoder, to), .ip = from, .to_ip = to};
    const struct block *block = walk(decoder, decoder->start, from);
    block = block ? block : walk(decoder, decoder->fallback, from);
    block = block ? block : walk(decoder, from, from);
    if (block && to && is_own_branch(block, from, to))
        return graph_branch(decoder->graph, block, key.to_region, to, 0);
    /* Any instruction can be interrupted, but handlers are in the kernel. */
    *is_mismatch = to && !is_kernel_address(to) && region_has_code(key.region);
    key.block = block = *is_mismatch ? NULL : block;
    key.type = block && to ? TYPE_HARDWARE_INTERRUPT : type_without_code(from, to);
    key.count = block ? block->before + (u64)block_instructions_before(block, from) : 0;
    return graph_edge(decoder->graph, &key);
}

static void note_lack_of_code(struct bts_decoder *decoder, const struct edge *edge, bool is_mismatch,
                              size_t offset)
{
    struct hole hole = hole_for_missing_code(edge->key.region, edge->key.ip);
    if (is_mismatch) {
        decoder->host->arrive(decoder->host, OCCASION_MISMATCH, 0, offset);
        hole.kind = PROBLEM_MISMATCH;
        hole.cause = "the code has no such branch, so its kind is unknown";
    }
    VEC_EACH (noted, &decoder->noted)
        if (*noted == hole.image)
            return;
    VEC_PUSH(&decoder->noted, hole.image);
    hole.offset = offset;
    hole.is_note = true;
    output_add_hole(decoder->output, hole);
}

/* Mappings change only while the program is in the kernel. */
static bool comes_from_kernel(const struct edge *edge)
{
    for (const struct block *block = edge->key.block; block && block->key.previous;
         block = block->key.previous)
        if (block->key.previous->end == X86_SYSCALL || block->key.previous->end == X86_INTERRUPT)
            return true;
    return is_kernel_address(edge->key.ip) && !is_kernel_address(edge->key.to_ip);
}

static void move_on(struct bts_decoder *decoder, u64 from, u64 to)
{
    bool was_interrupted = decoder->start && !is_kernel_address(decoder->start) && is_kernel_address(from);
    decoder->fallback = was_interrupted ? to : 0;
    decoder->start = was_interrupted ? decoder->start : to;
}

/* Finds where the stretch that is under way began. */
static void catch_up(struct bts_decoder *decoder, const u8 *bytes, size_t size)
{
    for (size_t left = size / BTS_RECORD_SIZE; left; left--) {
        const u8 *record = bytes + size - left * BTS_RECORD_SIZE;
        if (load_u64(record) || load_u64(record + 8))
            move_on(decoder, load_u64(record), load_u64(record + 8));
    }
}

/* Returns whether the host should be asked anew. */
static bool add_record(struct bts_decoder *decoder, u64 from, u64 to, size_t offset)
{
    u64 mixed = (from ^ to << 16 ^ decoder->start << 32) * 0x9e3779b97f4a7c15;
    struct known_branch *known = &decoder->cache[(mixed >> 48) % CACHE_SIZE];
    const struct edge *edge = known->edge;
    if (!edge || edge->key.ip != from || edge->key.to_ip != to || known->start != decoder->start ||
        known->epoch != decoder->host->epoch || decoder->fallback) {
        bool is_mismatch = false;
        edge = edge_for(decoder, from, to, &is_mismatch);
        *known = (struct known_branch){decoder->start, decoder->host->epoch, decoder->fallback ? NULL : edge,
                                       comes_from_kernel(edge)};
        if (from && !edge->key.block)
            note_lack_of_code(decoder, edge, is_mismatch, offset);
    }
    output_add(decoder->output, edge);
    move_on(decoder, from, to);
    return known->comes_from_kernel;
}

static void ask_host(struct bts_decoder *decoder, u64 time_ns, size_t offset)
{
    struct trace_host *host = decoder->host;
    host->arrive(host, OCCASION_RESUME, time_ns, offset);
    output_begin_run(decoder->output, max_u64(time_ns, host->floor_ns), host->owner, 0, 0);
}

void bts_decode(const struct bts_piece *piece, struct graph *graph, struct trace_host *host,
                struct trace_output *output)
{
    struct bts_decoder decoder = {.graph = graph, .host = host, .output = output};
    catch_up(&decoder, piece->earlier_bytes, piece->earlier_size);
    ask_host(&decoder, piece->time_ns, 0);
    bool asks_anew = false;
    for (size_t at = 0; at + BTS_RECORD_SIZE <= piece->size; at += BTS_RECORD_SIZE) {
        u64 from = load_u64(piece->bytes + at), to = load_u64(piece->bytes + at + 8);
        if (asks_anew || at >= host->wake_offset)
            ask_host(&decoder, piece->time_ns, at + BTS_RECORD_SIZE);
        asks_anew = (from || to) && add_record(&decoder, from, to, at);
    }
    VEC_FREE(&decoder.noted);
}

static bool same_record(const u8 *a, const u8 *b)
{
    return memcmp(a, b, BTS_RECORD_SIZE) == 0;
}

/* The longest run of records that ends the one and begins the other, by Knuth, Morris and Pratt. */
size_t bts_overlap(const u8 *old_bytes, size_t old_size, const u8 *new_bytes, size_t new_size)
{
    size_t count = min_u64(old_size, new_size) / BTS_RECORD_SIZE, matched = 0;
    size_t *border = mem_zalloc(count + 1, sizeof *border);
    for (size_t i = 1, length = 0; i < count; i++) {
        const u8 *record = new_bytes + i * BTS_RECORD_SIZE;
        while (length && !same_record(record, new_bytes + length * BTS_RECORD_SIZE))
            length = border[length];
        border[i + 1] = length += same_record(record, new_bytes + length * BTS_RECORD_SIZE);
    }
    const u8 *old_end = old_bytes + old_size - old_size % BTS_RECORD_SIZE;
    for (size_t i = count; i > 0; i--) {
        const u8 *record = old_end - i * BTS_RECORD_SIZE;
        while (matched && !same_record(record, new_bytes + matched * BTS_RECORD_SIZE))
            matched = border[matched];
        matched += same_record(record, new_bytes + matched * BTS_RECORD_SIZE);
    }
    free(border);
    return matched * BTS_RECORD_SIZE;
}
