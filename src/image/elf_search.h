/*
 * Finding the file that a recording means. A file with another build-id than the one wanted is never taken,
 * and a place that a path alone does not vouch for is tried only if there is a build-id to prove the file by.
 */
#pragma once

#include "base/problem.h"
#include "elf/file.h"
#include "image/search_places.h"

struct wanted_elf {
    /* As recorded. One that does not begin with '/', such as "[vdso]", only names the file in messages. */
    const char *path;
    struct build_id build_id;
    const char *root_dir; /* a guest's files; or NULL */
    /* Optional lists that end with NULL: paths to try first, just as they are; and others like `path`. */
    const char *const *given_paths, *const *other_paths;
};

struct search_result {
    struct elf_file *file; /* the caller's; NULL, or without code, if there is a problem */
    enum problem_kind problem;
    char *problem_text; /* the caller's */
    const char *remedy;
};

struct search_result elf_search(const struct search_places *places, const struct wanted_elf *wanted);

/*
 * The separate debug file of `file`, by build-id or .gnu_debuglink; NULL if none has symbols or DWARF that
 * `file` lacks. `path` and `root_dir` are as in wanted_elf.
 */
struct elf_file *elf_search_debug(const struct search_places *places, const struct elf_file *file,
                                  const char *path, const char *root_dir);

/* The file that holds what dwz moved out of `file`, by .gnu_debugaltlink; NULL if there is none. */
struct elf_file *elf_search_shared_debug(const struct search_places *places, const struct elf_file *file,
                                         const char *root_dir);

/* The length of a path without any " (deleted)" at its end. */
size_t path_length_undeleted(const char *path);

typedef VEC(char *) path_list;

/* The build-id caches, in the order in which to try them, for those who seek a kallsyms or kcore there. */
path_list search_cache_dirs(const struct search_places *places, bool with_home);
void path_list_free(path_list *paths);
