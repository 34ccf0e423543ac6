/*
 * Fills a rowid table from batches of rows (batch.h), in rising order of rowid. Its memory does not grow with
 * the rows. For the main thread only.
 */
#pragma once

#include "btree/batch.h"
#include "btree/file.h"

/* The table must exist and be empty. */
struct btree_table *btree_table_open(struct btree_file *file, const char *name);

/*
 * Gives the batch's pages their place in the file. Some thread must then call btree_batch_write() on it. The
 * batch may be empty.
 */
void btree_table_append(struct btree_table *table, struct btree_batch *batch);

/* For small tables: btree_batch_add_row() on a batch that the table appends and writes by itself. */
void btree_table_add_row(struct btree_table *table, i64 rowid, const struct btree_value *values,
                         size_t count);

/* Writes the upper levels and the root, and frees the object. */
void btree_table_close(struct btree_table *table);
