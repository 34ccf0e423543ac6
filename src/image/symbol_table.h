/*
 * The functions of one image. Add them in any order and then finish the table, which:
 *
 * - keeps one symbol for each start, under the best of its names;
 * - lets a symbol without a size reach to the next one;
 * - gives roles, `is_setjmp` and the `function` of .cold parts, all by name.
 *
 * Where symbols overlap, an offset belongs to the one that starts last. Time and memory are linear.
 */
#pragma once

#include "image/image.h"

enum symbol_binding { BINDING_LOCAL, BINDING_GLOBAL, BINDING_WEAK };

struct symbol_entry {
    u64 start;
    u64 size;         /* 0 if unknown */
    u64 limit;        /* how far it may reach if it has no size; 0 for a page, should nothing follow it */
    const char *name; /* not copied; NULL gives "libfoo.so+0x1a40", unless it starts inside another */
    u32 unit;         /* local symbols of one source file share a number; 0 if unknown */
    u8 binding;       /* enum symbol_binding */
    bool is_label;    /* not declared a function: without a size, it does not count inside one */
    bool is_second_choice; /* any other name for its start is better */
};

struct symbol_table;

struct symbol_table *symbol_table_open(struct image *image);
void symbol_table_close(struct symbol_table *table);

void symbol_table_add(struct symbol_table *table, const struct symbol_entry *entry);
void symbol_table_finish(struct symbol_table *table);

/* Only once it is finished; thread-safe. NULL if no symbol covers the offset. */
struct symbol *symbol_table_find(const struct symbol_table *table, u64 offset);
