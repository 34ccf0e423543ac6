/*
 * A radix sort from the lowest digit up, in which every task does the same amount of work however skewed the
 * keys are, and no task waits for another.
 *
 * A pass divides the entries into blocks of one size. A task sorts one block by the pass's digit, into that
 * block's place in a scratch array. The entries of a block that have one value of the digit are a "bucket".
 *
 * The result of a pass is never put together. It is read as "bucket 0 of every block, then bucket 1 of every
 * block...", with a table of where each bucket starts. Two arrays take turns as input and output. Their
 * tables take up to 4 MB each for a billion rows, and grow in proportion beyond that.
 */
#include "btree/sorter.h"

#include "base/error.h"
#include "base/memory.h"
#include "btree/scratch.h"

#include <assert.h>
#include <stdatomic.h>

/*
 * Wider digits mean fewer passes, but smaller buckets and more of them. So a digit is as wide as it can be
 * while the average bucket has *_BUCKET_ROWS and there are at most MOST_BUCKETS, but no narrower than
 * NARROWEST_DIGIT bits. Fetching a bucket from a file is a system call, so there blocks and buckets are
 * larger; FILE_FEWEST_BLOCKS still leaves work for several threads.
 */
enum {
    MEMORY_BLOCK_ROWS = 16 << 10,
    MEMORY_BUCKET_ROWS = 8,
    FILE_BLOCK_ROWS = 256 << 10,
    FILE_BUCKET_ROWS = 128,
    FILE_FEWEST_BLOCKS = 16,
    MOST_BUCKETS = 1 << 20,
    NARROWEST_DIGIT = 8,
};

struct pass {
    struct scratch *entries;
    unsigned shift;
    size_t digit_count;
    u32 *starts; /* for each block: where each of its buckets starts, and then its size */
    u64 *ranks;  /* for each digit: how many entries of all blocks have a lower one */
};

struct sorter {
    struct scratch *arrays[2];        /* at first, arrays[0] holds the keys in order of row */
    _Atomic u64 rows_added, rows_end; /* equal in the end, unless a row was missed or added twice */
    _Atomic u32 key_mask;             /* all keys ORed together, which tells their width */

    struct sorted_shape shape;
    size_t block_rows, block_count;
    struct pass done, running; /* the last finished pass, or zero; and the one under way */
};

struct sorter *sorter_open(const char *scratch_directory)
{
    struct sorter *sorter = mem_zalloc(1, sizeof *sorter);
    for (size_t i = 0; i < COUNT_OF(sorter->arrays); i++)
        sorter->arrays[i] = scratch_open(scratch_directory);
    return sorter;
}

static void free_tables(struct pass *pass)
{
    free(pass->starts);
    free(pass->ranks);
}

void sorter_close(struct sorter *sorter, struct pool *pool)
{
    for (size_t i = 0; i < COUNT_OF(sorter->arrays); i++)
        scratch_close(sorter->arrays[i], pool);
    free_tables(&sorter->done);
    free(sorter);
}

void sorter_add(struct sorter *sorter, u64 first_row, const u32 *keys, size_t count)
{
    if (!count)
        return;
    u32 mask = 0;
    for (size_t i = 0; i < count; i++)
        mask |= keys[i];
    sorter->key_mask |= mask;
    sorter->rows_added += count;
    u64 known_end = sorter->rows_end, end = first_row + count;
    while (known_end < end && !atomic_compare_exchange_weak(&sorter->rows_end, &known_end, end))
        continue;
    scratch_write(sorter->arrays[0], first_row * sizeof *keys, keys, count * sizeof *keys);
}

static u32 *starts_of_block(const struct pass *pass, size_t block)
{
    return pass->starts + block * (pass->digit_count + 1);
}

static size_t digit_at_rank(const struct pass *pass, u64 rank)
{
    size_t low = 0, high = pass->digit_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(pass->ranks[middle] <= rank ? &low : &high) = middle;
    }
    return low;
}

void sorter_read(const struct sorter *sorter, u64 rank, u64 *entries, size_t count)
{
    const struct pass *pass = &sorter->done;
    size_t digit = digit_at_rank(pass, rank);
    for (u64 to_skip = rank - pass->ranks[digit]; count; digit++) {
        for (size_t block = 0; block < sorter->block_count && count; block++) {
            const u32 *starts = starts_of_block(pass, block) + digit;
            u64 bucket_rows = starts[1] - starts[0];
            if (to_skip >= bucket_rows) {
                to_skip -= bucket_rows;
                continue;
            }
            u64 first = (u64)block * sorter->block_rows + starts[0] + to_skip;
            size_t taken = min_u64(bucket_rows - to_skip, count);
            scratch_read(pass->entries, first * sizeof *entries, entries, taken * sizeof *entries);
            entries += taken;
            count -= taken;
            to_skip = 0;
        }
    }
}

/* The input of the first pass: makes entries of the keys. `spare` has room for `count` keys. */
static void read_unsorted(const struct sorter *sorter, u64 first_row, u64 *entries, size_t count, void *spare)
{
    const u32 *keys = scratch_in_memory(sorter->arrays[0], first_row * sizeof *keys, count * sizeof *keys);
    if (!keys) {
        scratch_read(sorter->arrays[0], first_row * sizeof *keys, spare, count * sizeof *keys);
        keys = spare;
    }
    unsigned row_bits = sorter->shape.row_bits;
    for (size_t i = 0; i < count; i++)
        entries[i] = (u64)keys[i] << row_bits | (first_row + i);
}

/* A stable counting sort. `starts` comes in zeroed. */
static void sort_by_digit(const struct pass *pass, const u64 *entries, size_t count, u64 *sorted, u32 *starts)
{
    unsigned shift = pass->shift;
    size_t mask = pass->digit_count - 1;
    u32 *next = starts + 1; /* each ends up at the start of the digit after its own */
    for (size_t i = 0; i < count; i++)
        next[entries[i] >> shift & mask]++;
    u32 total = 0;
    for (size_t digit = 0; digit <= mask; digit++) {
        u32 bucket_rows = next[digit];
        next[digit] = total;
        total += bucket_rows;
    }
    for (size_t i = 0; i < count; i++)
        sorted[next[entries[i] >> shift & mask]++] = entries[i];
}

static void sort_block(void *context, size_t block)
{
    const struct sorter *sorter = context;
    const struct pass *pass = &sorter->running;
    u64 first = (u64)block * sorter->block_rows;
    size_t count = min_u64(sorter->block_rows, sorter->shape.row_count - first);

    u64 *in_place = scratch_in_memory(pass->entries, first * sizeof(u64), count * sizeof(u64));
    u64 *entries = mem_alloc(in_place ? count : 2 * count, sizeof *entries);
    u64 *sorted = in_place ? in_place : entries + count;
    if (sorter->done.entries)
        sorter_read(sorter, first, entries, count);
    else
        read_unsorted(sorter, first, entries, count, sorted);
    sort_by_digit(pass, entries, count, sorted, starts_of_block(pass, block));
    if (!in_place)
        scratch_write(pass->entries, first * sizeof *sorted, sorted, count * sizeof *sorted);
    free(entries);
}

static void run_pass(struct sorter *sorter, struct pool *pool, unsigned number, unsigned digit_bits)
{
    struct pass *pass = &sorter->running;
    pass->entries = sorter->arrays[(number + 1) % 2];
    pass->shift = sorter->shape.row_bits + number * digit_bits;
    pass->digit_count = (size_t)1 << digit_bits;
    pass->starts = mem_zalloc(sorter->block_count, (pass->digit_count + 1) * sizeof *pass->starts);
    pass->ranks = mem_zalloc(pass->digit_count + 1, sizeof *pass->ranks);
    pool_for_each(pool, sorter->block_count, sort_block, sorter);

    for (size_t block = 0; block < sorter->block_count; block++) {
        const u32 *starts = starts_of_block(pass, block);
        for (size_t digit = 0; digit <= pass->digit_count; digit++)
            pass->ranks[digit] += starts[digit];
    }
    free_tables(&sorter->done);
    sorter->done = *pass;
}

static unsigned bits_in(u64 value)
{
    return 64 - (unsigned)__builtin_clzll(value | 1);
}

static u64 divide_up(u64 dividend, u64 divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static unsigned widest_digit(const struct sorter *sorter, size_t bucket_rows)
{
    u64 most_digits =
        min_u64(sorter->block_rows / bucket_rows, MOST_BUCKETS / max_u64(sorter->block_count, 1));
    return (unsigned)max_u64(bits_in(most_digits) - 1, NARROWEST_DIGIT);
}

struct sorted_shape sorter_sort(struct sorter *sorter, struct pool *pool)
{
    u64 rows = sorter->rows_added;
    assert(rows == sorter->rows_end);
    struct sorted_shape shape = {rows, bits_in(sorter->key_mask), bits_in(rows)};
    if (shape.key_bits + shape.row_bits > 64)
        fatal("an index has more than 2^32 rows, and keys too large for so many");
    sorter->shape = shape;

    bool fits_memory = rows * sizeof(u64) <= SCRATCH_MEMORY_SIZE;
    sorter->block_rows =
        fits_memory ? MEMORY_BLOCK_ROWS : min_u64(FILE_BLOCK_ROWS, rows / FILE_FEWEST_BLOCKS);
    sorter->block_count = divide_up(rows, sorter->block_rows);
    unsigned widest = widest_digit(sorter, fits_memory ? MEMORY_BUCKET_ROWS : FILE_BUCKET_ROWS);
    unsigned passes = (unsigned)divide_up(shape.key_bits, widest);
    for (unsigned number = 0; number < passes; number++)
        run_pass(sorter, pool, number, (unsigned)divide_up(shape.key_bits, passes));
    return shape;
}
