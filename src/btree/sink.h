/*
 * The output file, as something that many threads write to at once, each at its own offsets. Private to this
 * folder. A failed write is fatal. The file's size means nothing until sink_close().
 */
#pragma once

#include "base/types.h"

/* The file must be empty. It stays the caller's. */
struct sink *sink_open(int descriptor, const char *name);
const char *sink_name(const struct sink *sink);

void sink_write(struct sink *sink, u64 offset, const void *bytes, size_t size);

/* Gives the file its final size and frees the object. */
void sink_close(struct sink *sink, u64 size);
