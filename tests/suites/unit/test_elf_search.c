/* Each test lays out files under "world", and the recorded path of the program is WORLD/bin/app. */
#include "elf/open.h"
#include "image/set.h"
#include "image/source.h"

#include "support/toolchain.h"

#define ID "11223344556677889900aabbccddeeff"
#define ID_PATH ".build-id/11/223344556677889900aabbccddeeff"

static const struct build_id id = {
    16, {0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0x00, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff}};
static const char *app;
static struct search_places places;
static struct image_set *set;
static u64 function_offset;

static void build_programs(void)
{
    toolchain_write("app.c", "static int inner(void) { return 1; }\nint _start(void) { return inner(); }\n");
    toolchain_run("gcc -g -c app.c && ld app.o --build-id=0x" ID " -o full && strip full -o right &&"
                  "ld app.o --build-id=0xdeadbeef -o wrong && ld app.o --build-id=none -o anonymous &&"
                  "for f in full wrong anonymous; do objcopy --only-keep-debug $f $f.debug; done");
    function_offset = toolchain_offset("full", toolchain_address("full", "inner"));
}

static void begin(void)
{
    toolchain_require_x86();
    if (!function_offset)
        build_programs();
    toolchain_run("rm -rf world .debug && mkdir world");
    app = toolchain_path("world/bin/app");
    places = (struct search_places){.debug_dir = "world/debug"};
}

static int close_set(void **state)
{
    image_set_close(set);
    return toolchain_leave(state);
}

static const char *put(const char *file, const char *path)
{
    toolchain_run("install -D %s '%s'", file, path);
    return path;
}

static struct image *load(const char *path, const struct build_id *build_id, const char *root_dir)
{
    image_set_close(set);
    set = image_set_open(&places);
    struct image *image = image_set_elf(set, path, build_id, root_dir);
    image_load(image);
    return image;
}

static void expect_found(const struct image *image, const char *path)
{
    assert_int_equal(image->problem, PROBLEM_NONE);
    assert_non_null(image->bytes);
    assert_string_equal(image->found_at, path);
}

static void expect_problem(const struct image *image, enum problem_kind kind, const char *words)
{
    assert_null(image->bytes);
    assert_int_equal(image->problem, kind);
    assert_non_null(image->remedy);
    if (!strstr(image->problem_text, words))
        fail_msg("no \"%s\" in: %s", words, image->problem_text);
}

static bool has_debug_names(struct image *image)
{
    return strcmp(image_symbol_at(image, function_offset)->name, "inner") == 0;
}

static void finds_by_path_and_learns_the_id(void **state)
{
    (void)state;
    begin();
    put("right", app);
    struct image *image = load(app, NULL, NULL);
    expect_found(image, app);
    assert_string_equal(build_id_format(&image->build_id).hex, ID);
}

static void takes_the_host_file_under_symfs_only_on_proof(void **state)
{
    (void)state;
    begin();
    places.symfs = "world/symfs";
    put("right", app);
    expect_problem(load(app, NULL, NULL), PROBLEM_MISSING_CODE, toolchain_text("tried world/symfs%s", app));
    expect_found(load(app, &id, NULL), app);
    put("wrong", app);
    expect_problem(load(app, &id, NULL), PROBLEM_MISSING_CODE, "not found");
    const char *copy = put("right", toolchain_text("world/symfs%s", app));
    expect_found(load(app, NULL, NULL), copy);
}

static void looks_for_guest_files_under_their_root(void **state)
{
    (void)state;
    begin();
    put("right", app);
    expect_problem(load(app, NULL, "world/guest"), PROBLEM_MISSING_CODE, "world/guest");
    const char *copy = put("right", toolchain_text("world/guest%s", app));
    expect_found(load(app, NULL, "world/guest"), copy);
    places.symfs = "world/symfs";
    copy = put("right", toolchain_text("world/symfs/guest%s", app));
    expect_found(load(app, NULL, "/guest"), copy);
}

static void refuses_another_build_and_looks_on(void **state)
{
    (void)state;
    begin();
    put("anonymous", app);
    expect_problem(load(app, &id, NULL), PROBLEM_WRONG_CODE, "has none");
    put("wrong", app);
    struct image *image = load(app, &id, NULL);
    expect_problem(image, PROBLEM_WRONG_CODE, ID);
    expect_problem(image, PROBLEM_WRONG_CODE, "deadbeef");
    assert_false(has_debug_names(image));
    const char *cached = put("right", toolchain_path(".debug/" ID_PATH "/elf"));
    expect_found(load(app, &id, NULL), cached);
}

static void finds_by_id_in_every_place(void **state)
{
    (void)state;
    begin();
    const char *const paths[] = {
        "world/cache/" ID_PATH "/elf",         "world/cache/" ID_PATH,
        "world/cache/" ID_PATH "00000000",     toolchain_text("world/cache%s/" ID "/elf", app),
        "world/symfs/.debug/" ID_PATH "/vdso", toolchain_path(".debug/" ID_PATH),
        "world/symfs/usr/lib/debug/" ID_PATH,  "world/debug/" ID_PATH ".debug",
    };
    struct build_id padded = id;
    padded.size = BUILD_ID_MOST_BYTES;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        begin();
        places.symfs = "world/symfs";
        places.buildid_dir = "world/cache";
        put("right", paths[i]);
        expect_found(load(app, &padded, NULL), paths[i]);
    }
    expect_problem(load("[vdso]", &(struct build_id){1, {9}}, NULL), PROBLEM_MISSING_CODE,
                   "world/cache/.build-id");
    expect_problem(load("[vdso]", NULL, NULL), PROBLEM_MISSING_CODE, "no build-id");
}

static void distrusts_the_successor_of_a_deleted_file(void **state)
{
    (void)state;
    begin();
    const char *deleted = toolchain_text("%s (deleted)", app);
    put("right", app);
    expect_problem(load(deleted, NULL, NULL), PROBLEM_MISSING_CODE, "no build-id");
    expect_found(load(deleted, &id, NULL), app);
    places.symfs = "world/symfs";
    const char *copy = put("right", toolchain_text("world/symfs%s", app));
    expect_found(load(deleted, NULL, NULL), copy);
}

static void says_why_a_file_is_of_no_use(void **state)
{
    (void)state;
    begin();
    toolchain_run("mkfifo world/fifo && touch world/empty");
    expect_problem(load(toolchain_path("world/fifo"), NULL, NULL), PROBLEM_MISSING_CODE,
                   "(not a regular file)");
    expect_problem(load(toolchain_path("world"), NULL, NULL), PROBLEM_MISSING_CODE, "(not a regular file)");
    expect_problem(load(toolchain_path("world/empty"), NULL, NULL), PROBLEM_MISSING_CODE,
                   "(not an ELF file)");
    expect_problem(load(toolchain_path("app.c"), NULL, NULL), PROBLEM_MISSING_CODE, "(not an ELF file)");
}

static void prefers_a_whole_file_to_a_truncated_one(void **state)
{
    (void)state;
    begin();
    toolchain_run("head -c %llu right > cut", (unsigned long long)function_offset + 4);
    put("cut", app);
    expect_found(load(app, &id, NULL), app);
    const char *cached = put("right", toolchain_path(".debug/" ID_PATH));
    expect_found(load(app, &id, NULL), cached);
}

static void tries_the_given_and_other_paths(void **state)
{
    (void)state;
    begin();
    put("right", app);
    struct wanted_elf wanted = {.path = "[kernel]", .build_id = id};
    wanted.given_paths = (const char *[]){"wrong", NULL};
    wanted.other_paths = (const char *[]){"/nowhere/vmlinux", app, NULL};
    struct search_result result = elf_search(&places, &wanted);
    assert_string_equal(result.file->path, app);
    elf_file_close(result.file);
    wanted.given_paths = (const char *[]){"full", NULL};
    result = elf_search(&places, &wanted);
    assert_string_equal(result.file->path, "full");
    elf_file_close(result.file);
}

static void takes_names_from_a_debug_file_by_id(void **state)
{
    (void)state;
    begin();
    put("full.debug", "world/debug/" ID_PATH ".debug");
    struct image *image = load(app, &id, NULL);
    expect_problem(image, PROBLEM_MISSING_CODE, "only its debug file");
    assert_true(has_debug_names(image));
    put("right", app);
    image = load(app, NULL, NULL);
    expect_found(image, app);
    assert_true(has_debug_names(image) && source_is_available(image));
    put("wrong.debug", "world/debug/" ID_PATH ".debug");
    image = load(app, NULL, NULL);
    assert_false(has_debug_names(image) || source_is_available(image));
}

static void follows_a_debug_link(void **state)
{
    (void)state;
    begin();
    const char *const paths[] = {
        "world/bin/anonymous.debug", "world/bin/.debug/anonymous.debug",
        toolchain_text("world/debug%s", toolchain_path("world/bin/anonymous.debug"))};
    toolchain_run("objcopy -S --add-gnu-debuglink=anonymous.debug anonymous linked");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        begin();
        put("linked", app);
        put("anonymous.debug", paths[i]);
        assert_true(has_debug_names(load(app, NULL, NULL)));
        toolchain_run("echo >> '%s'", paths[i]);
        assert_false(has_debug_names(load(app, NULL, NULL)));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_by_path_and_learns_the_id),
        cmocka_unit_test(takes_the_host_file_under_symfs_only_on_proof),
        cmocka_unit_test(looks_for_guest_files_under_their_root),
        cmocka_unit_test(refuses_another_build_and_looks_on),
        cmocka_unit_test(finds_by_id_in_every_place),
        cmocka_unit_test(distrusts_the_successor_of_a_deleted_file),
        cmocka_unit_test(says_why_a_file_is_of_no_use),
        cmocka_unit_test(prefers_a_whole_file_to_a_truncated_one),
        cmocka_unit_test(tries_the_given_and_other_paths),
        cmocka_unit_test(takes_names_from_a_debug_file_by_id),
        cmocka_unit_test(follows_a_debug_link),
    };
    return cmocka_run_group_tests(tests, toolchain_enter, close_set);
}
