/*
 * A SQLite database written page by page, following SQLite's documented file format. INSERT statements would
 * be far slower than the decoder, and could use only one thread.
 *
 * The library runs the schema text in memory, and those pages begin the file. Tables (table.h) and indexes
 * (index.h) that the schema left empty are then filled by name, each at most once, in any order and
 * interleaved at will. Nothing updates an index from its table: whoever fills one fills the other.
 *
 * Page numbers are handed out by one thread, "the main thread", so the same calls in the same order give the
 * same bytes. A failed write is fatal.
 */
#pragma once

#include "base/types.h"

/*
 * `descriptor` is an empty file, open for reading and writing, and stays the caller's. `name` is for
 * messages. An empty sqlite_stat1 (tbl, idx, stat) is added to the schema.
 */
struct btree_file *btree_file_open(int descriptor, const char *name, const char *schema);

/* In bytes, counting all pages that have been given a place so far. */
u64 btree_file_size(const struct btree_file *file);

/*
 * Writes the header, frees the object and returns the file's size. Every table must have been closed, and
 * every appended batch and index written.
 */
u64 btree_file_finish(struct btree_file *file);
