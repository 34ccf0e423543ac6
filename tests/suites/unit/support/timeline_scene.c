#include "support/timeline_scene.h"

#include "support/sandbox.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int scene_set_up(void **state)
{
    struct scene *scene = *state = mem_zalloc(1, sizeof *scene);
    scene->options.symfs = "symfs";
    scene_begin(scene, (struct perf_trace){.is_per_cpu = true, .is_timed = true, .config = PERF_PT_TSC});
    return sandbox_enter(state) || !(scene->folder = getcwd(NULL, 0)) || setenv("HOME", scene->folder, 1);
}

static void close_timeline(struct scene *scene)
{
    timeline_free(scene->timeline);
    if (scene->recording)
        recording_close(scene->recording);
    scene->timeline = NULL;
    scene->recording = NULL;
}

int scene_tear_down(void **state)
{
    struct scene *scene = *state;
    close_timeline(scene);
    perf_free(&scene->perf);
    free(scene->folder);
    free(scene);
    return sandbox_leave(state);
}

void scene_begin(struct scene *scene, struct perf_trace trace)
{
    close_timeline(scene);
    perf_free(&scene->perf);
    scene->perf = (struct perf_builder){0};
    perf_begin_pt(&scene->perf, trace);
}

void scene_enter_guest(struct scene *scene, i32 hypervisor_pid)
{
    struct perf_event_attr attr = scene->perf.events.items[0].attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.config = PERF_COUNT_SW_DUMMY;
    scene->perf.event = perf_add_event(&scene->perf, "dummy", attr);
    perf_add_id_index(&scene->perf, hypervisor_pid);
}

void scene_build(struct scene *scene)
{
    close_timeline(scene);
    scene->recording = perf_open(&scene->perf);
    scene->timeline = timeline_build(scene->recording, &scene->options);
}

void scene_build_directory(struct scene *scene)
{
    close_timeline(scene);
    mkdir("perf.data", 0700);
    perf_write(&scene->perf, "perf.data/data");
    struct error error;
    scene->recording = recording_open("perf.data", NULL, &error);
    assert_non_null(scene->recording);
    scene->timeline = timeline_build(scene->recording, &scene->options);
}

void scene_write(const char *path, const void *bytes, size_t size)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *folder = mem_printf("%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
        free(folder);
    }
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void scene_write_text(const char *path, const char *text)
{
    scene_write(path, text, strlen(text));
}

struct thread *scene_thread(struct scene *scene, i32 tid, u64 moment)
{
    return timeline_thread(scene->timeline, timeline_host(scene->timeline), -1, tid, -1, moment);
}

struct code_lease scene_code(struct scene *scene, i32 tid, u64 address, u64 moment)
{
    return timeline_code(scene->timeline, scene_thread(scene, tid, moment), address, moment);
}

const struct symbol *region_symbol(const struct region *region, u64 address)
{
    assert_non_null(region);
    assert_in_range(address, region->start, region->end - 1);
    return image_symbol_at(region->image, region_offset_of(region, address));
}

void assert_code(const struct region *region, u64 address, const char *bytes, const char *symbol_name)
{
    assert_string_equal(region_symbol(region, address)->name, symbol_name);
    if (!bytes) {
        assert_null(region->bytes);
        return;
    }
    assert_true(address - region->start + strlen(bytes) <= region->readable);
    assert_memory_equal(region->bytes + (address - region->start), bytes, strlen(bytes));
}

void assert_contains(const char *text, const char *phrase)
{
    if (!text || !strstr(text, phrase))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "(null)", phrase);
}

void assert_no_problem(struct scene *scene)
{
    const problem_list *problems = timeline_problems(scene->timeline);
    if (problems->count)
        fail_msg("%s", problems->items[0].message);
}

const struct problem *assert_one_problem(struct scene *scene, enum problem_kind kind, const char *phrase)
{
    const problem_list *problems = timeline_problems(scene->timeline);
    assert_int_equal(problems->count, 1);
    assert_int_equal(problems->items[0].kind, kind);
    assert_contains(problems->items[0].message, phrase);
    return &problems->items[0];
}
