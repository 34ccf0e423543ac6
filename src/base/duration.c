#include "base/duration.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Whether the text is this word, but for spaces after it. */
static bool is_word(const char *text, const char *word)
{
    return strncmp(text, word, strlen(word)) == 0 && !*skip_spaces(text + strlen(word));
}

bool duration_read(const char *text, i64 *ns)
{
    /* Keyboards give either the micro sign or the Greek letter. */
    static const struct {
        const char *name;
        i64 ns;
    } units[] = {{"ns", 1},         {"us", 1000},    {"\u00b5s", 1000},
                 {"\u03bcs", 1000}, {"ms", 1000000}, {"s", NS_PER_SECOND}};
    text = skip_spaces(text);
    size_t whole = strspn(text, DIGITS), size = whole;
    if (text[size] == '.')
        size += 1 + strspn(text + size + 1, DIGITS);
    const char *unit = skip_spaces(text + size);
    if (!*unit)
        unit = size > whole ? "s" : "ns";
    for (size_t i = 0; i < COUNT_OF(units) && whole; i++) {
        if (!is_word(unit, units[i].name))
            continue;
        i64 fraction = 0, place = units[i].ns;
        for (size_t at = whole + 1; at < size; at++)
            fraction += (text[at] - '0') * (place /= 10);
        errno = 0;
        return !__builtin_mul_overflow(strtoll(text, NULL, 10), units[i].ns, ns) && !errno &&
               !__builtin_add_overflow(*ns, fraction, ns);
    }
    return false;
}
