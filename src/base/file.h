/*
 * Opening, mapping, reading and writing files. Paths come from recordings that anyone may have made, so only
 * regular files are opened: a FIFO or a device could block for ever. Any thread may call these.
 */
#pragma once

#include "base/error.h"

/*
 * Opens a regular file for reading: a FIFO, device or directory is refused at once. On failure it returns -1,
 * and errno tells the cause.
 */
int file_open(const char *path, struct error *error);

/* pread() and pwrite() until all is done. On failure errno tells the cause: EIO if the file ends early. */
bool read_all_at(int descriptor, u64 offset, void *bytes, size_t size);
bool write_all_at(int descriptor, u64 offset, const void *bytes, size_t size);

/*
 * A whole file's bytes, read-only. Zero is a closed one. If the file shrinks while it is mapped, touching the
 * lost bytes ends the program with a message that names the file.
 */
struct mapped_file {
    const u8 *bytes; /* not NULL once open, even for an empty file */
    size_t size;
    bool is_copy; /* read into memory instead, since a process can have only so many mappings */
};

/* Fails as file_open() does. */
bool file_map(struct mapped_file *file, const char *path, struct error *error);
/* The same for an open file, which stays the caller's. `name` is for messages. */
bool file_map_descriptor(struct mapped_file *file, int descriptor, const char *name, struct error *error);
void file_unmap(struct mapped_file *file);

/*
 * Drops these bytes and their neighbours from resident memory, so that reading through a large file does not
 * keep all of it there. They can still be read, at the cost of a page fault. Does nothing unless they lie in
 * a mapping that was made here.
 */
void file_release(const u8 *bytes, size_t size);

/* As memcpy() and then file_release(), but without the cost of the second, which interrupts every thread. */
void file_copy(u8 *to, const u8 *bytes, size_t size);

/* Has just these mapped bytes read from the disk, if they are not in memory. */
void file_expect(const u8 *bytes, size_t size);
