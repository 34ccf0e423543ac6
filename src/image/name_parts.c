#include "image/name_parts.h"

#include "base/memory.h"

#include <ctype.h>
#include <stddef.h>
#include <string.h>

static bool is_in_word(char letter)
{
    return isalnum((u8)letter) || letter == '_';
}

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_at_operator(const char *name, const char *at)
{
    return *at == 'o' && begins_with(at, "operator") && !is_in_word(at[strlen("operator")]) &&
           (at == name || !is_in_word(at[-1]));
}

/* Past the signs that would be taken for brackets or commas, or the space of "operator new". */
static const char *operator_end(const char *at)
{
    static const char *const signs[] = {"<=>", "<<", ">>", "->", "()", "[]", "<", ">", ",", " "};
    at += strlen("operator");
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (begins_with(at, signs[i]))
            return at + strlen(signs[i]);
    return at;
}

const char *name_part_end(const char *name, const char *at)
{
    size_t depth = 0;
    do {
        if (is_at_operator(name, at)) {
            at = operator_end(at);
            continue;
        }
        if (strchr("<([{", *at))
            depth++;
        else if (depth && strchr(">)]}", *at) && !(*at == '>' && at[-1] == '-'))
            depth--;
        at++;
    } while (depth && *at);
    return at;
}

/* Template arguments, parameters or an ABI tag; not "(anonymous namespace)" or Rust's "<T as Trait>". */
static bool is_optional(const char *start, const char *at)
{
    return at > start && (*at == '<' || *at == '(' || begins_with(at, "[abi:")) && at[-1] != '.' &&
           at[-1] != ':';
}

/* Past a return type: after the last space that is not in brackets and has a name after it. */
static const char *own_name_of(const char *name)
{
    const char *start = name;
    for (const char *at = name; *at && !is_at_operator(name, at); at = name_part_end(name, at)) {
        if (*at == '(' && is_optional(start, at) && !begins_with(start, "decltype"))
            break;
        if (*at == ' ' && (at[1] != '(' || begins_with(at, " (anonymous")))
            start = at + 1;
    }
    return start;
}

/* Past the " const" or " &&" of a method, if `at` is just after its parameters; but not "@plt" or an offset.
 */
static const char *qualifiers_end(const char *at)
{
    return *at == ' ' ? at + strcspn(at, ":@+") : at;
}

/* Moves `*typed` past the text from `at` to `end`, if that is next. */
static bool take_text(const char **typed, const char *at, const char *end)
{
    const char *next = *typed;
    for (; at < end; at++) {
        next += strspn(next, " ");
        if (*at != ' ' && *next++ != *at)
            return false;
    }
    *typed = next + strspn(next, " ");
    return true;
}

/* What a compiler adds to the name of a copy that it has specialised. */
static bool is_at_suffix(const char *at)
{
    static const char *const suffixes[] = {".isra.",     ".constprop.", ".part.",
                                           ".lto_priv.", ".llvm.",      ".abi0"};
    for (size_t i = 0; *at == '.' && i < COUNT_OF(suffixes); i++)
        if (begins_with(at, suffixes[i]))
            return true;
    return false;
}

static bool matches_from(const char *typed, const char *start)
{
    for (const char *at = start, *end; *at && !(!*typed && is_at_suffix(at)); at = end) {
        end = name_part_end(start, at);
        /* Rust writes template arguments as "::<T>". */
        bool is_rust_list = begins_with(at, "::<");
        if (is_rust_list)
            end = name_part_end(start, at + 2);
        if (!take_text(&typed, at, end) && !is_rust_list && !is_optional(start, at))
            return false;
        if (*at == '(' && is_optional(start, at)) {
            take_text(&typed, end, qualifiers_end(end));
            end = qualifiers_end(end);
        }
    }
    return !*typed;
}

/* Copies a part, with "..." for what is in brackets that lie within `depth` others. It gets no longer. */
static char *copy_part(char *out, const char *name, const char *at, const char *end, unsigned depth)
{
    const char *open = begins_with(at, "::<") ? at + 2 : at, *close = end - 1;
    if (!strchr("<([{", *open) || close - open <= (ptrdiff_t)strlen("(..."))
        return mempcpy(out, at, (size_t)(end - at));
    out = mempcpy(out, at, (size_t)(open + 1 - at));
    if (!depth)
        out = mempcpy(out, "...", strlen("..."));
    for (const char *inner = open + 1, *next; depth && inner < close; inner = next) {
        next = name_part_end(name, inner);
        out = copy_part(out, name, inner, next < close ? next : close, depth - 1);
    }
    *out = *close;
    return out + 1;
}

/* Not the name of JIT code, which has spaces and brackets too, mostly beside a file's path; nor any odd text.
 */
static bool is_declaration(const char *name)
{
    bool has_operator = strstr(name, "operator"), has_optional = false;
    if ((strchr(name, '/') && !has_operator) ||
        !(is_in_word(*name) || strchr("(<~", *name) || (u8)*name >= 0x80))
        return false;
    for (const char *at = name; *at; at = name_part_end(name, at)) {
        if (strchr("\"';=\\", *at) && !has_operator)
            return false;
        has_optional |= is_optional(name, at) ? at[-1] != ' ' || has_operator : begins_with(at, "::<");
    }
    return *name == '<' ? begins_with(name_part_end(name, name), "::") : has_optional;
}

char *name_shorten(const char *name, unsigned detail)
{
    if (detail >= FULL_DETAIL || !is_declaration(name))
        return mem_strdup(name);
    const char *start = own_name_of(name);
    char *result = mem_strdup(start), *out = result;
    unsigned depth = detail > 2 ? detail - 1 : 1;
    for (const char *at = start, *end; *at; at = end) {
        end = name_part_end(start, begins_with(at, "::<") ? at + 2 : at);
        bool is_parameters = *at == '(' && is_optional(start, at);
        bool is_list = is_optional(start, at) || begins_with(at, "::<");
        if (!is_list || detail > !is_parameters)
            out = copy_part(out, start, at, end, depth);
        else if (is_parameters)
            end = qualifiers_end(end);
    }
    *out = '\0';
    return result;
}

static bool is_shortened(const char *typed, const char *name)
{
    bool is_same = false;
    for (unsigned detail = 0; detail < FULL_DETAIL && !is_same; detail++) {
        char *shortened = name_shorten(name, detail);
        is_same = strcmp(typed, shortened) == 0;
        free(shortened);
    }
    return is_same;
}

enum name_match name_match(const char *typed, const char *name)
{
    const char *start = own_name_of(name);
    if (matches_from(typed, name) || (start != name && matches_from(typed, start)) ||
        (strstr(typed, "...") && is_shortened(typed, name)))
        return NAME_IS_BRIEF;
    for (const char *at = start; *at && !is_at_suffix(at); at = name_part_end(start, at)) {
        const char *tail = begins_with(at, "::") ? at + 2 : *at == '.' ? at + 1 : "";
        if (*tail && matches_from(typed, tail))
            return NAME_IS_TAIL;
    }
    return NAME_DIFFERS;
}
