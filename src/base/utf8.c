#include "base/utf8.h"

size_t utf8_decode(const char *text, size_t size, u32 *character)
{
    /* By length: a character below this has a shorter form, and only the shortest is valid. */
    static const u32 lowest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    u8 lead = (u8)text[0];
    *character = lead;
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    if (lead < 0xc0 || lead > 0xf4 || length > size)
        return 0;
    u32 value = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((u8)text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | ((u8)text[i] & 0x3f);
    }
    bool is_surrogate = value >= 0xd800 && value <= 0xdfff;
    if (value < lowest[length] || value > 0x10ffff || is_surrogate)
        return 0;
    *character = value;
    return length;
}

static bool is_control(u32 character)
{
    /* The line and paragraph separators, and the marks that embed, override or isolate a direction. */
    bool moves_text =
        (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
    return character < ' ' || (character >= 0x7f && character <= 0x9f) || moves_text;
}

size_t utf8_printable_prefix(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size) {
        u32 character;
        size_t length = utf8_decode(text + at, size - at, &character);
        if (!length || is_control(character))
            break;
        at += length;
    }
    return at;
}
