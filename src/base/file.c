#include "base/file.h"

#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * Linux allows a process 65,530 mappings by default, and `perf inject --jit` makes a small file of each
 * generated function. So small files are copied into memory once there are MANY_MAPPINGS, and all files once
 * there are MOST_MAPPINGS, which leaves the rest to malloc() and the libraries.
 */
enum { MANY_MAPPINGS = 256, SMALL_FILE_SIZE = 64 << 10, MOST_MAPPINGS = 20000 };

/*
 * On a page fault the kernel also maps neighbouring pages, within an aligned block of up to this size.
 * file_release() drops whole blocks, or those neighbours would stay resident.
 */
enum { FAULT_AROUND_SIZE = 2 << 20 };

/* A large file stays open for file_copy(), if it is among the first, as a recording is. */
enum { LARGE_FILE_SIZE = 16 << 20, MOST_OPEN = 16 };

struct mapping {
    uintptr_t start, end;
    char *name;
    int descriptor; /* for file_copy(); or -1 */
};

/* Every file that is mapped, so that a SIGBUS can be blamed on one by name. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static VEC(struct mapping) mappings;

static struct mapping *mapping_at(const void *address)
{
    VEC_EACH (mapping, &mappings)
        if ((uintptr_t)address >= mapping->start && (uintptr_t)address < mapping->end)
            return mapping;
    return NULL;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    /* Locking is safe here: the signal comes from reading mapped bytes, which no holder of the lock does. */
    pthread_mutex_lock(&lock);
    const struct mapping *mapping = mapping_at(info->si_addr);
    fatal_from_signal(mapping ? mapping->name : "a file", "it shrank or became unreadable while in use");
}

/* Leaves `code` in errno. Without a `cause`, the message is that of the code. */
static bool fail(struct error *error, const char *name, int code, const char *cause)
{
    if (code == ENOMEM)
        mem_exhausted();
    error_set(error, "%s: %s", name, cause ? cause : strerror(code));
    errno = code;
    return false;
}

/* `stat_result` is what the call that filled `status` returned. */
static bool check_regular(int stat_result, const struct stat *status, const char *name, struct error *error)
{
    if (stat_result != 0)
        return fail(error, name, errno, NULL);
    return S_ISREG(status->st_mode) || fail(error, name, EINVAL, "not a regular file");
}

int file_open(const char *path, struct error *error)
{
    /* Merely opening some devices has effects, so look first. */
    struct stat status;
    if (!check_regular(stat(path, &status), &status, path, error))
        return -1;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        fail(error, path, errno, NULL);
    return descriptor;
}

bool read_all_at(int descriptor, u64 offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (u8 *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = EIO;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got < 0 ? 0 : (size_t)got;
    }
    return true;
}

bool write_all_at(int descriptor, u64 offset, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(descriptor, (const u8 *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += written < 0 ? 0 : (size_t)written;
    }
    return true;
}

static bool should_copy(size_t size)
{
    pthread_mutex_lock(&lock);
    size_t count = mappings.count;
    pthread_mutex_unlock(&lock);
    return count >= (size <= SMALL_FILE_SIZE ? MANY_MAPPINGS : MOST_MAPPINGS);
}

static bool read_whole(struct mapped_file *file, int descriptor, size_t size, const char *name,
                       struct error *error)
{
    u8 *bytes = mem_alloc(size, 1);
    if (!read_all_at(descriptor, 0, bytes, size)) {
        int code = errno;
        free(bytes);
        *file = (struct mapped_file){0};
        return fail(error, name, code, NULL);
    }
    *file = (struct mapped_file){.bytes = bytes, .size = size, .is_copy = true};
    return true;
}

bool file_map_descriptor(struct mapped_file *file, int descriptor, const char *name, struct error *error)
{
    struct stat status;
    if (!check_regular(fstat(descriptor, &status), &status, name, error))
        return false;
    *file = (struct mapped_file){.bytes = (const u8 *)""};
    if (!status.st_size)
        return true;
    if (should_copy((size_t)status.st_size))
        return read_whole(file, descriptor, (size_t)status.st_size, name, error);
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED) {
        file->bytes = NULL;
        return fail(error, name, errno, NULL);
    }
    *file = (struct mapped_file){.bytes = bytes, .size = (size_t)status.st_size};

    pthread_mutex_lock(&lock);
    if (!mappings.count)
        sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, NULL);
    bool stays_open = file->size > LARGE_FILE_SIZE && mappings.count < MOST_OPEN;
    VEC_PUSH(&mappings, (struct mapping){(uintptr_t)bytes, (uintptr_t)bytes + file->size, mem_strdup(name),
                                         stays_open ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1});
    pthread_mutex_unlock(&lock);
    return true;
}

bool file_map(struct mapped_file *file, const char *path, struct error *error)
{
    int descriptor = file_open(path, error);
    if (descriptor < 0)
        return false;
    bool is_mapped = file_map_descriptor(file, descriptor, path, error);
    int code = errno;
    close(descriptor);
    errno = code;
    return is_mapped;
}

void file_unmap(struct mapped_file *file)
{
    if (file->is_copy) {
        free((void *)file->bytes);
    } else if (file->size) {
        pthread_mutex_lock(&lock);
        struct mapping *mapping = mapping_at(file->bytes);
        free(mapping->name);
        if (mapping->descriptor >= 0)
            close(mapping->descriptor);
        *mapping = mappings.items[--mappings.count];
        pthread_mutex_unlock(&lock);
        munmap((void *)file->bytes, file->size);
    }
    *file = (struct mapped_file){0};
}

void file_release(const u8 *bytes, size_t size)
{
    pthread_mutex_lock(&lock);
    const struct mapping *mapping = mapping_at(bytes);
    uintptr_t at = (uintptr_t)bytes, start = at, end = at;
    if (mapping && size <= mapping->end - at) {
        start = max_u64(at - at % FAULT_AROUND_SIZE, mapping->start);
        end = min_u64(((at + size) | (FAULT_AROUND_SIZE - 1)) + 1, mapping->end);
    }
    pthread_mutex_unlock(&lock);
    if (start < end)
        madvise((void *)(bytes - (at - start)), end - start, MADV_DONTNEED);
}

void file_copy(u8 *to, const u8 *bytes, size_t size)
{
    pthread_mutex_lock(&lock);
    const struct mapping *found = mapping_at(bytes);
    struct mapping mapping = found ? *found : (struct mapping){.descriptor = -1};
    pthread_mutex_unlock(&lock);
    if (mapping.descriptor >= 0 &&
        read_all_at(mapping.descriptor, (uintptr_t)bytes - mapping.start, to, size))
        return;
    memcpy(to, bytes, size);
    file_release(bytes, size);
}

void file_expect(const u8 *bytes, size_t size)
{
    size_t lead = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)((uintptr_t)bytes - lead), lead + size, MADV_WILLNEED); /* only advice */
}
