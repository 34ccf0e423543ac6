/*
 * Brief names for the functions that one table or picture shows. Each has no more detail than tells it from
 * the others (image/name_parts.h). All are added, then settled, then looked up.
 */
#pragma once

#include "base/hash.h"
#include "base/text.h"

/* Zero is an empty one. */
struct brief_names {
    struct hash_set by_name;
    struct arena arena;
};

void brief_names_add(struct brief_names *names, struct text name);
void brief_names_settle(struct brief_names *names);
/* The name must have been added. The result lasts as long as `names`. */
const char *brief_names_find(const struct brief_names *names, struct text name);
void brief_names_free(struct brief_names *names);
