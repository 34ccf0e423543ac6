/*
 * An output file that gets its name only when it is whole. Until then it has none (O_TMPFILE), so nothing is
 * left if the process dies, and an earlier file of that name is intact.
 *
 * Where the file system has no unnamed files it has a hidden name, .pt2db-PID-N. The signal handlers remove
 * that, so only a death that they do not see, such as SIGKILL, leaves it behind. They know of one name, so a
 * process may have one output at a time.
 *
 * From the start it is no more readable than its input, nor than a file that it replaces.
 *
 * Nothing is synced: the file outlives the process, but a power cut soon after can still lose it.
 */
#pragma once

#include "base/error.h"
#include "cli/readers.h"

struct output {
    int descriptor;  /* empty at first; open for reading and writing */
    char *directory; /* where it will be */

    const char *name; /* as the user gave it */
    char *path;       /* the same, with a final symbolic link followed */
    bool may_replace;
    struct readers readers;
    char *hidden_path; /* NULL while it has no name */
};

/*
 * Refuses a name that is the input (a file, a directory or "-") or lies in it, and one that is not a regular
 * file. Without `may_replace` it also refuses one that exists, or has a SQLite journal beside it. After a
 * failure there is nothing to close.
 */
bool output_open(struct output *output, const char *name, const char *input, bool may_replace,
                 struct error *error);

/* The same for an output that is made from another file too, unless `other` is NULL. That one is a file, even
 * as "-". */
bool output_open_from_two(struct output *output, const char *name, const char *input, const char *other,
                          bool may_replace, struct error *error);

/* Gives the file its name. Without `may_replace`, fails if another has taken that meanwhile. */
bool output_publish(struct output *output, struct error *error);

/* Discards the file unless it was published. */
void output_close(struct output *output);

/* For a process that is about to die. Async-signal-safe. */
void output_remove_hidden_name(void);
