#include "base/lines.h"

#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A real list is some megabytes. The limit keeps a path that leads to a huge file from using up memory. */
enum { READ_BYTES = 1 << 16, MOST_FILE_BYTES = 1 << 30 };

/* Reads until the end, since a file in /proc gives its size as 0. */
static bool read_all(struct text *text, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) == 0 && status.st_size > MOST_FILE_BYTES) {
        errno = EFBIG;
        return false;
    }
    VEC(char) bytes = {0};
    for (;;) {
        VEC_RESERVE(&bytes, READ_BYTES);
        ssize_t size = read(descriptor, bytes.items + bytes.count, READ_BYTES);
        if (size == 0)
            break;
        bytes.count += size > 0 ? (size_t)size : 0;
        if (bytes.count > MOST_FILE_BYTES || (size < 0 && errno != EINTR)) {
            int cause = size < 0 ? errno : EFBIG;
            VEC_FREE(&bytes);
            errno = cause;
            return false;
        }
    }
    *text = (struct text){bytes.items, bytes.count};
    return true;
}

bool lines_read_file(struct text *text, const char *path, struct error *error)
{
    int descriptor = file_open(path, error);
    if (descriptor < 0)
        return false;
    bool is_read = read_all(text, descriptor);
    int cause = errno;
    close(descriptor);
    if (!is_read)
        error_set(error, "%s: %s", path, strerror(cause));
    errno = cause;
    return is_read;
}

void lines_release(struct text *text)
{
    free((char *)text->at);
    *text = (struct text){0};
}

static struct text take(struct text *text, size_t size)
{
    struct text taken = {text->at, size};
    text->at += size;
    text->size -= size;
    return taken;
}

static bool take_prefix(struct text *text, const char *prefix)
{
    return text_starts_with(*text, prefix) && take(text, strlen(prefix)).size;
}

static bool is_space(char character)
{
    return character == ' ' || character == '\t';
}

static void skip_spaces(struct text *text)
{
    while (text->size && is_space(*text->at))
        take(text, 1);
}

static struct text take_line(struct text *text)
{
    size_t size = 0;
    while (size < text->size && text->at[size] != '\n' && text->at[size] != '\r')
        size++;
    struct text line = take(text, size);
    take_prefix(text, "\r");
    take_prefix(text, "\n");
    skip_spaces(&line);
    while (line.size && is_space(line.at[line.size - 1]))
        line.size--;
    return line;
}

bool lines_parse(struct text text, const char *path, bool (*parse)(void *context, struct text line),
                 void *context, problem_list *problems)
{
    size_t bad_count = 0, first_bad = 0;
    take_prefix(&text, "\xef\xbb\xbf"); /* a byte order mark */
    for (size_t number = 1; text.size; number++) {
        struct text line = take_line(&text);
        if (line.size && (memchr(line.at, 0, line.size) || !parse(context, line)) && !bad_count++)
            first_bad = number;
    }
    if (bad_count)
        problem_add(problems, PROBLEM_BAD_FILE, "%s: line %zu is cut or garbled (%zu such in all)", path,
                    first_bad, bad_count);
    return !bad_count;
}

struct text line_take_word(struct text *line)
{
    size_t size = 0;
    while (size < line->size && !is_space(line->at[size]))
        size++;
    struct text word = take(line, size);
    skip_spaces(line);
    return word;
}

/* 16 for a character that is no digit. */
static unsigned digit_value(char character)
{
    unsigned digit = (unsigned)character - '0', letter = ((unsigned)character | 0x20) - 'a';
    return digit < 10 ? digit : letter < 6 ? letter + 10 : 16;
}

static bool parse_number(struct text word, unsigned base, u64 *value)
{
    *value = 0;
    for (size_t i = 0; i < word.size; i++) {
        unsigned digit = digit_value(word.at[i]);
        if (digit >= base || __builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return word.size > 0;
}

bool line_take_hex(struct text *line, u64 *value)
{
    struct text word = line_take_word(line);
    if (!take_prefix(&word, "0x"))
        take_prefix(&word, "0X");
    return parse_number(word, 16, value);
}

bool line_take_decimal(struct text *line, u64 *value)
{
    return parse_number(line_take_word(line), 10, value);
}
