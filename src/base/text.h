/*
 * Text: comparing it, making it safe for a terminal, and numbers in a form that people can read. Names come
 * from recordings and may hold any bytes, so they are printed only through text_print() or text_escape().
 */
#pragma once

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

/* Borrowed characters, with no NUL after them. */
struct text {
    const char *at;
    size_t size;
};

static inline struct text text_of(const char *text)
{
    return (struct text){text, strlen(text)};
}

static inline bool text_starts_with(struct text text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.at, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(struct text text, const char *suffix)
{
    size_t size = strlen(suffix);
    return text.size >= size && memcmp(text.at + text.size - size, suffix, size) == 0;
}

static inline bool text_equals(struct text text, const char *other)
{
    return text.size == strlen(other) && text_starts_with(text, other);
}

/* What follows the last slash, or all if there is none. */
static inline const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The length of the folder with its slash, for "%.*s". */
static inline int path_dir_length(const char *path)
{
    return (int)(path_last_part(path) - path);
}

/* Control characters (utf8.h lists them) and bytes that are not UTF-8 come out as \xNN, all else as it is. */
void text_print(FILE *out, const char *text);
void text_print_bytes(FILE *out, const char *text, size_t size);
/* What text_print() would print, as a string to free(). */
char *text_escape(const char *text) NEVER_NULL;
char *text_escape_bytes(const char *text, size_t size) NEVER_NULL;
/*
 * For text that is stored rather than shown: a copy to free() in which only the bytes that are not UTF-8 are
 * \xNN. NULL if there are none.
 */
char *text_repair(const char *text, size_t size);

/* A path as one word for a shell, in quotes if it needs them. To free(). */
char *text_shell_word(const char *text) NEVER_NULL;

/* A formatted number. A result lives to the end of the statement: printf("%s", text_size(bytes).text). */
struct figure {
    char text[32];
};

struct figure text_count(u64 count); /* 3,012,345 */
struct figure text_size(u64 bytes);  /* 512 B, 2.60 MB, 65.2 MB, 277 GB: powers of 1000 */
struct figure text_duration(u64 ns); /* 850 ns, 12.3 us, 150 ms, 1.25 s, 2 min 5 s, 3 h 20 min */
struct figure text_instant(u64 ns);  /* 28153.494469820: in seconds, as perf shows it and --time takes it */

/* "s" unless the count is 1. */
static inline const char *text_plural(u64 count)
{
    return count == 1 ? "" : "s";
}
