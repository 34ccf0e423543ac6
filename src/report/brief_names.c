#include "report/brief_names.h"

#include "base/vec.h"
#include "image/name_parts.h"

struct brief_name {
    const char *full;
    char *brief;
    unsigned detail;
};

static bool has_name(const void *item, const void *name)
{
    return text_equals(*(const struct text *)name, ((const struct brief_name *)item)->full);
}

static struct brief_name *find(const struct brief_names *names, struct text name)
{
    return hash_find(&names->by_name, hash_any_bytes(name.at, name.size), has_name, &name);
}

void brief_names_add(struct brief_names *names, struct text name)
{
    if (find(names, name))
        return;
    struct brief_name *added = arena_alloc(&names->arena, sizeof *added);
    added->full = arena_strndup(&names->arena, name.at, name.size);
    added->brief = name_shorten(added->full, 0);
    hash_add(&names->by_name, hash_any_bytes(name.at, name.size), added);
}

static int compare_briefs(const void *a, const void *b)
{
    return strcmp((*(struct brief_name *const *)a)->brief, (*(struct brief_name *const *)b)->brief);
}

void brief_names_settle(struct brief_names *names)
{
    VEC(struct brief_name *) all = {0}, alike = {0};
    for (size_t i = 0; i < names->by_name.capacity; i++)
        if (names->by_name.slots[i].item)
            VEC_PUSH(&all, names->by_name.slots[i].item);
    do {
        VEC_EACH (name, &alike) {
            free((*name)->brief);
            (*name)->brief = name_shorten((*name)->full, ++(*name)->detail);
        }
        alike.count = 0;
        VEC_SORT(&all, compare_briefs);
        VEC_EACH (name, &all)
            if ((*name)->detail < FULL_DETAIL && ((name > all.items && !compare_briefs(name - 1, name)) ||
                                                  (name < VEC_LAST(&all) && !compare_briefs(name, name + 1))))
                VEC_PUSH(&alike, *name);
    } while (alike.count);
    VEC_FREE(&all);
    VEC_FREE(&alike);
}

const char *brief_names_find(const struct brief_names *names, struct text name)
{
    return find(names, name)->brief;
}

void brief_names_free(struct brief_names *names)
{
    for (size_t i = 0; i < names->by_name.capacity; i++)
        if (names->by_name.slots[i].item)
            free(((struct brief_name *)names->by_name.slots[i].item)->brief);
    hash_free(&names->by_name);
    arena_free(&names->arena);
    *names = (struct brief_names){0};
}
