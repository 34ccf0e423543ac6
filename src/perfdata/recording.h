/*
 * A perf.data recording. Opening it reads every record once and builds small indexes; trace bytes are not
 * touched. After that it never changes, any thread may use it, and all that it hands out lives as long as it
 * does.
 *
 * Each of these headers has the types for one subject, and the recording_*() functions that give them. The
 * other files of this folder do the reading.
 *
 *   event.h     the recorded events               sideband.h   mappings, threads and switches, in order
 *   facts.h     machine, command, build-ids       sample.h     ordinary samples, in order
 *   settings.h  how PT or BTS was set up          aux.h        the trace bytes, by stream
 *   clock.h     TSC and perf time                 record.h     raw records, in file order
 *   dating.h    perf time and the date
 */
#pragma once

#include "base/error.h"
#include "base/problem.h"
#include "perfdata/layout.h"

struct recording;

/*
 * `path` is a file, a directory, a FIFO, or "-" for standard input. What cannot be mapped as it is (a pipe,
 * compressed records) goes to an unnamed file in `scratch_dir`; NULL means $TMPDIR or /tmp.
 */
struct recording *recording_open(const char *path, const char *scratch_dir, struct error *error);
/* The bytes must outlive the recording. `name` is for messages. */
struct recording *recording_open_memory(const void *bytes, size_t size, const char *name,
                                        const char *scratch_dir, struct error *error);
void recording_close(struct recording *recording);

const char *recording_name(const struct recording *recording);

/* Whether side-band records carry time, which decides what a moment is (record.h). */
bool recording_is_timed(const struct recording *recording);

/* A truncated file, damaged records, losses that perf noted, and trace that is neither PT nor BTS. */
const problem_list *recording_problems(const struct recording *recording);

/* The path of kcore_dir (guest_pid -1) or kcore_dir__PID in a directory recording; NULL if it has none. */
const char *recording_kcore_dir(const struct recording *recording, i32 guest_pid);

/* Of all its bytes but the trace; see digest.h. */
u64 recording_digest(const struct recording *recording);

const struct recording_layout *recording_layout(const struct recording *recording);
/* Whether it is large enough for its pages to be worth releasing once they are read. */
bool recording_is_large(const struct recording *recording);

/*
 * Drops the recording's pages from resident memory (file_release()). Call it after a pass over the records.
 */
void recording_release(const struct recording *recording);
