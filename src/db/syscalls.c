/* Names the system calls on each call path: by the kernel's handler if that was traced, or else by their
 * numbers. */
#include "db/stages.h"

#include "base/keyed.h"
#include "db/syscall_numbers.h"
#include "kernel/syscall_names.h"

/* How many frames lie between a system call and its handler, or the function that loaded its number, at most.
 */
enum { FARTHEST = 12 };

struct named_path {
    u64 id;
    struct text name;
};

struct naming {
    VEC(struct named_path) names;
    bool *is_named; /* by the id of a path */
    struct arena arena;
};

static void add_name(struct naming *naming, const struct call_path *path, struct text name)
{
    VEC_PUSH(&naming->names, (struct named_path){path->id, name});
    naming->is_named[path->id] = true;
}

static const char *handled_by(const struct call_group *group)
{
    const struct symbol *symbol = group->path->function->symbol;
    return symbol ? syscall_named_by_handler(symbol->name) : NULL;
}

/* A signal's handler may be below a system call too, but is not the kernel's. */
static void name_by_handler(struct naming *naming, const struct call_group *handler)
{
    const char *name = handled_by(handler);
    const struct call_group *group = handler;
    for (int i = 0; name && group && i < FARTHEST; i++, group = group->key.parent) {
        if (group->key.kind == FRAME_SYSCALL)
            add_name(naming, group->path, (struct text){name, strcspn(name, ".")});
        if (group->key.kind == FRAME_SYSCALL || group->key.kind == FRAME_SIGNAL ||
            group->key.kind == FRAME_INTERRUPT || (i && handled_by(group)))
            break;
    }
}

static struct text name_of_number(struct naming *naming, const struct syscall_number *found)
{
    if (found->number < 0)
        return (struct text){"", 0};
    struct text name = syscall_named_by_number((u64)found->number, found->is_i386);
    return name.size ? name : text_of(arena_printf(&naming->arena, "%lld", (long long)found->number));
}

/* Takes the numbers of the innermost caller that has loaded any. */
static void name_by_number(struct naming *naming, const struct call_group *call,
                           const syscall_number_list *numbers)
{
    const struct call_group *group = call->key.parent;
    while (group && group->key.kind == FRAME_INLINE)
        group = group->key.parent;
    const struct symbol *maker = group ? group->path->function->symbol : NULL;
    const struct syscall_number *last = KEYED_FIND(numbers, (uintptr_t)maker);
    for (int i = 0; last && group && i < FARTHEST && !naming->is_named[call->path->id]; i++) {
        for (size_t at = (size_t)(last - numbers->items) + 1; at-- && numbers->items[at].maker == maker;)
            if (numbers->items[at].loader == group->path->function->symbol)
                add_name(naming, call->path, name_of_number(naming, &numbers->items[at]));
        group = group->key.parent;
    }
    if (!naming->is_named[call->path->id])
        add_name(naming, call->path, (struct text){"", 0});
}

static int compare_names(const void *left, const void *right)
{
    const struct named_path *a = left, *b = right;
    int order = a->id != b->id ? compare_u64(a->id, b->id)
                               : memcmp(a->name.at, b->name.at, min_u64(a->name.size, b->name.size));
    return order ? order : compare_u64(a->name.size, b->name.size);
}

void write_syscall_names(struct writer *writer)
{
    const struct call_paths *paths = stitcher_call_paths(writer->stitcher);
    struct naming naming = {.is_named = mem_zalloc(paths->paths.count + ROOT_PATH_ID + 1, sizeof(bool))};
    syscall_number_list numbers = syscall_numbers_find(&writer->ids->sites, writer->edge_counts);
    if (writer->setup->traces_kernel)
        VEC_EACH (group, &paths->groups)
            name_by_handler(&naming, *group);
    VEC_EACH (group, &paths->groups)
        if ((*group)->key.kind == FRAME_SYSCALL && !naming.is_named[(*group)->path->id])
            name_by_number(&naming, *group, &numbers);

    VEC_SORT(&naming.names, compare_names);
    struct row_table table = row_table_open(writer, TABLE(syscall_names));
    VEC_EACH (each, &naming.names)
        if (each == naming.names.items || compare_names(each - 1, each) != 0)
            row_table_add(&table, table.count + 1,
                          ROW(syscall_names, .call_path_id = each->id,
                              .name = arena_strndup(&naming.arena, each->name.at, each->name.size)));
    row_table_close(&table);
    VEC_FREE(&numbers);
    VEC_FREE(&naming.names);
    free(naming.is_named);
    arena_free(&naming.arena);
}
