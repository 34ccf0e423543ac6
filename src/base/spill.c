#include "base/spill.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct spill {
    int descriptor;
    char *directory;
    _Atomic u64 size;
};

struct spill *spill_open(const char *directory)
{
    struct spill *spill = mem_zalloc(1, sizeof *spill);
    spill->directory = mem_strdup(directory);
    spill->descriptor = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (spill->descriptor < 0) {
        /* Not every file system has unnamed files. A name that is removed at once is the next best. */
        char *path = mem_printf("%s/.pt2db-XXXXXX", directory);
        spill->descriptor = mkostemp(path, O_CLOEXEC);
        if (spill->descriptor < 0)
            fatal("%s: cannot create a scratch file: %s", directory, strerror(errno));
        unlink(path);
        free(path);
    }
    return spill;
}

void spill_close(struct spill *spill)
{
    if (!spill)
        return;
    close(spill->descriptor);
    free(spill->directory);
    free(spill);
}

u64 spill_reserve(struct spill *spill, u64 size)
{
    return (spill->size += size) - size;
}

void spill_write(struct spill *spill, u64 offset, const void *bytes, size_t size)
{
    if (!write_all_at(spill->descriptor, offset, bytes, size))
        fatal("%s: cannot write a scratch file: %s", spill->directory, strerror(errno));
}

u64 spill_append(struct spill *spill, const void *bytes, size_t size)
{
    u64 offset = spill_reserve(spill, size);
    spill_write(spill, offset, bytes, size);
    return offset;
}

void spill_read(struct spill *spill, u64 offset, void *bytes, size_t size)
{
    if (!read_all_at(spill->descriptor, offset, bytes, size))
        fatal("%s: cannot read a scratch file: %s", spill->directory, strerror(errno));
}

int spill_descriptor(const struct spill *spill)
{
    return spill->descriptor;
}
