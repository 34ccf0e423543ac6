#include "jit/files.h"

#include "image/build.h"

#include <unistd.h>

const char *jit_files_find(struct image *image, const char *path, const char *root_dir, const char **tried)
{
    struct arena *arena = image_arena(image);
    /* This machine's own files say nothing about a guest's. */
    const char *roots[] = {root_dir, image_search_places(image)->symfs, root_dir ? NULL : ""};
    const char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (!roots[i])
            continue;
        const char *place =
            arena_printf(arena, "%s%s%s", roots[i], *roots[i] && *path != '/' ? "/" : "", path);
        if (access(place, F_OK) == 0)
            return place;
        list = list ? arena_printf(arena, "%s, %s", list, place) : place;
    }
    if (tried)
        *tried = list;
    return NULL;
}
