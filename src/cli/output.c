#include "cli/output.h"

#include "base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/*
 * The files that SQLite keeps beside a database. It would play an earlier database's journal into the new one
 * and corrupt it. A -shm file is only an index of the -wal, and harmless alone.
 */
static const struct {
    const char *suffix;
    bool is_journal;
} COMPANIONS[] = {{"-journal", true}, {"-wal", true}, {"-shm", false}};

/* The output's hidden name, where a signal handler can find it. */
static const char *_Atomic name_to_remove;

static bool fail(const struct output *output, const char *action, struct error *error)
{
    return error_set(error, "%s: cannot %s: %s", output->name, action, strerror(errno));
}

static bool fail_as_taken(const struct output *output, struct error *error)
{
    return error_set(error, "%s: already exists; pass -f to replace it", output->name);
}

/* ---- Which names may be written ---- */

static bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether the directory has an entry that is this file, or a symbolic link to it. */
static bool directory_holds(const char *path, const struct stat *file)
{
    DIR *directory = opendir(path);
    if (!directory) {
        mem_check_errno();
        return false;
    }
    bool is_held = false;
    for (const struct dirent *entry; !is_held && (entry = readdir(directory));) {
        struct stat status;
        is_held = entry->d_name[0] != '.' && fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 &&
                  is_same_file(&status, file);
    }
    closedir(directory);
    return is_held;
}

static bool is_part_of_input(const char *path, const char *input)
{
    struct stat source, status;
    int result = strcmp(input, "-") == 0 ? fstat(STDIN_FILENO, &source) : stat(input, &source);
    if (result != 0 || stat(path, &status) != 0)
        return false;
    return is_same_file(&source, &status) || (S_ISDIR(source.st_mode) && directory_holds(input, &status));
}

static bool check_companions(const struct output *output, const char *input, struct error *error)
{
    bool is_clear = true;
    for (size_t i = 0; i < COUNT_OF(COMPANIONS) && is_clear; i++) {
        char *path = mem_printf("%s%s", output->path, COMPANIONS[i].suffix);
        if (is_part_of_input(path, input))
            is_clear =
                error_set(error, "%s: SQLite would take the input, %s, for its journal", output->name, path);
        else if (!output->may_replace && COMPANIONS[i].is_journal && access(path, F_OK) == 0)
            is_clear = error_set(error, "%s: is left from an earlier database; pass -f to remove it", path);
        free(path);
    }
    return is_clear;
}

static bool check_name(const struct output *output, const char *input, struct error *error)
{
    if (is_part_of_input(output->path, input) || is_part_of_input(output->directory, input))
        return error_set(error, "%s: is the input, or lies in it; choose another name", output->name);
    struct stat status;
    if (lstat(output->path, &status) == 0) {
        if (!S_ISREG(status.st_mode))
            return error_set(error, "%s: is %s", output->name,
                             S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
        if (!output->may_replace)
            return fail_as_taken(output, error);
    } else if (errno != ENOENT || output->path[strlen(output->path) - 1] == '/') {
        return fail(output, "create it", error);
    }
    return check_companions(output, input, error);
}

/*
 * If the name is a symbolic link, its target is what gets replaced. A link that leads nowhere is returned as
 * it is, and check_name() refuses it.
 */
static char *follow_link(const char *name)
{
    struct stat status;
    char target[PATH_MAX];
    bool is_link = lstat(name, &status) == 0 && S_ISLNK(status.st_mode) && realpath(name, target);
    return mem_strdup(is_link ? target : name);
}

static char *directory_of(const char *path)
{
    char *copy = mem_strdup(path);
    char *directory = mem_strdup(dirname(copy));
    free(copy);
    return directory;
}

/* ---- Names ---- */

/*
 * Blocks signals, so that no handler runs between making a name and noting it. It works only while there is
 * no other thread to take the signal. Returns the mask to restore.
 */
static sigset_t hold_signals(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    return before;
}

struct descriptor_path {
    char text[32];
};

static struct descriptor_path path_of_descriptor(int descriptor)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", descriptor);
    return path;
}

/* Names an unnamed file. Going through /proc needs no privilege, unlike AT_EMPTY_PATH. */
static bool link_unnamed(struct output *output, const char *path)
{
    return linkat(AT_FDCWD, path_of_descriptor(output->descriptor).text, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ==
           0;
}

static bool create_named(struct output *output, const char *path)
{
    output->descriptor =
        open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, readers_first_mode(output->readers));
    return output->descriptor >= 0;
}

/* Tries names until `make` succeeds with one. It must fail with EEXIST if the name is taken. */
static bool take_hidden_name(struct output *output, bool (*make)(struct output *output, const char *path))
{
    for (unsigned attempt = 0;; attempt++) {
        char *path = mem_printf("%s/.pt2db-%d-%u", output->directory, getpid(), attempt);
        if (make(output, path)) {
            name_to_remove = output->hidden_path = path;
            return true;
        }
        int code = errno;
        free(path);
        if ((errno = code) != EEXIST)
            return false;
    }
}

static void forget_hidden_name(struct output *output)
{
    name_to_remove = NULL;
    free(output->hidden_path);
    output->hidden_path = NULL;
}

void output_remove_hidden_name(void)
{
    const char *path = name_to_remove;
    if (path)
        unlink(path);
}

/* ---- From opening to closing ---- */

static bool create(struct output *output, struct error *error)
{
    output->descriptor =
        open(output->directory, O_TMPFILE | O_RDWR | O_CLOEXEC, readers_first_mode(output->readers));
    if (output->descriptor >= 0) {
        if (access(path_of_descriptor(output->descriptor).text, F_OK) == 0)
            return true;
        close(output->descriptor); /* without /proc it could never be named */
    }
    sigset_t signals = hold_signals();
    bool is_created = take_hidden_name(output, create_named) || fail(output, "create it", error);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return is_created;
}

bool output_open(struct output *output, const char *name, const char *input, bool may_replace,
                 struct error *error)
{
    return output_open_from_two(output, name, input, NULL, may_replace, error);
}

bool output_open_from_two(struct output *output, const char *name, const char *input, const char *other,
                          bool may_replace, struct error *error)
{
    other = other && strcmp(other, "-") == 0 ? "./-" : other;
    *output = (struct output){.descriptor = -1, .name = name, .may_replace = may_replace};
    output->path = follow_link(name);
    output->directory = directory_of(output->path);
    bool is_open = (!other || check_name(output, other, error)) && check_name(output, input, error);
    if (is_open) {
        output->readers = other ? readers_in_both(readers_of(input), readers_of(other)) : readers_of(input);
        if (access(output->path, F_OK) == 0)
            output->readers = readers_in_both(output->readers, readers_of(output->path));
        is_open = create(output, error);
    }
    if (is_open)
        readers_admit_group(output->readers, output->descriptor);
    else
        output_close(output);
    return is_open;
}

static bool remove_companions(const struct output *output, struct error *error)
{
    bool is_clear = true;
    for (size_t i = 0; i < COUNT_OF(COMPANIONS) && is_clear; i++) {
        char *path = mem_printf("%s%s", output->path, COMPANIONS[i].suffix);
        if (access(path, F_OK) == 0 && unlink(path) != 0 && errno != ENOENT)
            is_clear = error_set(error, "%s: cannot remove it: %s", path, strerror(errno));
        free(path);
    }
    return is_clear;
}

/*
 * A rename that fails with EEXIST rather than replace a file. Some file systems lack RENAME_NOREPLACE, and of
 * those some lack hard links too. Only the third way is not atomic.
 */
static bool rename_unless_taken(const char *from, const char *to)
{
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
        return true;
    if (link(from, to) == 0) {
        unlink(from);
        return true;
    }
    if (access(to, F_OK) != 0)
        return rename(from, to) == 0;
    errno = EEXIST;
    return false;
}

static bool publish_as_new(struct output *output, struct error *error)
{
    if (output->hidden_path ? rename_unless_taken(output->hidden_path, output->path)
                            : link_unnamed(output, output->path))
        return true;
    return errno == EEXIST ? fail_as_taken(output, error) : fail(output, "create it", error);
}

/* A link cannot replace a file, so an unnamed one needs a hidden name for an instant. */
static bool publish_by_replacing(struct output *output, struct error *error)
{
    if (!output->hidden_path && !take_hidden_name(output, link_unnamed))
        return fail(output, "create it", error);
    return remove_companions(output, error) &&
           (rename(output->hidden_path, output->path) == 0 || fail(output, "replace it", error));
}

bool output_publish(struct output *output, struct error *error)
{
    /* A network file system reports a failed write when a descriptor is closed. */
    int copy = dup(output->descriptor);
    if (copy < 0 || close(copy) != 0)
        return fail(output, "write", error);

    sigset_t signals = hold_signals();
    bool is_published =
        output->may_replace ? publish_by_replacing(output, error) : publish_as_new(output, error);
    if (is_published)
        forget_hidden_name(output);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    return is_published;
}

void output_close(struct output *output)
{
    if (output->descriptor >= 0)
        close(output->descriptor);
    output_remove_hidden_name();
    forget_hidden_name(output);
    free(output->directory);
    free(output->path);
}
