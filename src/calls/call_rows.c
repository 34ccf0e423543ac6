#include "calls/call_rows.h"

#include "calls/sieve.h"

/* A chunk is full at any of these: some hundred kB of rows or of items, or a few ms of work on sums. */
enum { CHUNK_FRAMES = 20 << 10, CHUNK_ITEMS = 2 << 10, CHUNK_SUMS = 96 << 10 };

/* A path that does not repeat in its piece will hardly do so in the chunk, and so takes a group's memory. */
enum { WEIGHT_OF_RARE_SUM = 6 };

/* An entry of a log: one frame that was on a thread's stack, or whole subtrees or sums that a piece made. */
struct chunk_item {
    u64 parent_place;
    struct call_group *group; /* the frame's own, or else the parent's */
    struct log_entry entry;
    size_t bytes_at; /* of the subtrees or sums, in the chunk's `bytes` or `sum_bytes` */
};

struct chunk_frame {
    u32 group;
    u32 parent_distance; /* in places; 0 if the parent is the item's */
};

/* An ancestor, within one item, of the frame in hand. */
struct chunk_parent {
    u32 index, last_descendant, group;
};

struct open_parent {
    u64 place, last_descendant;
    struct call_group *group;
};

enum { RECENT_GROUPS = 256 };

struct call_rows {
    struct frame_store store;
    struct call_paths *paths;
    struct log_walk walk;
    VEC(struct open_parent) parents; /* of the next frame, outermost first, and maybe some that have ended */
    struct call_group *recent_groups[RECENT_GROUPS]; /* by their function */

    bool is_survey, has_examples;
    struct sieve sieve;
    struct examples examples;
};

struct call_rows *call_rows_open(struct thread_stacks *stacks, const struct packed_piece *packed,
                                 struct spill *spill, struct call_paths *paths)
{
    struct call_rows *rows = mem_zalloc(1, sizeof *rows);
    frame_store_open(&rows->store, stacks, packed, spill);
    rows->paths = paths;
    rows->walk.store = &rows->store;
    rows->is_survey = stacks->setup->is_survey;
    rows->has_examples = rows->is_survey && stacks->setup->shows_time;
    if (rows->is_survey)
        sieve_make(&rows->sieve, &rows->store, stacks->setup);
    if (rows->has_examples)
        examples_open(&rows->examples, &rows->sieve.functions);
    return rows;
}

void call_rows_close(struct call_rows *rows)
{
    if (rows->has_examples)
        examples_close(&rows->examples);
    sieve_free(&rows->sieve);
    VEC_FREE(&rows->parents);
    frame_store_close(&rows->store);
    free(rows);
}

void call_chunk_free(struct call_chunk *chunk)
{
    VEC_FREE(&chunk->items);
    VEC_FREE(&chunk->bytes);
    VEC_FREE(&chunk->sum_bytes);
    chunk_groups_free(&chunk->groups);
    VEC_FREE(&chunk->frames);
    VEC_FREE(&chunk->parents);
    VEC_FREE(&chunk->sum_groups);
}

/* ---- Ids ---- */

static inline bool is_stored(const struct call_rows *rows, u64 place)
{
    return !rows->is_survey || bitset_has(&rows->sieve.places, place);
}

/* That of the first row from this place on. */
static inline u64 id_from(const struct call_rows *rows, u64 place)
{
    return rows->is_survey && place ? bitset_rank(&rows->sieve.places, place) + 1 : place;
}

u64 call_rows_count(const struct call_rows *rows)
{
    return rows->is_survey ? rows->sieve.count : rows->store.place_count;
}

/* ---- Walking the logs ---- */

static inline bool is_single_frame(const struct log_entry *entry)
{
    return entry->type == LOG_FRAME || entry->type == LOG_ROOT;
}

/* A thread's log names a few groups again and again, such as those of its system calls. */
static struct call_group *group_of(struct call_rows *rows, struct call_group *parent,
                                   const struct log_entry *entry)
{
    const struct frame *frame = &entry->frame;
    struct call_group **recent = &rows->recent_groups[frame->function % RECENT_GROUPS];
    const struct call_group_key *key = *recent ? &(*recent)->key : NULL;
    if (!key || key->parent != parent || key->comm_thread != entry->comm_thread ||
        key->function != frame->function || key->kind != frame->kind)
        *recent = call_paths_group(
            rows->paths, &(struct call_group_key){parent, entry->comm_thread, frame->function, frame->kind});
    return *recent;
}

static void add_item(struct call_rows *rows, struct call_chunk *chunk, const struct log_entry *entry)
{
    u64 place = rows->walk.place;
    while (rows->parents.count && VEC_LAST(&rows->parents)->last_descendant < place)
        rows->parents.count--;
    struct open_parent parent = rows->parents.count ? *VEC_LAST(&rows->parents) : (struct open_parent){0};
    VEC_RESERVE(&chunk->items, 1);
    struct chunk_item *item = &chunk->items.items[chunk->items.count++];
    item->parent_place = parent.place;
    item->entry = *entry;
    item->group = parent.group;
    if (is_single_frame(entry)) {
        const struct frame *frame = &entry->frame;
        item->group = group_of(rows, parent.group, entry);
        if (frame->descendants)
            VEC_PUSH(&rows->parents, (struct open_parent){place, place + frame->descendants, item->group});
    }
}

bool call_rows_next_chunk(struct call_rows *rows, struct call_chunk *chunk)
{
    u64 sums = 0, passed = rows->walk.passed;
    chunk->items.count = 0;
    for (const struct log_entry *entry; rows->walk.passed - passed < CHUNK_FRAMES && sums < CHUNK_SUMS &&
                                        chunk->items.count < CHUNK_ITEMS &&
                                        (entry = log_walk_next(&rows->walk));) {
        add_item(rows, chunk, entry);
        if (entry->type == LOG_SUMS)
            sums +=
                entry->count * (rows->store.pieces[entry->piece].sums.has_repeats ? 1 : WEIGHT_OF_RARE_SUM);
    }
    chunk->first_place = passed + 1;
    chunk->place_count = rows->walk.passed - passed;
    chunk->first_id = id_from(rows, chunk->first_place);
    chunk->count = id_from(rows, rows->walk.passed + 1) - chunk->first_id;
    return chunk->place_count;
}

/* ---- Finding the groups ---- */

struct byte_range {
    u64 start, end;
};

/* Where the records of a LOG_PAIRED or LOG_SUMS are in the scratch file. Sums may end sooner. */
static struct byte_range range_of(const struct call_rows *rows, const struct log_entry *entry)
{
    const struct packed_piece *piece = &rows->store.pieces[entry->piece];
    const struct packed_records *frames = &piece->frames.records, *sums = &piece->sums.records;
    if (entry->type == LOG_PAIRED)
        return (struct byte_range){frames->offset + entry->first * frames->size,
                                   frames->offset + (entry->first + entry->count) * frames->size};
    return (struct byte_range){sums->offset + entry->first,
                               sums->offset +
                                   min_u64(entry->first + entry->count * sums->size, piece->sums.size)};
}

/*
 * Adds the records of the item at `index` to `bytes`, with those of the next items of its type if they lie
 * close by in the same piece. Returns the index of the first item that it has left.
 */
static size_t read_packed(const struct call_rows *rows, struct call_chunk *chunk, size_t index,
                          packing_buffer *bytes)
{
    enum { LARGEST_SKIP = 1024 }; /* bytes between two items, which are read for nothing */
    enum { SLACK = SUM_FIELD_COUNT * sizeof(u64) + PACKED_SLACK };
    const struct log_entry *first = &chunk->items.items[index].entry;
    struct byte_range all = range_of(rows, first);
    for (; index < chunk->items.count; index++) {
        struct chunk_item *item = &chunk->items.items[index];
        if (item->entry.type != first->type)
            continue;
        struct byte_range own = range_of(rows, &item->entry);
        if (item->entry.piece != first->piece || own.start < all.start || own.start > all.end + LARGEST_SKIP)
            break;
        item->bytes_at = bytes->count + (own.start - all.start);
        all.end = max_u64(all.end, own.end);
    }
    size_t size = all.end - all.start;
    VEC_RESERVE(bytes, size + SLACK);
    spill_read(rows->store.spill, all.start, bytes->items + bytes->count, size);
    bytes->count += size;
    memset(bytes->items + bytes->count, 0, SLACK);
    return index;
}

static void group_paired(const struct call_rows *rows, struct call_chunk *chunk,
                         const struct chunk_item *item)
{
    const struct packed_frames *packed = &rows->store.pieces[item->entry.piece].frames;
    const struct unpacker unpacker = unpacker_for(&packed->records);
    const u8 *bytes = chunk->bytes.items + item->bytes_at;
    VEC_RESERVE(&chunk->parents, item->entry.count + 1);
    struct chunk_parent *parent = chunk->parents.items;
    *parent = (struct chunk_parent){
        .last_descendant = UINT32_MAX,
        .group = chunk_groups_find_parent(&chunk->groups, item->group, item->entry.comm_thread)};
    for (u32 index = 0; index < item->entry.count; index++, bytes += unpacker.records.size) {
        while (parent->last_descendant < index)
            parent--;
        u64 key =
            chunk_child_key(parent->group, (u32)unpack_field(&unpacker, bytes, PACKED_FUNCTION_AND_KIND));
        const struct chunk_slot *slot = chunk_groups_slot(&chunk->groups, key);
        u32 group =
            LIKELY(slot->key) ? slot->group : chunk_groups_add_child(&chunk->groups, rows->paths, key);
        chunk->frames.items[chunk->frames.count++] =
            (struct chunk_frame){group, parent == chunk->parents.items ? 0 : index - parent->index};
        u32 descendants = (u32)unpack_field(&unpacker, bytes, PACKED_DESCENDANTS);
        /* It is pushed either way, and kept only if it has children, which spares a branch. */
        parent[1] = (struct chunk_parent){index, index + descendants, group};
        parent += descendants != 0;
    }
}

static inline bool wants_examples(const struct call_rows *rows, u32 function)
{
    return rows->has_examples && bitset_has(&rows->sieve.functions, function);
}

/* Sums make no rows, so they are counted here already. */
static void group_sums(struct call_rows *rows, struct call_chunk *chunk, const struct chunk_item *item)
{
    const struct packed_sums *packed = &rows->store.pieces[item->entry.piece].sums;
    const struct unpacker unpacker = unpacker_for(&packed->records);
    const u8 *bytes = chunk->sum_bytes.items + item->bytes_at;
    VEC_RESERVE(&chunk->sum_groups, item->entry.count + 1);
    u32 *group = chunk->sum_groups.items;
    *group++ = chunk_groups_find_parent(&chunk->groups, item->group, item->entry.comm_thread);
    for (const u32 *end = group + item->entry.count; group < end; group++) {
        struct unpacked_sum sum = unpack_sum(packed, &unpacker, &bytes);
        u64 key = chunk_child_key(*(group - sum.up), sum.function_and_kind);
        const struct chunk_slot *slot = chunk_groups_slot(&chunk->groups, key);
        *group = slot->key ? slot->group : chunk_groups_add_child(&chunk->groups, rows->paths, key);
        call_totals_add(&chunk->groups.groups.items[*group].totals, &sum.totals);
        u32 function = packed_function_index(sum.function_and_kind);
        if (wants_examples(rows, function) && sum.totals.calls)
            examples_offer(&rows->examples, function, sum.last_call_ns, sum.last_elapsed_ns,
                           sum.totals.calls);
    }
    chunk->frames.items[chunk->frames.count++] = (struct chunk_frame){0};
}

void call_rows_group(struct call_rows *rows, struct call_chunk *chunk)
{
    chunk->frames.count = chunk->bytes.count = 0;
    VEC_RESERVE(&chunk->frames, chunk->place_count);
    chunk_groups_prepare(&chunk->groups);
    for (size_t i = 0, unread_frames = 0, unread_sums = 0; i < chunk->items.count; i++) {
        const struct chunk_item *item = &chunk->items.items[i];
        if (item->entry.type == LOG_PAIRED) {
            if (i >= unread_frames)
                unread_frames = read_packed(rows, chunk, i, &chunk->bytes);
            group_paired(rows, chunk, item);
        } else if (item->entry.type == LOG_SUMS) {
            if (i >= unread_sums) {
                chunk->sum_bytes.count = 0;
                unread_sums = read_packed(rows, chunk, i, &chunk->sum_bytes);
            }
            group_sums(rows, chunk, item);
        } else {
            chunk->frames.items[chunk->frames.count++] =
                (struct chunk_frame){chunk_groups_find(&chunk->groups, item->group), 0};
        }
    }
}

void call_rows_number(struct call_rows *rows, struct call_chunk *chunk)
{
    chunk_groups_number(&chunk->groups, rows->paths);
}

/* ---- Rows ---- */

/* Counts the frame at that place, and completes its row but for its id. */
static inline struct chunk_group *place_row(struct call_chunk *chunk, u64 place, u64 item_parent_id,
                                            struct call_row *row)
{
    struct chunk_frame found = chunk->frames.items[place - chunk->first_place];
    struct chunk_group *own = &chunk->groups.groups.items[found.group];
    const struct frame *frame = &row->frame;
    row->group = own->group;
    row->group_id = own->id;
    row->parent_id = found.parent_distance ? row->id - found.parent_distance : item_parent_id;
    call_totals_add(&own->totals, &(struct call_totals){.calls = !frame->resumption,
                                                        .resumed_rows = frame->resumption != 0,
                                                        .elapsed_ns = frame->elapsed_ns,
                                                        .self_ns = frame->elapsed_ns - frame->children_ns,
                                                        .off_cpu_ns = frame->off_cpu_ns,
                                                        .interrupt_ns = frame->interrupt_ns,
                                                        .longest_ns = frame->elapsed_ns,
                                                        .tally = frame->tally});
    return own;
}

/* False if it gets no row. */
static bool place_single(struct call_rows *rows, struct call_chunk *chunk, const struct chunk_item *item,
                         u64 place, struct call_row *row)
{
    const struct frame *frame = &item->entry.frame;
    row->frame = *frame;
    struct chunk_group *own = place_row(chunk, place, id_from(rows, item->parent_place), row);
    if (is_stored(rows, place)) {
        row->frame.descendants = id_from(rows, place + frame->descendants + 1) - row->id - 1;
        return true;
    }
    own->totals.unstored += !frame->resumption;
    if (wants_examples(rows, frame->function) && !frame->flags)
        examples_offer(&rows->examples, frame->function, frame->call_ns, frame->elapsed_ns, 1);
    return false;
}

void call_rows_each(struct call_rows *rows, struct call_chunk *chunk,
                    void (*visit)(void *context, const struct call_row *row), void *context)
{
    chunk_groups_read_ids(&chunk->groups);
    struct call_row row = {.id = chunk->first_id};
    u64 place = chunk->first_place;
    VEC_EACH (item, &chunk->items) {
        if (item->entry.type != LOG_PAIRED) {
            if (is_single_frame(&item->entry) && place_single(rows, chunk, item, place, &row)) {
                visit(context, &row);
                row.id++;
            }
            place++;
            continue;
        }
        const struct packed_frames *packed = &rows->store.pieces[item->entry.piece].frames;
        const struct unpacker unpacker = unpacker_for(&packed->records);
        const u8 *bytes = chunk->bytes.items + item->bytes_at;
        u64 parent_id = id_from(rows, item->parent_place);
        row.frame = (struct frame){0};
        for (u64 end = place + item->entry.count; place < end;
             place++, row.id++, bytes += unpacker.records.size) {
            unpack_frame(packed, &unpacker, bytes, &row.frame);
            place_row(chunk, place, parent_id, &row);
            visit(context, &row);
        }
    }
    chunk_groups_finish(&chunk->groups);
}

const struct examples *call_rows_examples(const struct call_rows *rows)
{
    return rows->has_examples ? &rows->examples : NULL;
}

struct resumed_row call_rows_resumed(const struct call_rows *rows, const struct frame *frame)
{
    const struct frame_store *store = &rows->store;
    struct resumption resumption = frame_store_resumption(store, frame->resumption), link = resumption;
    while (!is_stored(rows, frame_store_place(store, link.continues)))
        link = frame_store_resumption(store, link.earlier); /* the first row is stored, so there is one */
    return (struct resumed_row){.continues_id = id_from(rows, frame_store_place(store, link.continues)),
                                .first_id =
                                    id_from(rows, frame_store_place(store, resumption.call.first_row)),
                                .call = resumption.call};
}
