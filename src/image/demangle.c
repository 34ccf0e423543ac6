/*
 * Readable C++ and Rust names, through libiberty. Back-references let a short name stand for a huge one, so
 * the demanglers are cut off once they have printed too much, and kept from the loops in which they print
 * nothing.
 */
#include "image/demangle.h"

#include "image/symbol_name.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <string.h>

enum {
    LONGEST_NAME = 16 << 10,
    LONGEST_RESULT = 64 << 10,
    FEW_BACK_REFERENCES = 24,
    MOST_LIFETIME_DIGITS = 2,
};

typedef int demangler(const char *name, int options, demangle_callbackref print, void *context);

struct output {
    VEC(char) text;
    jmp_buf too_long;
};

static void print(const char *text, size_t size, void *context)
{
    struct output *output = context;
    if (!size)
        return;
    /* Only while it prints an identifier that is not ASCII does a demangler hold any memory. */
    bool is_ascii = true;
    for (size_t i = 0; i < size && output->text.count > LONGEST_RESULT; i++)
        is_ascii &= isascii((u8)text[i]) != 0;
    if (output->text.count > LONGEST_RESULT && is_ascii)
        longjmp(output->too_long, 1);
    VEC_RESERVE(&output->text, size + 1);
    memcpy(output->text.items + output->text.count, text, size);
    output->text.count += size;
    output->text.items[output->text.count] = '\0';
}

static bool demangle_into(struct output *output, demangler *demangle, const char *name)
{
    if (setjmp(output->too_long))
        return false;
    return demangle(name, DMGL_PARAMS | DMGL_ANSI, print, output);
}

static char *demangle_with(demangler *demangle, const char *name)
{
    struct output output = {0};
    if (!demangle_into(&output, demangle, name))
        VEC_FREE(&output.text);
    return output.text.items;
}

/*
 * The operand of a pack expansion (Dp, sp, sZ) is searched whole before any of it is printed. With codes of
 * the same shape in their place it is printed instead, and so cut off if it is huge.
 */
static bool has_small_packs(const char *name)
{
    size_t back_references = 0;
    bool has_pack = false;
    char *plain = mem_strdup(name);
    for (char *at = plain; *at; at++) {
        back_references += *at == 'S' || *at == 'T';
        bool is_type = at[0] == 'D' && at[1] == 'p';
        if (is_type || (at[0] == 's' && (at[1] == 'p' || at[1] == 'Z'))) {
            at[0] = is_type ? 'r' : 'n';
            at[1] = is_type ? 'V' : 'g';
            has_pack = true;
        }
    }
    bool needs_trial = has_pack && back_references > FEW_BACK_REFERENCES;
    char *trial = needs_trial ? demangle_with(cplus_demangle_v3_callback, plain) : NULL;
    bool is_small = !needs_trial || trial;
    free(trial);
    free(plain);
    return is_small;
}

/* A Rust function or trait type may state how many lifetimes it binds, which are counted out one by one. */
static bool has_few_lifetimes(const char *name)
{
    for (const char *at = name; (at = strchr(at + 1, 'G'));) {
        size_t digits = 0;
        while ((at[-1] == 'F' || at[-1] == 'D') && isalnum((u8)at[1 + digits]))
            digits++;
        if (digits > MOST_LIFETIME_DIGITS && at[1 + digits] == '_')
            return false;
    }
    return true;
}

char *symbol_demangle(const char *name)
{
    if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R') || strnlen(name, LONGEST_NAME) == LONGEST_NAME)
        return NULL;
    const char *suffix = strchrnul(name, '@');
    char *mangled = mem_printf("%.*s", (int)(suffix - name), name);

    /* Rust comes first, as its older names are C++ names too. Its demangler drops all that follows a dot. */
    char *readable =
        name[1] == 'Z' || has_few_lifetimes(mangled) ? demangle_with(rust_demangle_callback, mangled) : NULL;
    u32 function_length = symbol_name_facts(mangled).function_length;
    if (readable && function_length)
        suffix = name + function_length;
    if (!readable && name[1] == 'Z' && has_small_packs(mangled))
        readable = demangle_with(cplus_demangle_v3_callback, mangled);

    char *whole = readable ? mem_printf("%s%s", readable, suffix) : NULL;
    free(readable);
    free(mangled);
    return whole;
}
