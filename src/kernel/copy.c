/*
 * KASLR moves the anchor symbol at each boot, so a copy that has it where the recording does is taken to be
 * of the same boot.
 */
#include "kernel/copy.h"

#include "base/text.h"
#include "elf/open.h"
#include "image/elf_search.h"

#include <dirent.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

void kernel_copy_free(struct kernel_copy *copy)
{
    kallsyms_free(&copy->kallsyms);
    free(copy->kallsyms_path);
    elf_file_close(copy->kcore);
    *copy = (struct kernel_copy){0};
}

static char *path_beside(const char *path, const char *name)
{
    return mem_printf("%.*s%s", path_dir_length(path), path, name);
}

static bool read_list(struct kallsyms *kallsyms, const char *path,
                      void (*parse)(struct kallsyms *, struct text, const char *, problem_list *),
                      problem_list *problems)
{
    struct error error;
    struct text text;
    if (!lines_read_file(&text, path, &error)) {
        problem_add(problems, PROBLEM_BAD_FILE, "%s", error.message);
        return false;
    }
    parse(kallsyms, text, path, problems);
    lines_release(&text);
    return true;
}

/*
 * Reads kallsyms, and the modules beside it. Returns the slide that was applied to the symbols, which is 0 if
 * they are of the recording's boot or if that cannot be told.
 */
static u64 read_lists(struct kernel_copy *copy, const char *path, const struct kernel_wanted *wanted,
                      problem_list *problems)
{
    if (read_list(&copy->kallsyms, path, kallsyms_parse, problems))
        copy->kallsyms_path = mem_strdup(path);
    char *modules = path_beside(path, "modules");
    if (access(modules, F_OK) == 0)
        read_list(&copy->kallsyms, modules, kallsyms_parse_modules, problems);
    free(modules);

    u64 anchor = kallsyms_address_of(&copy->kallsyms, wanted->anchor_name);
    u64 slide = anchor && wanted->anchor_address ? wanted->anchor_address - anchor : 0;
    if (slide)
        kallsyms_slide(&copy->kallsyms, slide);
    return slide;
}

/*
 * Whether the file exists and is not in /proc. The live /proc/kcore may have changed since the recording, and
 * is never read.
 */
static bool is_copy(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && system.f_type != PROC_SUPER_MAGIC;
}

static bool has_anchor(const struct elf_file *kcore, u64 anchor)
{
    for (size_t i = 0; i < kcore->segment_count; i++)
        if (!anchor || anchor - kcore->segments[i].address < kcore->segments[i].memory_size)
            return true;
    return false;
}

static void open_kcore(struct kernel_copy *copy, const char *path, u64 anchor, problem_list *problems)
{
    struct error error;
    struct elf_file *kcore = elf_file_open(path, &error);
    if (!kcore) {
        problem_add(problems, PROBLEM_BAD_FILE, "%s", error.message);
    } else if (!has_anchor(kcore, anchor)) {
        problem_add(problems, PROBLEM_BAD_FILE,
                    "%s: garbled, or of another boot; it has no kernel text at %#" PRIx64, path, anchor);
        elf_file_close(kcore);
    } else {
        if (kcore->is_truncated)
            problem_add(problems, PROBLEM_BAD_FILE, "%s: cut at offset %#zx, before the end of its code",
                        path, kcore->size);
        copy->kcore = kcore;
    }
}

/* The path of the kallsyms that the user, the recording or a guest's root provides, to be freed; or NULL. */
static char *given_kallsyms(const struct kernel_wanted *wanted)
{
    if (wanted->kallsyms)
        return mem_strdup(wanted->kallsyms);
    if (wanted->kcore_dir)
        return mem_printf("%s/kallsyms", wanted->kcore_dir);
    char *mounted = wanted->root_dir ? mem_printf("%s/proc/kallsyms", wanted->root_dir) : NULL;
    if (mounted && access(mounted, F_OK) == 0)
        return mounted;
    free(mounted);
    return NULL;
}

void kernel_copy_read_given(struct kernel_copy *copy, const struct kernel_wanted *wanted,
                            problem_list *problems)
{
    char *kallsyms = given_kallsyms(wanted);
    if (!kallsyms)
        return;
    u64 slide = read_lists(copy, kallsyms, wanted, problems);
    char *kcore = path_beside(kallsyms, "kcore");
    if (is_copy(kcore) && slide) {
        problem_add(problems, PROBLEM_WRONG_CODE,
                    "%s is of another boot: %s is at %#" PRIx64 ", not %#" PRIx64, kcore, wanted->anchor_name,
                    wanted->anchor_address - slide, wanted->anchor_address);
    } else if (is_copy(kcore)) {
        open_kcore(copy, kcore, wanted->anchor_address, problems);
    } else if (wanted->kcore_dir) {
        free(kcore);
        kcore = mem_printf("%s/kcore", wanted->kcore_dir);
        if (is_copy(kcore))
            open_kcore(copy, kcore, wanted->anchor_address, problems);
        else
            problem_add(problems, PROBLEM_BAD_FILE, "%s: missing from the recording", kcore);
    }
    free(kcore);
    free(kallsyms);
}

/* ---- Build-id caches ---- */

/*
 * Takes the copy whose kallsyms this is, if it is of the recording's boot. Faults in others are not reported.
 */
static void try_cached_kcore(struct kernel_copy *copy, const char *kallsyms,
                             const struct kernel_wanted *wanted, problem_list *problems)
{
    struct kernel_copy found = {0};
    problem_list faults = {0};
    char *kcore = path_beside(kallsyms, "kcore");
    if (is_copy(kcore) && read_lists(&found, kallsyms, wanted, &faults) == 0) {
        open_kcore(&found, kcore, wanted->anchor_address, &faults);
        VEC_EACH (fault, &faults)
            problem_add(problems, fault->kind, "%s", fault->message);
    }
    kernel_copy_free(found.kcore ? copy : &found);
    if (found.kcore)
        *copy = found;
    problem_list_free(&faults);
    free(kcore);
}

/* Each copy is in a folder named by its date. The newest that fits is taken. */
static void try_cached_kcores(struct kernel_copy *copy, const char *folder,
                              const struct kernel_wanted *wanted, problem_list *problems)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) {
        mem_check_errno();
        return;
    }
    while (count--) {
        char *kallsyms = mem_printf("%s/%s/kallsyms", folder, entries[count]->d_name);
        if (!copy->kcore && entries[count]->d_name[0] != '.')
            try_cached_kcore(copy, kallsyms, wanted, problems);
        free(kallsyms);
        free(entries[count]);
    }
    free(entries);
}

void kernel_copy_find_kcore(struct kernel_copy *copy, const struct kernel_wanted *wanted,
                            const struct search_places *places, problem_list *problems)
{
    if (!wanted->build_id.size || !wanted->anchor_address)
        return;
    path_list caches = search_cache_dirs(places, true);
    VEC_EACH (cache, &caches) {
        char *folder = mem_printf("%s/[kernel.kcore]/%s", *cache, build_id_format(&wanted->build_id).hex);
        try_cached_kcores(copy, folder, wanted, problems);
        free(folder);
    }
    path_list_free(&caches);
}

void kernel_copy_find_kallsyms(struct kernel_copy *copy, const struct kernel_wanted *wanted,
                               const struct search_places *places, problem_list *problems)
{
    if (!wanted->build_id.size)
        return;
    struct build_id_text id = build_id_format(&wanted->build_id);
    path_list caches = search_cache_dirs(places, true), paths = {0};
    VEC_EACH (cache, &caches) {
        VEC_PUSH(&paths, mem_printf("%s/.build-id/%.2s/%s/kallsyms", *cache, id.hex, id.hex + 2));
        VEC_PUSH(&paths, mem_printf("%s/[kernel.kallsyms]/%s/kallsyms", *cache, id.hex));
    }
    VEC_EACH (path, &paths)
        if (!copy->kallsyms_path && access(*path, F_OK) == 0)
            read_lists(copy, *path, wanted, problems);
    path_list_free(&paths);
    path_list_free(&caches);
}
