#include "code/symbol_name.h"

#include <string.h>

/* Any number of symbols may share one huge name. */
enum { MOST_BYTES_READ = 4096 };

struct span {
    const char *text;
    size_t length;
};

static inline bool starts_with(struct span name, const char *prefix)
{
    return name.length >= strlen(prefix) && memcmp(name.text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(struct span name, const char *suffix)
{
    size_t length = strlen(suffix);
    return name.length >= length && memcmp(name.text + name.length - length, suffix, length) == 0;
}

static inline bool equals(struct span name, const char *text)
{
    return name.length == strlen(text) && starts_with(name, text);
}

static bool is_retpoline(struct span name)
{
    return (starts_with(name, "__x86_indirect_") && memmem(name.text, name.length, "_thunk", 6)) ||
           starts_with(name, "__llvm_retpoline") || starts_with(name, "__llvm_external_retpoline");
}

static bool is_return_thunk(struct span name)
{
    return starts_with(name, "__x86_return_thunk") || equals(name, "__x86_return_skl") ||
           equals(name, "call_depth_return_thunk") || equals(name, "its_return_thunk") ||
           equals(name, "retbleed_return_thunk") || equals(name, "srso_return_thunk") ||
           equals(name, "srso_alias_return_thunk");
}

static enum symbol_role role_of(struct span name)
{
    if (ends_with(name, "@plt") || is_retpoline(name))
        return SYMBOL_STUB;
    if (equals(name, ".plt"))
        return SYMBOL_PLT_HEADER;
    if (is_return_thunk(name))
        return SYMBOL_RETURN_THUNK;
    return equals(name, "__switch_to") ? SYMBOL_SWITCH_TO : SYMBOL_PLAIN;
}

static bool is_setjmp(struct span name)
{
    if (ends_with(name, "@plt"))
        name.length -= strlen("@plt");
    return equals(name, "setjmp") || equals(name, "_setjmp") || equals(name, "__setjmp") ||
           equals(name, "sigsetjmp") || equals(name, "__sigsetjmp");
}

static size_t owner_length_of(struct span name)
{
    size_t before_digits = name.length;
    while (before_digits && name.text[before_digits - 1] >= '0' && name.text[before_digits - 1] <= '9')
        before_digits--;
    if (before_digits && before_digits < name.length && name.text[before_digits - 1] == '.')
        name.length = before_digits - 1;
    return ends_with(name, ".cold") ? name.length - strlen(".cold") : 0;
}

struct name_facts symbol_name_facts(const char *name)
{
    struct span span = {name, strnlen(name, MOST_BYTES_READ)};
    return (struct name_facts){role_of(span), is_setjmp(span), (u32)span.length, (u32)owner_length_of(span)};
}

static size_t leading_underscores(const char *name)
{
    size_t count = 0;
    while (count < MOST_BYTES_READ && name[count] == '_')
        count++;
    return count;
}

int symbol_name_compare(const char *a, const char *b)
{
    int order = compare_u64(leading_underscores(b), leading_underscores(a));
    return order ? order : compare_u64(strnlen(a, MOST_BYTES_READ), strnlen(b, MOST_BYTES_READ));
}
