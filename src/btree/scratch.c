#include "btree/scratch.h"

#include "base/memory.h"
#include "base/spill.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20, SMALL_PAGES_SIZE = 128 << 10 };

/* The kernel lets one thread at a time write to a file, so stripes of the array go to several in turn. */
enum { STRIPE_SIZE = 2 << 20, FILE_COUNT = 8 };

struct scratch {
    u8 *memory, *allocation;
    char *directory;
    pthread_mutex_t lock; /* for opening a file */
    struct spill *_Atomic files[FILE_COUNT];
};

/*
 * Each byte is used about once, so faults on 4 KiB pages would cost more than the work done in them. Hence
 * huge pages, but not for the first SMALL_PAGES_SIZE bytes: a small array would pay for clearing a whole one.
 */
static void allocate_memory(struct scratch *scratch)
{
    scratch->allocation = mem_alloc(SMALL_PAGES_SIZE + HUGE_PAGE_SIZE + SCRATCH_MEMORY_SIZE, 1);
    u8 *huge = scratch->allocation + SMALL_PAGES_SIZE;
    huge += -(uintptr_t)huge % HUGE_PAGE_SIZE;
    madvise(huge, SCRATCH_MEMORY_SIZE, MADV_HUGEPAGE);
    scratch->memory = huge - SMALL_PAGES_SIZE;
}

struct scratch *scratch_open(const char *directory)
{
    struct scratch *scratch = mem_zalloc(1, sizeof *scratch);
    allocate_memory(scratch);
    scratch->directory = mem_strdup(directory);
    pthread_mutex_init(&scratch->lock, NULL);
    return scratch;
}

static void close_file(void *scratch, size_t number)
{
    spill_close(((struct scratch *)scratch)->files[number]);
}

void scratch_close(struct scratch *scratch, struct pool *pool)
{
    /* In parallel, because the kernel takes a while to drop a large file. */
    if (scratch->files[0])
        pool_for_each(pool, FILE_COUNT, close_file, scratch);
    pthread_mutex_destroy(&scratch->lock);
    free(scratch->directory);
    free(scratch->allocation);
    free(scratch);
}

/* Opens the file on first use. */
static struct spill *file_at(struct scratch *scratch, size_t number)
{
    if (!scratch->files[number]) {
        pthread_mutex_lock(&scratch->lock);
        if (!scratch->files[number])
            scratch->files[number] = spill_open(scratch->directory);
        pthread_mutex_unlock(&scratch->lock);
    }
    return scratch->files[number];
}

/* Bytes of the array that lie together, in memory or in one file. */
struct region {
    struct spill *file; /* NULL for memory */
    u64 offset;
    size_t size;
};

static inline struct region first_region(struct scratch *scratch, u64 offset, size_t size)
{
    if (offset < SCRATCH_MEMORY_SIZE)
        return (struct region){NULL, offset, min_u64(size, SCRATCH_MEMORY_SIZE - offset)};
    u64 stripe = (offset - SCRATCH_MEMORY_SIZE) / STRIPE_SIZE,
        within = (offset - SCRATCH_MEMORY_SIZE) % STRIPE_SIZE;
    return (struct region){file_at(scratch, stripe % FILE_COUNT), stripe / FILE_COUNT * STRIPE_SIZE + within,
                           min_u64(size, STRIPE_SIZE - within)};
}

void scratch_write(struct scratch *scratch, u64 offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct region region = first_region(scratch, offset + done, size - done);
        if (region.file)
            spill_write(region.file, region.offset, (const u8 *)bytes + done, region.size);
        else
            memcpy(scratch->memory + region.offset, (const u8 *)bytes + done, region.size);
        done += region.size;
    }
}

void scratch_read(struct scratch *scratch, u64 offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct region region = first_region(scratch, offset + done, size - done);
        if (region.file)
            spill_read(region.file, region.offset, (u8 *)bytes + done, region.size);
        else
            memcpy((u8 *)bytes + done, scratch->memory + region.offset, region.size);
        done += region.size;
    }
}

void *scratch_in_memory(struct scratch *scratch, u64 offset, size_t size)
{
    return offset + size <= SCRATCH_MEMORY_SIZE ? scratch->memory + offset : NULL;
}
