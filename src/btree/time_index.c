/*
 * Each list of entries is sorted as it comes, stored, and remembered as "slices" of a few hundred. If no two
 * slices overlap, reading them in order of their first entries gives the index. Otherwise the entries are
 * divided into "parts" at some of those first entries, and a task for each part gathers its own from the
 * slices that reach into it, and sorts them.
 */
#include "btree/time_index.h"

#include "base/keyed.h"
#include "base/sorted.h"
#include "btree/file_pages.h"
#include "btree/index_tree.h"
#include "btree/scratch.h"

#include <pthread.h>

enum { SLICE_ENTRIES = 512, SLICES_IN_PART = 256 };

/* Stored keys have their sign flipped, so that keyed_sort(), which takes them as unsigned, orders them. */
static const i64 SIGN = INT64_MIN;

struct slice {
    struct btree_entry first, last;
    i64 list_rowid; /* the lowest of the list that it came from */
    u64 position;   /* in the scratch array */
    u64 count;
    u64 rank; /* of its first entry, once slices are in order and apart */
};

struct btree_time_index {
    struct index_tree tree;
    struct scratch *entries, *sorted;
    pthread_mutex_t lock;
    VEC(struct slice) slices;
    btree_entry_list bounds; /* the first entry of each part */
};

static bool is_before(struct btree_entry a, struct btree_entry b)
{
    return a.key != b.key ? (u64)a.key < (u64)b.key : a.rowid < b.rowid;
}

/* For slices that are in order and apart. */
static void read_slices(const void *source, u64 rank, struct btree_entry *entries, size_t count)
{
    const struct btree_time_index *index = source;
    const struct slice *slice =
        index->slices.items + COUNT_UP_TO(index->slices.items, index->slices.count, rank, rank) - 1;
    for (size_t done = 0, taken; done < count; done += taken, slice++) {
        u64 skipped = rank + done - slice->rank;
        taken = min_u64(count - done, slice->count - skipped);
        scratch_read(index->entries, (slice->position + skipped) * sizeof *entries, entries + done,
                     taken * sizeof *entries);
    }
    for (size_t i = 0; i < count; i++)
        entries[i].key ^= SIGN;
}

struct btree_time_index *btree_time_index_open(struct btree_file *file, const char *name,
                                               const char *scratch_directory)
{
    struct btree_time_index *index = mem_zalloc(1, sizeof *index);
    index->tree = index_tree_begin(file, name, scratch_directory, read_slices, index);
    index->entries = scratch_open(scratch_directory);
    pthread_mutex_init(&index->lock, NULL);
    return index;
}

static void sort_by_key(btree_entry_list *entries)
{
    size_t rising = 1;
    while (rising < entries->count && (u64)entries->items[rising - 1].key <= (u64)entries->items[rising].key)
        rising++;
    if (rising < entries->count)
        KEYED_SORT(entries);
}

void btree_time_index_add(struct btree_time_index *index, btree_entry_list *entries)
{
    if (!entries->count)
        return;
    i64 first_rowid = entries->items[0].rowid, last_rowid = VEC_LAST(entries)->rowid;
    u64 key_mask = 0;
    VEC_EACH (entry, entries) {
        key_mask |= (u64)entry->key;
        entry->key ^= SIGN;
    }
    sort_by_key(entries);

    pthread_mutex_lock(&index->lock);
    u64 position = index->tree.entry_count;
    index->tree.entry_count += entries->count;
    index->tree.key_mask |= key_mask;
    index->tree.last_rowid = last_rowid > index->tree.last_rowid ? last_rowid : index->tree.last_rowid;
    for (size_t at = 0, count; at < entries->count; at += count) {
        count = min_u64(entries->count - at, SLICE_ENTRIES);
        VEC_PUSH(&index->slices, (struct slice){entries->items[at], entries->items[at + count - 1],
                                                first_rowid, position + at, count, 0});
    }
    pthread_mutex_unlock(&index->lock);

    scratch_write(index->entries, position * sizeof *entries->items, entries->items,
                  entries->count * sizeof *entries->items);
    entries->count = 0;
}

static int compare_by_first_entry(const void *a, const void *b)
{
    const struct slice *left = a, *right = b;
    return is_before(right->first, left->first) - is_before(left->first, right->first);
}

/* In this order, entries with one key come by rowid. */
static int compare_by_origin(const void *a, const void *b)
{
    const struct slice *left = a, *right = b;
    int order = compare_u64((u64)left->list_rowid, (u64)right->list_rowid);
    return order ? order : compare_u64(left->position, right->position);
}

/* False if some overlap. */
static bool rank_slices(struct btree_time_index *index)
{
    VEC_SORT(&index->slices, compare_by_first_entry);
    for (size_t i = 1; i < index->slices.count; i++) {
        struct slice *slice = &index->slices.items[i];
        if (is_before(slice->first, slice[-1].last))
            return false;
        slice->rank = slice[-1].rank + slice[-1].count;
    }
    return true;
}

static void sort_part(void *context, size_t part)
{
    const struct btree_time_index *index = context;
    const struct btree_entry *bound = &index->bounds.items[part];
    bool is_last = part + 1 == index->bounds.count;
    btree_entry_list own = {0};
    u64 rank = 0;
    VEC_EACH (slice, &index->slices) {
        if (is_before(slice->last, bound[0])) {
            rank += slice->count;
        } else if (is_last || is_before(slice->first, bound[1])) {
            struct btree_entry entries[SLICE_ENTRIES];
            scratch_read(index->entries, slice->position * sizeof *entries, entries,
                         slice->count * sizeof *entries);
            for (size_t i = 0; i < slice->count; i++) {
                if (is_before(entries[i], bound[0]))
                    rank++;
                else if (is_last || is_before(entries[i], bound[1]))
                    VEC_PUSH(&own, entries[i]);
            }
        }
    }
    sort_by_key(&own);
    scratch_write(index->sorted, rank * sizeof *own.items, own.items, own.count * sizeof *own.items);
    VEC_FREE(&own);
}

/* Leaves all entries as one slice. */
static void sort_in_parts(struct btree_time_index *index, struct pool *pool)
{
    for (size_t i = 0; i < index->slices.count; i += SLICES_IN_PART)
        VEC_PUSH(&index->bounds, index->slices.items[i].first);
    VEC_SORT(&index->slices, compare_by_origin);
    index->sorted = scratch_open(index->tree.scratch_directory);
    pool_for_each(pool, index->bounds.count, sort_part, index);
    scratch_close(index->entries, pool);
    index->entries = index->sorted;
    index->slices.count = 0;
    VEC_PUSH(&index->slices, (struct slice){.count = index->tree.entry_count});
}

void btree_time_index_write(struct btree_time_index *index, struct pool *pool)
{
    if (!rank_slices(index))
        sort_in_parts(index, pool);
    index_tree_write(&index->tree, pool);
    scratch_close(index->entries, pool);
    pthread_mutex_destroy(&index->lock);
    VEC_FREE(&index->slices);
    VEC_FREE(&index->bounds);
    free(index);
}
