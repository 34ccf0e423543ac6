/* What processes have mapped, over fork and exec. */
#include "base/pool.h"
#include "image/set.h"
#include "support/timeline_elf.h"
#include "support/timeline_scene.h"

static const u8 ID_A[20] = {0xaa, [19] = 1}, ID_B[20] = {0xbb, [19] = 2};

static void write_program(const char *path, const u8 *build_id, const char *text, const char *function)
{
    toy_elf_write(path, &(struct toy_elf){.type = ET_DYN,
                                          .build_id = build_id,
                                          .sections = {{".text", TOY_OFFSET(0), text}},
                                          .symbols = {{function, 1, 0, strlen(text)}}});
}

static void map_at(struct scene *scene, u64 time_ns, i32 pid, u64 start, const char *path)
{
    perf_at(&scene->perf, time_ns, 0, pid, pid);
    perf_add_mmap(&scene->perf, start, 0x1000, TOY_OFFSET(0), path, NULL);
}

static void assert_lease(struct code_lease lease, const char *name, u64 from, u64 until)
{
    assert_string_equal(lease.region ? lease.region->image->short_name : "", name);
    assert_int_equal(lease.from, from);
    assert_int_equal(lease.until, until);
}

static void fork_copies_and_exec_ends_mappings(void **state)
{
    struct scene *scene = *state;
    write_program("symfs/bin/a", NULL, "code of a", "main_a");
    map_at(scene, 100, 10, 0x10000, "/bin/a");
    perf_at(&scene->perf, 200, 0, 10, 10);
    perf_add_fork(&scene->perf, 20, 20);
    perf_add_fork(&scene->perf, 10, 11);
    map_at(scene, 250, 10, 0x20000, "/lib/late");
    perf_at(&scene->perf, 300, 0, 20, 20);
    perf_add_comm(&scene->perf, "b", true);
    map_at(scene, 400, 20, 0x20000, "/bin/b");
    map_at(scene, 500, 30, 0x10000, "/bin/a");
    scene_build(scene);

    const struct region *region = scene_code(scene, 10, 0x10000, 100).region;
    assert_code(region, 0x10005, "of a", "main_a");
    assert_ptr_equal(scene_code(scene, 30, 0x10fff, 500).region, region);
    assert_lease(scene_code(scene, 10, 0x10000, 50), "", 0, 100);
    assert_lease(scene_code(scene, 11, 0x10000, 900), "a", 100, MOMENT_NEVER);
    assert_lease(scene_code(scene, 11, 0x20000, 900), "late", 250, MOMENT_NEVER);
    assert_lease(scene_code(scene, 20, 0x10000, 190), "a", 0, 300);
    assert_lease(scene_code(scene, 20, 0x10000, 300), "", 300, MOMENT_NEVER);
    assert_lease(scene_code(scene, 20, 0x20000, 260), "", 0, 400);
    assert_lease(scene_code(scene, 20, 0x20000, 400), "b", 400, MOMENT_NEVER);

    const struct region *missing = scene_code(scene, 20, 0x20000, 400).region;
    assert_code(missing, 0x20000, NULL, "[b]");
    assert_contains(missing->image->problem_text, "/bin/b");
}

static void data_ends_code_and_a_restatement_does_not(void **state)
{
    struct scene *scene = *state;
    struct perf_builder *perf = &scene->perf;
    write_program("symfs/lib/a", NULL, "code", "f");
    perf_at(perf, 100, 0, 10, 10);
    perf_add_mmap(perf, 0x10000, 0x9000, 0, "/lib/a", NULL);
    map_at(scene, 200, 10, 0x10000 + TOY_OFFSET(0), "/lib/a");
    perf_at(perf, 300, 0, 10, 10);
    perf_add_record(perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA,
                    PERF_WORDS(PERF_PAIR(10, 10), 0x13000, 0x1000, 0, '/' | 'd' << 8));
    scene_build(scene);

    assert_lease(scene_code(scene, 10, 0x11000, 250), "a", 100, 300);
    assert_lease(scene_code(scene, 10, 0x13000, 300), "", 300, MOMENT_NEVER);
    assert_code(scene_code(scene, 10, 0x11000, 300).region, 0x11000, "code", "f");
    assert_code(scene_code(scene, 10, 0x14000, 300).region, 0x14000, NULL, "[a]");
    size_t count;
    assert_string_equal(timeline_images(scene->timeline, &count)[0]->long_name, "/lib/a");
    assert_int_equal(count, 1);
}

static void build_ids_come_from_the_record_or_the_header(void **state)
{
    struct scene *scene = *state;
    write_program("symfs/bin/a", ID_A, "rebuilt", "f");
    perf_add_build_id(&scene->perf, "/bin/a", ID_B, PERF_RECORD_MISC_USER, -1);
    map_at(scene, 100, 10, 0x10000, "/bin/a");
    perf_add_mmap(&scene->perf, 0x20000, 0x1000, TOY_OFFSET(0), "/bin/a", ID_A);
    perf_add_mmap(&scene->perf, 0x30000, 0x1000, TOY_OFFSET(0), "bin/a", NULL);
    scene_build(scene);

    size_t count;
    assert_false(image_is_loaded(timeline_images(scene->timeline, &count)[0]));
    assert_int_equal(scene_code(scene, 10, 0x10000, 100).region->image->problem, PROBLEM_WRONG_CODE);
    assert_code(scene_code(scene, 10, 0x20000, 100).region, 0x20000, "rebuilt", "f");
    assert_code(scene_code(scene, 10, 0x30000, 100).region, 0x30000, "rebuilt", "f");
}

static void each_width_has_its_own_vdso(void **state)
{
    struct scene *scene = *state;
    enum { FEATURE_ARCH = 6 };
    const u64 high = 0x7fff00000000, low = 0xf7000000, text = TOY_OFFSET(0);
    write_program(".debug/.build-id/aa/00000000000000000000000000000000000001/vdso", ID_A, "wide", "time64");
    write_program(".debug/.build-id/bb/00000000000000000000000000000000000002/vdso", ID_B, "narrow",
                  "time32");
    perf_put_sized_text(&scene->perf.features[FEATURE_ARCH], "x86_64");
    perf_add_build_id(&scene->perf, "[vdso]", ID_A, PERF_RECORD_MISC_USER, -1);
    perf_at(&scene->perf, 100, 0, 10, 10);
    perf_add_mmap(&scene->perf, high, 0x2000, high, "[vdso]", NULL);
    perf_add_mmap(&scene->perf, low, 0x2000, 0, "[vdso]", NULL);
    scene_build(scene);
    assert_code(scene_code(scene, 10, high, 100).region, high + text, "wide", "time64");
    assert_null(scene_code(scene, 10, low, 100).region->bytes);

    perf_add_build_id(&scene->perf, "[vdso32]", ID_B, PERF_RECORD_MISC_USER, -1);
    scene_build(scene);
    assert_code(scene_code(scene, 10, low, 100).region, low + text, "narrow", "time32");
}

static void guest_code_is_the_hypervisors(void **state)
{
    struct scene *scene = *state;
    map_at(scene, 100, 10, 0x10000, "/bin/kvmtest");
    for (int is_asked = 0; is_asked < 2; is_asked++) {
        scene->options.guest_code = is_asked;
        scene_build(scene);
        struct thread *vcpu = timeline_vcpu_thread(scene->timeline, scene_thread(scene, 10, 100));
        assert_ptr_equal(timeline_code(scene->timeline, vcpu, 0x10000, 100).region,
                         is_asked ? scene_code(scene, 10, 0x10000, 100).region : NULL);
    }
}

static const struct region *guest_region(struct scene *scene)
{
    scene_build(scene);
    struct machine *guest = timeline_guest(scene->timeline, 500);
    return timeline_code(scene->timeline, timeline_thread(scene->timeline, guest, 7, 7, 0, 100), 0x10000, 100)
        .region;
}

static void a_guests_files_are_not_the_hosts(void **state)
{
    struct scene *scene = *state;
    char *path = mem_printf("%s/program", scene->folder), *mounted = mem_printf("mount/500%s", path);
    write_program(path, NULL, "host's", "f");
    write_program(mounted, NULL, "guest's", "g");
    scene_enter_guest(scene, 500);
    map_at(scene, 100, 7, 0x10000, path);
    scene->options.symfs = NULL;
    assert_contains(guest_region(scene)->image->problem_text, "guestmount");
    scene->options.guest_mount = "mount";
    assert_code(guest_region(scene), 0x10000, "guest's", "g");
    assert_null(scene_code(scene, 7, 0x10000, 100).region);
    free(path);
    free(mounted);
}

enum { RACERS = 400 };

struct race {
    struct scene *scene;
    const struct region *user[RACERS], *kernel[RACERS];
};

static void look_up(void *context, size_t index)
{
    struct race *race = context;
    race->user[index] = scene_code(race->scene, 10 + index % 50, 0x10000, 100).region;
    race->kernel[index] = scene_code(race->scene, 1000 + index % 50, 0xffffffff81000000, 100).region;
}

static void threads_that_race_get_one_region(void **state)
{
    struct race race = {.scene = *state};
    write_program("symfs/bin/a", NULL, "code", "f");
    for (i32 pid = 10; pid < 60; pid++)
        map_at(race.scene, 100, pid, 0x10000, "/bin/a");
    scene_build(race.scene);
    struct pool *pool = pool_open(4);
    pool_for_each(pool, RACERS, look_up, &race);
    pool_close(pool);
    assert_code(race.user[0], 0x10000, "code", "f");
    for (size_t i = 0; i < RACERS; i++)
        assert_true(race.user[i] == race.user[0] && race.kernel[i] == race.kernel[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(fork_copies_and_exec_ends_mappings),
        SCENE_TEST(data_ends_code_and_a_restatement_does_not),
        SCENE_TEST(build_ids_come_from_the_record_or_the_header),
        SCENE_TEST(each_width_has_its_own_vdso),
        SCENE_TEST(guest_code_is_the_hypervisors),
        SCENE_TEST(a_guests_files_are_not_the_hosts),
        SCENE_TEST(threads_that_race_get_one_region),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
