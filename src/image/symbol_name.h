/* What a function's name tells about it. No call reads more than the first few thousand bytes of a name. */
#pragma once

#include "image/types.h"

struct name_facts {
    u8 role; /* enum symbol_role */
    bool is_setjmp;
    u32 length;          /* as far as it was read */
    u32 function_length; /* for "foo.cold" or "foo.cold.2" that of "foo"; else 0 */
};

struct name_facts symbol_name_facts(const char *name);

/*
 * Positive if `a` is the better of two names for one function, negative if `b` is; `binding_order` says the
 * same of their bindings. The better name is the one that programs are likely to call: puts before _IO_puts,
 * then by binding strchr before index, then open before open64.
 */
int symbol_name_compare(const char *a, const char *b, int binding_order);
