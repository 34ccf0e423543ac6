/* Reading files by mapping them. */
#pragma once

#include "base/error.h"

/* Zero is a closed one. If the file shrinks while it is mapped, touching the lost part is fatal, by name. */
struct mapped_file {
    const u8 *bytes; /* not NULL once open, even for an empty file */
    size_t size;
    bool is_copy; /* it was read, as a process can have only so many mappings */
};

/* Only a regular file is opened: a FIFO, device or directory is refused at once. errno tells the cause. */
bool file_map(struct mapped_file *file, const char *path, struct error *error);
/* The same for an open file, which stays the caller's. `name` is for messages. */
bool file_map_descriptor(struct mapped_file *file, int descriptor, const char *name, struct error *error);
void file_unmap(struct mapped_file *file);

/* Lets these bytes, if mapped, and their neighbours leave resident memory. They can still be read. */
void file_release(const u8 *bytes, size_t size);
