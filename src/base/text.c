#include "base/text.h"

#include "base/utf8.h"

#include <inttypes.h>
#include <string.h>

void text_print_bytes(FILE *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size;) {
        size_t length = utf8_printable_prefix(text + at, size - at);
        fwrite(text + at, 1, length, out);
        at += length;
        if (at < size)
            fprintf(out, "\\x%02x", (u8)text[at++]);
    }
}

void text_print(FILE *out, const char *text)
{
    text_print_bytes(out, text, strlen(text));
}

static size_t valid_prefix(const char *text, size_t size)
{
    size_t at = 0;
    u32 character;
    while (at < size && (u8)text[at] < 0x80) /* nearly all text is ASCII throughout */
        at++;
    for (size_t length = 1; at < size && length; at += length)
        length = utf8_decode(text + at, size - at, &character);
    return at;
}

/* A copy in which each byte that `prefix` does not accept is written as \xNN. */
static char *escape_between(const char *text, size_t size, size_t (*prefix)(const char *, size_t))
{
    char *escaped = mem_alloc(size + 1, strlen("\\xff")), *end = escaped;
    for (size_t at = 0; at < size;) {
        size_t length = prefix(text + at, size - at);
        end = mempcpy(end, text + at, length);
        at += length;
        if (at < size)
            end += snprintf(end, sizeof "\\xff", "\\x%02x", (u8)text[at++]);
    }
    *end = '\0';
    return escaped;
}

char *text_repair(const char *text, size_t size)
{
    return valid_prefix(text, size) == size ? NULL : escape_between(text, size, valid_prefix);
}

char *text_escape_bytes(const char *text, size_t size)
{
    return escape_between(text, size, utf8_printable_prefix);
}

char *text_escape(const char *text)
{
    return text_escape_bytes(text, strlen(text));
}

struct figure text_count(u64 count)
{
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    struct figure figure = {0};
    char *next = figure.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return figure;
}

/*
 * Three significant digits, in the first unit that they suffice for. The odd bounds are where printf() would
 * round up to a fourth.
 */
static struct figure scale(u64 amount, const char *const *units, size_t unit_count)
{
    double value = (double)amount;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < unit_count; unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f %s", decimals, value, units[unit]);
    return figure;
}

struct figure text_size(u64 bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    return scale(bytes, units, COUNT_OF(units));
}

struct figure text_duration(u64 ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    u64 seconds = ns / NS_PER_SECOND;
    if (seconds < 100)
        return scale(ns, units, COUNT_OF(units));
    struct figure figure;
    u32 minutes = (u32)(seconds / 60);
    if (minutes < 60)
        snprintf(figure.text, sizeof figure.text, "%u min %u s", minutes, (u32)(seconds % 60));
    else
        snprintf(figure.text, sizeof figure.text, "%u h %u min", minutes / 60, minutes % 60);
    return figure;
}

struct figure text_instant(u64 ns)
{
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%" PRIu64 ".%09" PRIu64, ns / NS_PER_SECOND,
             ns % NS_PER_SECOND);
    return figure;
}

char *text_shell_word(const char *text)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./+-";
    if (*text && !text[strspn(text, plain)])
        return mem_printf("%s%s", *text == '-' ? "./" : "", text);
    char *word = mem_alloc(strlen(text) + 1, sizeof "'\\''"), *end = stpcpy(word, "'");
    for (; *text; text++)
        end = *text == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, text, 1);
    stpcpy(end, "'");
    return word;
}
