/* Fills indexes, and tells SQLite's query planner of the tables' sizes. */
#pragma once

#include "btree/time_index.h"
#include "db/writer.h"

/* Fills an index of a table whose ids begin at 0. `keys` has the indexed column of each row. */
void writer_write_index(struct writer *writer, const struct table *table, const char *index, const u32 *keys,
                        size_t count);

enum run_kind { SAMPLE_RUNS, CALL_RUNS };

/* The index on the time of runs. `rows` is the number of samples or frames in them all. */
struct btree_time_index *writer_open_time_index(struct writer *writer, enum run_kind kind);
void writer_write_time_index(struct writer *writer, enum run_kind kind, struct btree_time_index *index,
                             u64 rows);

/* Also fills `_places`, which is there for the planner alone. */
void writer_write_statistics(struct writer *writer);
