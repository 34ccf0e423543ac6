#include "report/path_text.h"

#include "base/utf8.h"
#include "image/name_parts.h"

#include <wchar.h>

static const char ARROW[] = " > ", DOTS[] = "...", GAP[] = "... > ";

size_t text_width(struct text text)
{
    size_t width = 0;
    for (size_t size; text.size; text.at += size, text.size -= size) {
        u32 character = 0;
        size = max_u64(1, utf8_decode(text.at, text.size, &character));
        int cells = wcwidth((wchar_t)character);
        width += cells < 0 ? 1 : (size_t)cells;
    }
    return width;
}

static size_t width_between(const char *start, const char *end)
{
    return text_width((struct text){start, (size_t)(end - start)});
}

/* The name that begins at `at`. A template's own " > " is within its brackets. */
static struct text name_at(const char *at)
{
    const char *end = at;
    while (*end && strncmp(end, ARROW, strlen(ARROW)) != 0)
        end = name_part_end(at, end);
    return (struct text){at, (size_t)(end - at)};
}

/* Where the next begins; NULL after the last. */
static const char *after_name(struct text name)
{
    return name.at[name.size] ? name.at + name.size + strlen(ARROW) : NULL;
}

void path_text_add_names(struct brief_names *names, const char *text)
{
    for (const char *at = text + strspn(text, " "); at; at = after_name(name_at(at)))
        brief_names_add(names, name_at(at));
}

char *path_text_make_brief(const struct brief_names *names, const char *text)
{
    char *result = mem_strdup(text), *out = result + strspn(text, " ");
    for (const char *at = text + strspn(text, " "); at;) {
        out = stpcpy(out, brief_names_find(names, name_at(at)));
        if ((at = after_name(name_at(at))))
            out = stpcpy(out, ARROW);
    }
    return result;
}

/* Keeps the text before `head` and from `tail` on, with `gap`, which must fit, between the two. */
static void join(char *head, const char *gap, const char *tail)
{
    memmove(mempcpy(head, gap, strlen(gap)), tail, strlen(tail) + 1);
}

/* As "libc.so.6+0x86180", which tells less than the function with a name that called it. */
static bool is_within_library(struct text name)
{
    return memmem(name.at, name.size, ".so", 3) && memmem(name.at, name.size, "+0x", 3);
}

static void drop_library_frames(char *text)
{
    for (char *at = text; at;) {
        const char *rest = at;
        while (is_within_library(name_at(rest)) && after_name(name_at(rest)))
            rest = after_name(name_at(rest));
        if (rest > at)
            join(at, GAP, rest);
        const char *next = after_name(name_at(at));
        at = next ? text + (next - text) : NULL;
    }
}

static bool begins_with_gap(const char *text)
{
    return strncmp(text, GAP, strlen(GAP)) == 0;
}

/* False if even the last name does not fit. */
static bool cut_between_names(char *text, size_t width)
{
    const char *end = text + strlen(text), *head = text, *tail = text;
    for (const char *next; !begins_with_gap(head) && (next = after_name(name_at(head))) &&
                           4 * width_between(text, next) <= width;)
        head = next;
    size_t room = width - min_u64(width, width_between(text, head) + strlen(GAP));
    size_t left = width_between(text, end);
    for (const char *next; left > room && (next = after_name(name_at(tail))); tail = next)
        left -= width_between(tail, next);
    if (left > room || tail < head + strlen(GAP))
        return false;
    join(text + (head - text), begins_with_gap(tail) ? "" : GAP, tail);
    return true;
}

static bool is_within_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* No character is wider than it has bytes. */
static void cut_anywhere(char *text, size_t width)
{
    size_t room = width - strlen(DOTS);
    char *head = text + room / 3, *tail = text + strlen(text) - (room - room / 3);
    while (is_within_character(*head))
        head--;
    while (is_within_character(*tail))
        tail++;
    join(head, DOTS, tail);
}

void path_text_cut(char *text, size_t width)
{
    if (width <= strlen(DOTS) || text_width(text_of(text)) <= width)
        return;
    drop_library_frames(text);
    if (text_width(text_of(text)) > width && !cut_between_names(text, width))
        cut_anywhere(text, width);
}
