/*
 * pwrite() is the cheapest way into a file, but it holds the inode's lock, so all threads together go no
 * faster than one. On tmpfs, copying into a mapping costs twice as much and takes no such lock; a thread
 * that finds another in pwrite() does that in place of waiting. On a disk, mappings are slower than the wait.
 */
#include "btree/sink.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* since Linux 5.14 */
#endif

/*
 * A mapping cannot make a file longer, and ftruncate() takes the lock too. So the file starts as one hole,
 * larger than any database, and sink_close() shortens it.
 */
static const off_t HOLE_SIZE = (off_t)1 << 48;

struct sink {
    int descriptor;
    char *name;
    bool can_map;
    atomic_uint writers; /* threads in pwrite() */
};

/* Under a limit on file size, making the hole would fail and raise SIGXFSZ. */
static bool prepare_for_mapping(int descriptor)
{
    struct statfs file_system;
    struct rlimit limit;
    return fstatfs(descriptor, &file_system) == 0 && file_system.f_type == TMPFS_MAGIC &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY &&
           ftruncate(descriptor, HOLE_SIZE) == 0;
}

struct sink *sink_open(int descriptor, const char *name)
{
    struct sink *sink = mem_zalloc(1, sizeof *sink);
    sink->descriptor = descriptor;
    sink->name = mem_strdup(name);
    sink->can_map = prepare_for_mapping(descriptor);
    return sink;
}

const char *sink_name(const struct sink *sink)
{
    return sink->name;
}

static _Noreturn void fail(const struct sink *sink)
{
    fatal("%s: cannot write: %s", sink->name, strerror(errno));
}

/* Populating first turns a full file system into a failed call, where a bare copy would get SIGBUS. */
static bool write_by_mapping(const struct sink *sink, u64 offset, const void *bytes, size_t size)
{
    size_t lead = offset % (u64)sysconf(_SC_PAGESIZE);
    u8 *mapping =
        mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, sink->descriptor, (off_t)(offset - lead));
    if (mapping == MAP_FAILED)
        return false;
    bool is_backed = madvise(mapping, lead + size, MADV_POPULATE_WRITE) == 0;
    if (is_backed)
        memcpy(mapping + lead, bytes, size);
    munmap(mapping, lead + size);
    return is_backed;
}

void sink_write(struct sink *sink, u64 offset, const void *bytes, size_t size)
{
    if (!size || (sink->can_map && sink->writers && write_by_mapping(sink, offset, bytes, size)))
        return;
    sink->writers++;
    if (!write_all_at(sink->descriptor, offset, bytes, size))
        fail(sink);
    sink->writers--;
}

void sink_close(struct sink *sink, u64 size)
{
    if (ftruncate(sink->descriptor, (off_t)size) != 0)
        fail(sink);
    free(sink->name);
    free(sink);
}
