#include "btree/scratch_array.h"

#include "base/memory.h"
#include "base/spill.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE_SIZE = 2 << 20, SMALL_PAGES_SIZE = 128 << 10 };

/* The kernel lets one thread at a time write to a file, so stripes of the array go to several in turn. */
enum { STRIPE_SIZE = 2 << 20, FILE_COUNT = 8 };

struct scratch_array {
    u8 *memory, *allocation;
    char *directory;
    pthread_mutex_t lock; /* for opening a file */
    struct spill *_Atomic files[FILE_COUNT];
};

/*
 * Each byte is used about once, so faults on 4 KiB pages would cost more than the work done in them. Hence
 * huge pages, but not for the first SMALL_PAGES_SIZE bytes: a small array would pay for clearing a whole one.
 */
static void allocate_memory(struct scratch_array *array)
{
    array->allocation = mem_alloc(SMALL_PAGES_SIZE + HUGE_PAGE_SIZE + SCRATCH_MEMORY_SIZE, 1);
    u8 *huge = array->allocation + SMALL_PAGES_SIZE;
    huge += -(uintptr_t)huge % HUGE_PAGE_SIZE;
    madvise(huge, SCRATCH_MEMORY_SIZE, MADV_HUGEPAGE);
    array->memory = huge - SMALL_PAGES_SIZE;
}

struct scratch_array *scratch_array_open(const char *directory)
{
    struct scratch_array *array = mem_zalloc(1, sizeof *array);
    allocate_memory(array);
    array->directory = mem_strdup(directory);
    pthread_mutex_init(&array->lock, NULL);
    return array;
}

static void close_file(void *array, size_t number)
{
    spill_close(((struct scratch_array *)array)->files[number]);
}

void scratch_array_close(struct scratch_array *array, struct pool *pool)
{
    /* In parallel, because the kernel takes a while to drop a large file. */
    if (array->files[0])
        pool_for_each(pool, FILE_COUNT, close_file, array);
    pthread_mutex_destroy(&array->lock);
    free(array->directory);
    free(array->allocation);
    free(array);
}

/* Opens the file on first use. */
static struct spill *file_at(struct scratch_array *array, size_t number)
{
    if (!array->files[number]) {
        pthread_mutex_lock(&array->lock);
        if (!array->files[number])
            array->files[number] = spill_open(array->directory);
        pthread_mutex_unlock(&array->lock);
    }
    return array->files[number];
}

/* Bytes of the array that lie together, in memory or in one file. */
struct region {
    struct spill *file; /* NULL for memory */
    u64 offset;
    size_t size;
};

static inline struct region first_region(struct scratch_array *array, u64 offset, size_t size)
{
    if (offset < SCRATCH_MEMORY_SIZE)
        return (struct region){NULL, offset, min_u64(size, SCRATCH_MEMORY_SIZE - offset)};
    u64 stripe = (offset - SCRATCH_MEMORY_SIZE) / STRIPE_SIZE,
        within = (offset - SCRATCH_MEMORY_SIZE) % STRIPE_SIZE;
    return (struct region){file_at(array, stripe % FILE_COUNT), stripe / FILE_COUNT * STRIPE_SIZE + within,
                           min_u64(size, STRIPE_SIZE - within)};
}

void scratch_array_write(struct scratch_array *array, u64 offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct region region = first_region(array, offset + done, size - done);
        if (region.file)
            spill_write(region.file, region.offset, (const u8 *)bytes + done, region.size);
        else
            memcpy(array->memory + region.offset, (const u8 *)bytes + done, region.size);
        done += region.size;
    }
}

void scratch_array_read(struct scratch_array *array, u64 offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct region region = first_region(array, offset + done, size - done);
        if (region.file)
            spill_read(region.file, region.offset, (u8 *)bytes + done, region.size);
        else
            memcpy((u8 *)bytes + done, array->memory + region.offset, region.size);
        done += region.size;
    }
}

void *scratch_array_in_memory(struct scratch_array *array, u64 offset, size_t size)
{
    return offset + size <= SCRATCH_MEMORY_SIZE ? array->memory + offset : NULL;
}
