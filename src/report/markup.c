#include "report/markup.h"

#include "base/text.h"
#include "base/utf8.h"

#include <string.h>

/* The last two are U+FFFE and U+FFFF, which XML forbids. */
static const struct {
    enum markup markup;
    const char *text, *replacement;
} REPLACEMENTS[] = {
    {MARKUP_JSON, "\"", "\\\""},
    {MARKUP_JSON, "\\", "\\\\"},
    {MARKUP_FOLDED, ";", "\\x3b"},
    {MARKUP_XML, "&", "&amp;"},
    {MARKUP_XML, "<", "&lt;"},
    {MARKUP_XML, ">", "&gt;"},
    {MARKUP_XML, "\"", "&quot;"},
    {MARKUP_XML, "\xef\xbf\xbe", "\\xef\\xbf\\xbe"},
    {MARKUP_XML, "\xef\xbf\xbf", "\\xef\\xbf\\xbf"},
};

/* Prints the first byte or character, and returns its length. */
static size_t print_first(FILE *out, enum markup markup, const char *text)
{
    for (size_t i = 0; i < COUNT_OF(REPLACEMENTS); i++) {
        const char *special = REPLACEMENTS[i].text;
        if (REPLACEMENTS[i].markup == markup && *text == *special &&
            strncmp(text, special, strlen(special)) == 0) {
            fputs(REPLACEMENTS[i].replacement, out);
            return strlen(special);
        }
    }
    putc_unlocked(*text, out);
    return 1;
}

void markup_print(FILE *out, enum markup markup, const char *text)
{
    size_t size = strlen(text);
    char *escaped = utf8_printable_prefix(text, size) < size ? text_escape(text) : NULL;
    for (const char *at = escaped ? escaped : text; *at;)
        at += print_first(out, markup, at);
    free(escaped);
}
