/* Kernels of hosts and guests, their modules, generated code and patches. */
#include "base/cursor.h"
#include "image/set.h"
#include "support/timeline_elf.h"
#include "support/timeline_scene.h"

#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#define LINKED 0xffffffff81000000
#define TEXT 0xffffffff8a200000
#define MODULE 0xffffffffc0010000
#define GENERATED 0xffffffffc0020000
#define KERNEL_ID_HEX "cc00000000000000000000000000000000000003"
#define KERNEL_LINES                 \
    "ffffffff8a200000 T _text\n"     \
    "ffffffff8a200000 T _stext\n"    \
    "ffffffff8a200000 t __first\n"   \
    "ffffffff8a200008 D some_data\n" \
    "ffffffff8a200010 T __switch_to\n"
#define KALLSYMS                               \
    KERNEL_LINES "ffffffff8a200028 T _etext\n" \
                 "ffffffffc0010000 T toy_read\t[toy_fs]\n"

static const u8 KERNEL_ID[20] = {0xcc, [19] = 3}, OTHER_ID[20] = {0xdd};
static const char AS_LINKED[] = "vmlinux:89abcdefghijklmnopqrstuvwxyzABCD";
static const char AS_RUNNING[] = "kcore:6789abcdefghijklmnopqrstuvwxyzABCD";

static void write_vmlinux(const char *path, const u8 *build_id)
{
    toy_elf_write(
        path,
        &(struct toy_elf){.type = ET_EXEC,
                          .build_id = build_id,
                          .sections = {{".text", LINKED, AS_LINKED}},
                          .symbols = {{"_text", 1, 0, 0}, {"first", 1, 0, 16}, {"__switch_to", 1, 16, 24}}});
}

static void write_copy(const char *folder, const char *kallsyms, u64 text)
{
    struct arena arena = {0};
    scene_write_text(arena_printf(&arena, "%s/kallsyms", folder), kallsyms);
    scene_write_text(arena_printf(&arena, "%s/modules", folder),
                     "toy_fs 4096 1 - Live 0xffffffffc0010000 (O)\n");
    toy_elf_write(arena_printf(&arena, "%s/kcore", folder),
                  &(struct toy_elf){.type = ET_CORE,
                                    .sections = {{"kernel", text, AS_RUNNING},
                                                 {"module", MODULE, "module in kcore"},
                                                 {"generated", GENERATED, "program in kcore"}}});
    arena_free(&arena);
}

static struct scene *with_kernel(void **state)
{
    struct scene *scene = *state;
    perf_before_start(&scene->perf, -1, 0);
    perf_add_kernel_mmap(&scene->perf, TEXT, 40, TEXT, "[kernel.kallsyms]_text");
    perf_add_build_id(&scene->perf, "[kernel.kallsyms]", KERNEL_ID, PERF_RECORD_MISC_KERNEL, -1);
    return scene;
}

static const struct region *assert_kernel(struct scene *scene, u64 address, u64 moment, const char *bytes,
                                          const char *name)
{
    const struct region *region = scene_code(scene, 10, address, moment).region;
    assert_code(region, address, bytes, name);
    return region;
}

/* ---- The kernel's own code ---- */

static void without_an_image_the_problem_says_what_to_do(void **state)
{
    struct scene *scene = *state;
    scene_build(scene);
    const struct image *image = assert_kernel(scene, TEXT, 5, NULL, "[kernel.kallsyms]")->image;
    assert_int_equal(image->problem, PROBLEM_MISSING_CODE);
    assert_contains(image->problem_text, "[kernel.kallsyms] has no kernel code");
    assert_contains(image->problem_text, "vmlinux");
    assert_contains(image->remedy, "--kcore");
}

static void vmlinux_is_found_and_slid(void **state)
{
    enum { FEATURE_OS_RELEASE = 4 };
    static const char *const places[] = {"given", "symfs/vmlinux", "symfs/usr/lib/debug/boot/vmlinux-6.1-toy",
                                         ".debug/.build-id/cc/00000000000000000000000000000000000003/elf"};
    struct scene *scene = with_kernel(state);
    perf_put_sized_text(&scene->perf.features[FEATURE_OS_RELEASE], "6.1-toy");
    scene->options.vmlinux = "given";
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        write_vmlinux(places[i], KERNEL_ID);
        scene_build(scene);
        size_t count;
        assert_null(scene_code(scene, 10, 0x1000, 5).region);
        assert_false(image_is_loaded(timeline_images(scene->timeline, &count)[0]));
        const struct region *region = assert_kernel(scene, TEXT + 1, 5, "mlinux", "first");
        assert_int_equal(region_symbol(region, TEXT + 16)->role, SYMBOL_SWITCH_TO);
        assert_contains(assert_kernel(scene, MODULE, 5, NULL, "[kernel.kallsyms]")->image->problem_text,
                        "outside");
        assert_int_equal(remove(places[i]), 0);
    }
    write_vmlinux("given", OTHER_ID);
    scene_build(scene);
    assert_int_equal(assert_kernel(scene, TEXT, 5, NULL, "[kernel.kallsyms]")->image->problem,
                     PROBLEM_WRONG_CODE);
}

static void a_stripped_vmlinux_takes_names_from_kallsyms(void **state)
{
    struct scene *scene = *state;
    toy_elf_write("symfs/vmlinux",
                  &(struct toy_elf){.type = ET_EXEC, .sections = {{".text", LINKED, AS_LINKED}}});
    scene_write_text("kallsyms", KALLSYMS);
    scene->options.kallsyms = "kallsyms";
    scene_build(scene);
    assert_kernel(scene, TEXT, 5, "vmlinux", "__first");
    assert_kernel(scene, MODULE, 5, NULL, "toy_read");
}

static void a_kcore_copy_is_preferred(void **state)
{
    struct scene *scene = with_kernel(state);
    perf_add_kernel_mmap(&scene->perf, MODULE, 0x1000, 0, "/lib/modules/toy-fs.ko.xz");
    write_vmlinux("symfs/vmlinux", KERNEL_ID);
    write_copy("perf.data/kcore_dir", KALLSYMS, TEXT);
    scene_build_directory(scene);
    const struct region *region = assert_kernel(scene, TEXT + 15, 5, "fghi", "__first");
    assert_kernel(scene, TEXT, 5, "kcore", "__first");
    assert_int_equal(region_symbol(region, TEXT + 39)->role, SYMBOL_SWITCH_TO);
    assert_string_equal(assert_kernel(scene, MODULE, 5, "module in", "toy_read")->image->short_name,
                        "[toy_fs]");
    assert_no_problem(scene);

    scene_write_text("alone/kallsyms", KERNEL_LINES "ffffffff8a200020 T given\nffffffff8a200028 T _etext\n");
    scene->options.kallsyms = "alone/kallsyms";
    scene_build_directory(scene);
    assert_kernel(scene, TEXT + 32, 5, "wxyz", "given");
}

static void a_cached_copy_must_be_of_the_same_boot(void **state)
{
    static const char other_boot[] = "ffffffff81000000 T _text\nffffffff81000000 T moved\n"
                                     "ffffffffc0010000 t elsewhere [other]\n";
    struct scene *scene = with_kernel(state);
    write_copy(".debug/[kernel.kcore]/" KERNEL_ID_HEX "/2021", other_boot, LINKED);
    scene_write_text(".debug/[kernel.kallsyms]/" KERNEL_ID_HEX "/kallsyms", other_boot);
    scene_build(scene);
    assert_kernel(scene, TEXT, 5, NULL, "moved");
    assert_kernel(scene, MODULE, 5, NULL, "[kernel.kallsyms]");

    write_copy(".debug/[kernel.kcore]/" KERNEL_ID_HEX "/2020", KALLSYMS, TEXT);
    scene_build(scene);
    assert_kernel(scene, TEXT, 5, "kcore", "__first");
    assert_no_problem(scene);

    scene->options.kallsyms = ".debug/[kernel.kcore]/" KERNEL_ID_HEX "/2021/kallsyms";
    scene->options.vmlinux = "absent";
    scene_build(scene);
    assert_kernel(scene, TEXT, 5, NULL, "moved");
    assert_one_problem(scene, PROBLEM_WRONG_CODE, "2021/kcore is of another boot");
}

static void kallsyms_reads_the_same_however_it_was_saved(void **state)
{
    struct scene *scene = with_kernel(state);
    write_copy("copy",
               "\xef\xbb\xbf"
               "FFFFFFFF8A200000\tT\t_text\r\n\r\n0xffffffff8a200000  t  __first \r\n"
               "ffffffffc0010000 T toy_read [toy_fs]",
               TEXT);
    scene_write_text("copy/modules", "\r\ntoy_fs\t4096\t1\t-\tLive\tFFFFFFFFC0010000\r\n");
    scene->options.kallsyms = "copy/kallsyms";
    scene_build(scene);
    assert_kernel(scene, TEXT, 5, "kcore", "__first");
    assert_string_equal(assert_kernel(scene, MODULE, 5, "module", "toy_read")->image->short_name, "[toy_fs]");
    assert_no_problem(scene);
}

static void a_damaged_kallsyms_costs_only_names(void **state)
{
    static const char *const cases[][3] = {
        {KERNEL_LINES, "__first", "kallsyms: it is cut before _etext"},
        {KALLSYMS "ffffffffc0010008 t toy_wr", "__first", "kallsyms: it is cut in its last line"},
        {KALLSYMS "ffffffffc0010008 t toy_write [to", "__first", "kallsyms: line 8 is cut or garbled"},
        {"0000000000000000 T _text\n", "[kernel.kallsyms]", "copy it as root"},
        {"", "[kernel.kallsyms]", "kallsyms: it names no functions"},
    };
    struct scene *scene = with_kernel(state);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_copy("perf.data/kcore_dir", cases[i][0], TEXT);
        scene_build_directory(scene);
        assert_kernel(scene, TEXT, 5, "kcore", cases[i][1]);
        assert_one_problem(scene, PROBLEM_BAD_FILE, cases[i][2]);
    }
    assert_int_equal(remove("perf.data/kcore_dir/kallsyms"), 0);
    scene_build_directory(scene);
    assert_kernel(scene, TEXT, 5, "kcore", "[kernel.kallsyms]");
    assert_one_problem(scene, PROBLEM_BAD_FILE, "kcore_dir/kallsyms");
}

static void a_damaged_kcore_gives_what_it_has(void **state)
{
    static const char kcore[] = "perf.data/kcore_dir/kcore";
    struct scene *scene = with_kernel(state);
    write_copy("perf.data/kcore_dir", KALLSYMS, TEXT);
    assert_int_equal(truncate(kcore, TOY_OFFSET(0) + 16), 0);
    scene_build_directory(scene);
    assert_int_equal(assert_kernel(scene, TEXT, 5, "kcore", "__first")->readable, 16);
    assert_kernel(scene, TEXT + 16, 5, NULL, "__switch_to");
    assert_kernel(scene, MODULE, 5, NULL, "toy_read");
    assert_one_problem(scene, PROBLEM_BAD_FILE, "kcore: cut at offset 0x1010");

    write_vmlinux("symfs/vmlinux", KERNEL_ID);
    for (int damage = 0; damage < 3; damage++) {
        write_copy("perf.data/kcore_dir", KALLSYMS, LINKED);
        assert_int_equal(damage == 0 ? 0 : damage == 1 ? truncate(kcore, 3) : remove(kcore), 0);
        scene_build_directory(scene);
        assert_kernel(scene, TEXT, 5, "vmlinux", "first");
        assert_one_problem(scene, PROBLEM_BAD_FILE, kcore);
    }
}

static void a_32_bit_kernel_lies_in_the_lower_half(void **state)
{
    struct scene *scene = *state;
    perf_add_kernel_mmap(&scene->perf, 0, 0xffffffff, 0xc1000000, "[kernel.kallsyms]_stext");
    scene_write_text("kallsyms", "c1000000 T _stext\nc1000010 T schedule\nc1000020 T _etext\n");
    scene->options.kallsyms = "kallsyms";
    scene_build(scene);
    assert_kernel(scene, 0xc1000010, 5, NULL, "schedule");
    assert_null(scene_code(scene, 10, 0x8048000, 5).region);
}

/* ---- Modules ---- */

static struct toy_elf toy_module(const char *import)
{
    return (struct toy_elf){
        .type = ET_REL,
        .sections = {{".text", 0, "\xe8....\xe9....\x8b\x05...."},
                     {".init.text", 0, "init"},
                     {".text.cold", 0, "cold"}},
        .symbols = {{"toy_read", 1, 0, 16}, {import, 0, 0, 0}, {"toy_fail", 3, 0, 4}, {"jiffies", 0, 0, 0}},
        .relocations = {{1, 2}, {6, 3}, {12, 4}},
    };
}

static u64 branch_target(const struct region *region, u64 address)
{
    return address + 5 + (u64)(i32)load_u32(region->bytes + (address - region->start) + 1);
}

static struct scene *with_module(void **state)
{
    struct scene *scene = with_kernel(state);
    perf_add_kernel_mmap(&scene->perf, MODULE, 0x1000, 0, "/toy-fs.ko");
    write_vmlinux("symfs/vmlinux", KERNEL_ID);
    return scene;
}

static void a_packed_module_is_linked(void **state)
{
    struct scene *scene = with_module(state);
    struct toy_elf module = toy_module("__switch_to");
    perf_bytes bytes = toy_elf_bytes(&module);
    gzFile file = gzopen("symfs/toy-fs.ko.gz", "wb");
    assert_true(gzwrite(file, bytes.items, (unsigned)bytes.count) > 0 && gzclose(file) == Z_OK);
    VEC_FREE(&bytes);
    scene_build(scene);

    const struct region *region = assert_kernel(scene, MODULE + 16, 5, "cold", "toy_fail");
    assert_int_equal(branch_target(region, MODULE), TEXT + 16);
    assert_int_equal(branch_target(region, MODULE + 5), MODULE + 16);
}

static void a_module_with_an_unknown_target_gives_names_only(void **state)
{
    struct scene *scene = with_module(state);
    struct toy_elf module = toy_module("other_export");
    toy_elf_write("symfs/toy-fs.ko", &module);
    scene_build(scene);
    assert_contains(assert_kernel(scene, MODULE, 5, NULL, "toy_read")->image->problem_text, "other_export");

    scene_write_text("kallsyms", KALLSYMS "ffffffffc0030000 T other_export [other]\n");
    scene->options.kallsyms = "kallsyms";
    scene_build(scene);
    assert_int_equal(branch_target(assert_kernel(scene, MODULE, 5, "\xe8", "toy_read"), MODULE),
                     0xffffffffc0030000);

    module.relocations[0].offset = 14;
    toy_elf_write("symfs/toy-fs.ko", &module);
    scene_build(scene);
    assert_contains(assert_kernel(scene, MODULE, 5, NULL, "toy_read")->image->problem_text, "can be linked");
}

static void another_module_in_the_copy_is_not_taken(void **state)
{
    struct scene *scene = with_kernel(state);
    perf_add_kernel_mmap(&scene->perf, MODULE, 0x1000, 0, "[toy]");
    write_copy("perf.data/kcore_dir", KALLSYMS, TEXT);
    scene_build_directory(scene);
    assert_kernel(scene, MODULE, 5, NULL, "[toy]");
}

/* ---- Code that changes ---- */

static void poke_at(struct scene *scene, u64 time_ns, u64 address, const char *old, const char *new)
{
    perf_at(&scene->perf, time_ns, 0, 10, 10);
    perf_add_text_poke(&scene->perf, address, old, (u16)strlen(old), new, (u16)strlen(new));
}

static void pokes_change_only_their_sites(void **state)
{
    struct scene *scene = with_kernel(state);
    write_vmlinux("symfs/vmlinux", KERNEL_ID);
    poke_at(scene, 100, TEXT + 8, "-----", "+++++");
    poke_at(scene, 150, TEXT + 16, "g", "!");
    poke_at(scene, 160, TEXT + 16, "!", "g");
    poke_at(scene, 200, TEXT + 8, "+++++", "-----");
    scene_build(scene);

    struct code_lease before = scene_code(scene, 10, TEXT, 120), site = scene_code(scene, 10, TEXT + 8, 120);
    assert_true(before.from == 0 && before.until == MOMENT_NEVER && before.region->end == TEXT + 8);
    assert_true(site.from == 100 && site.until == 200 && site.region->end == TEXT + 13);
    assert_code(site.region, TEXT + 8, "+++++defghijklmnopqr", "first");
    assert_true(site.region->image == before.region->image && site.region->offset == TOY_OFFSET(0) + 8);
    assert_ptr_equal(assert_kernel(scene, TEXT + 8, 99, "-----def", "first"),
                     scene_code(scene, 10, TEXT + 8, 200).region);
    assert_kernel(scene, TEXT + 16, 150, "!hij", "__switch_to");
}

static void symbol_at(struct scene *scene, u64 time_ns, const char *name, u16 flags)
{
    perf_at(&scene->perf, time_ns, 0, 10, 10);
    perf_add_ksymbol(&scene->perf, GENERATED, 16, PERF_RECORD_KSYMBOL_TYPE_OOL, flags, name);
}

static void generated_code_comes_and_goes(void **state)
{
    struct scene *scene = with_kernel(state);
    write_copy("perf.data/kcore_dir", KALLSYMS "ffffffffc0020000 t listed [bpf]\n", TEXT);
    perf_add_ksymbol(&scene->perf, GENERATED, 16, PERF_RECORD_KSYMBOL_TYPE_BPF, 0, "bpf_prog_early");
    symbol_at(scene, 100, "bpf_prog_early", PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    symbol_at(scene, 200, "trampoline", 0);
    poke_at(scene, 210, GENERATED, "", "filled");
    poke_at(scene, 220, GENERATED + 2, "ll", "LL");
    poke_at(scene, 230, GENERATED, "fiLLed", "");
    symbol_at(scene, 300, "listed", 0);
    scene_build_directory(scene);

    assert_kernel(scene, GENERATED, 99, "program in kcore", "bpf_prog_early");
    assert_kernel(scene, GENERATED, 100, NULL, "[kernel.kallsyms]");
    assert_contains(assert_kernel(scene, GENERATED, 200, NULL, "trampoline")->image->problem_text,
                    "trampoline");
    assert_kernel(scene, GENERATED, 210, "filled", "trampoline");
    assert_int_equal(assert_kernel(scene, GENERATED, 220, "fiLLed", "trampoline")->readable, 6);
    assert_kernel(scene, GENERATED + 2, 230, NULL, "trampoline");
    assert_kernel(scene, GENERATED, 300, "program in kcore", "listed");
}

/* ---- Guests ---- */

static const struct region *guest_region(struct scene *scene, i32 pid, u64 address)
{
    struct timeline *timeline = scene->timeline;
    struct thread *vcpu =
        timeline_vcpu_thread(timeline, timeline_thread(timeline, timeline_host(timeline), pid, pid, 0, 5));
    assert_int_equal(vcpu->machine->pid, pid);
    return timeline_code(timeline, vcpu, address, 5).region;
}

static void guests_share_the_default_kernel_unless_they_have_one(void **state)
{
    struct scene *scene = with_kernel(state);
    write_vmlinux("symfs/vmlinux", KERNEL_ID);
    write_copy("perf.data/kcore_dir__600", KALLSYMS, TEXT);
    write_copy("mount/700/proc", KALLSYMS, TEXT);
    scene->options.guest_mount = "mount";
    scene_build_directory(scene);
    assert_code(guest_region(scene, 500, LINKED), LINKED, NULL, "[guest.kernel.kallsyms]");
    assert_contains(guest_region(scene, 500, LINKED)->image->remedy, "--guestkallsyms");

    write_vmlinux("guest-vmlinux", OTHER_ID);
    scene->options.guest_vmlinux = "guest-vmlinux";
    scene_build_directory(scene);
    assert_code(guest_region(scene, 500, LINKED), LINKED, "vmlinux", "first");
    assert_ptr_equal(guest_region(scene, 501, LINKED), guest_region(scene, 500, LINKED));
    assert_code(guest_region(scene, 600, TEXT), TEXT, "kcore", "__first");
    assert_contains(guest_region(scene, 700, TEXT)->image->found_at, "mount/700/proc/kcore");

    write_copy("guest", KALLSYMS, TEXT);
    scene->options.guest_kallsyms = "guest/kallsyms";
    scene_build_directory(scene);
    assert_string_equal(guest_region(scene, 500, TEXT)->image->found_at, "guest/kcore");
    assert_kernel(scene, TEXT, 5, "vmlinux", "first");
}

static void a_guests_record_slides_its_vmlinux(void **state)
{
    struct scene *scene = *state;
    perf_bytes body = {0};
    perf_put(&body, PERF_WORDS(0, TEXT, 40, TEXT));
    perf_put_text(&body, "[guest.kernel.kallsyms]_text");
    perf_add_record(&scene->perf, PERF_RECORD_MMAP, PERF_RECORD_MISC_GUEST_KERNEL, body.items, body.count);
    VEC_FREE(&body);
    write_vmlinux("guest-vmlinux", NULL);
    scene->options.guest_vmlinux = "guest-vmlinux";
    scene_build(scene);
    assert_code(guest_region(scene, 500, TEXT), TEXT, "vmlinux", "first");
    assert_kernel(scene, TEXT, 5, NULL, "[kernel.kallsyms]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE_TEST(without_an_image_the_problem_says_what_to_do),
        SCENE_TEST(vmlinux_is_found_and_slid),
        SCENE_TEST(a_stripped_vmlinux_takes_names_from_kallsyms),
        SCENE_TEST(a_kcore_copy_is_preferred),
        SCENE_TEST(a_cached_copy_must_be_of_the_same_boot),
        SCENE_TEST(kallsyms_reads_the_same_however_it_was_saved),
        SCENE_TEST(a_damaged_kallsyms_costs_only_names),
        SCENE_TEST(a_damaged_kcore_gives_what_it_has),
        SCENE_TEST(a_32_bit_kernel_lies_in_the_lower_half),
        SCENE_TEST(a_packed_module_is_linked),
        SCENE_TEST(a_module_with_an_unknown_target_gives_names_only),
        SCENE_TEST(another_module_in_the_copy_is_not_taken),
        SCENE_TEST(pokes_change_only_their_sites),
        SCENE_TEST(generated_code_comes_and_goes),
        SCENE_TEST(guests_share_the_default_kernel_unless_they_have_one),
        SCENE_TEST(a_guests_record_slides_its_vmlinux),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
