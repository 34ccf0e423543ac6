/*
 * A "copy" of a running kernel: its /proc/kallsyms, and beside that perhaps /proc/modules and /proc/kcore, as
 * `perf record --kcore` leaves them. Names from another boot are moved to the recording's addresses. Code
 * from another boot is never used, since it refers to other addresses.
 */
#pragma once

#include "elf/file.h"
#include "image/search_places.h"
#include "kernel/kallsyms.h"
#include "kernel/types.h"

/* Zero is an empty one. */
struct kernel_copy {
    struct kallsyms kallsyms; /* at the recording's addresses */
    char *kallsyms_path;      /* NULL if none could be read */
    struct elf_file *kcore;   /* NULL unless there is one, of the recording's boot */
};

/* Reads the files that the user or the recording gave. */
void kernel_copy_read_given(struct kernel_copy *copy, const struct kernel_wanted *wanted,
                            problem_list *problems);

/*
 * Both look in perf's build-id caches. The first replaces the copy if it finds a kcore of the recording's
 * boot; the second reads a kallsyms if the copy has none.
 */
void kernel_copy_find_kcore(struct kernel_copy *copy, const struct kernel_wanted *wanted,
                            const struct search_places *places, problem_list *problems);
void kernel_copy_find_kallsyms(struct kernel_copy *copy, const struct kernel_wanted *wanted,
                               const struct search_places *places, problem_list *problems);

void kernel_copy_free(struct kernel_copy *copy);
