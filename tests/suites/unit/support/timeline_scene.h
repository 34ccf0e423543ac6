/*
 * The fixture of the timeline's tests: a timed per-CPU recording to add to, a scratch folder that is the
 * working directory and HOME, and the timeline of both. "symfs" in that folder is the symfs.
 */
#pragma once

#include "support/perf_builder.h"
#include "timeline/timeline.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

#define SCENE_TEST(name) cmocka_unit_test_setup_teardown(name, scene_set_up, scene_tear_down)

struct scene {
    struct perf_builder perf;
    struct timeline_options options;
    struct recording *recording;
    struct timeline *timeline;
    char *folder;
};

int scene_set_up(void **state);
int scene_tear_down(void **state);

/* Begins the recording anew. */
void scene_begin(struct scene *scene, struct perf_trace trace);
/* From here on the records are those of a guest, whose vCPU is the origin's CPU. */
void scene_enter_guest(struct scene *scene, i32 hypervisor_pid);

/* Both replace any earlier timeline. The second writes the recording into the directory "perf.data". */
void scene_build(struct scene *scene);
void scene_build_directory(struct scene *scene);

/* These make the folders on the way. */
void scene_write(const char *path, const void *bytes, size_t size);
void scene_write_text(const char *path, const char *text);

/* On the host. */
struct thread *scene_thread(struct scene *scene, i32 tid, u64 moment);
struct code_lease scene_code(struct scene *scene, i32 tid, u64 address, u64 moment);

/* The address must be mapped. */
const struct symbol *region_symbol(const struct region *region, u64 address);
void assert_code(const struct region *region, u64 address, const char *bytes, const char *symbol_name);
void assert_contains(const char *text, const char *phrase);
void assert_no_problem(struct scene *scene);
const struct problem *assert_one_problem(struct scene *scene, enum problem_kind kind, const char *phrase);
