/* Lines and inline chains, against addr2line. */
#include "image/set.h"
#include "image/source.h"

#include "support/toolchain.h"

#include <inttypes.h>
#include <pthread.h>

static const char first_unit[] = "extern volatile int sink;\n"
                                 "static inline void leaf(int n)\n"
                                 "{\n"
                                 "    sink = n * 3;\n"
                                 "    sink = n + 1;\n"
                                 "}\n"
                                 "static inline void middle(int n)\n"
                                 "{\n"
                                 "    for (int i = 0; i < n; i++)\n"
                                 "        leaf(i);\n"
                                 "}\n"
                                 "void outer(int n)\n"
                                 "{\n"
                                 "    middle(n);\n"
                                 "    leaf(sink);\n"
                                 "}\n";
static const char second_unit[] = "volatile int sink;\n"
                                  "void other(int n) { sink = n; }\n";

static struct image_set *set;

static int open_set(void **state)
{
    int status = toolchain_enter(state);
    set = image_set_open(&(struct search_places){.debug_dir = toolchain_path("debug")});
    toolchain_run("mkdir sub");
    toolchain_write("sub/first.c", first_unit);
    toolchain_write("second.c", second_unit);
    return status;
}

static int close_set(void **state)
{
    image_set_close(set);
    return toolchain_leave(state);
}

static void compile(const char *name, const char *options)
{
    toolchain_require_x86();
    toolchain_run("gcc -O2 -g -nostdlib -fPIC sub/first.c second.c -o %s %s", name, options);
}

struct question {
    struct image *image;
    VEC(u64) offsets;
    struct source_line *lines;
    struct arena arena;
};

/* Asks about each instruction of `twin`, whose addresses it leaves in the file "addresses". */
static struct question pose(const char *name, const char *twin)
{
    struct question question = {.image = image_set_elf(set, toolchain_path(name), NULL, NULL)};
    image_load(question.image);
    char *next = (char *)toolchain_run("objdump -dw -j .text %s | grep -v 'nop\\|xchg' | sed -n 's/^ "
                                       "*\\([0-9a-f]*\\):.*/\\1/p' | tee addresses",
                                       twin);
    u64 first = strtoull(next, NULL, 16), shift = toolchain_offset(twin, first) - first;
    while (*next)
        VEC_PUSH(&question.offsets, strtoull(next, &next, 16) + shift);
    question.lines = mem_alloc(question.offsets.count, sizeof *question.lines);
    return question;
}

static void *ask(void *context)
{
    struct question *question = context;
    source_find(question->image, question->offsets.items, question->offsets.count, question->lines,
                &question->arena);
    return NULL;
}

static void forget(struct question *question)
{
    VEC_FREE(&question->offsets);
    free(question->lines);
    arena_free(&question->arena);
}

static void expect_answer(struct question *question, const char *twin)
{
    const char *text = "";
    bool has_chain = false;
    for (size_t i = 0; i < question->offsets.count; i++) {
        for (const struct source_line *line = &question->lines[i]; line; line = line->inlined_at) {
            assert_true(line->function && line->file);
            text = toolchain_text("%s\n%s\n%s:%" PRIu32, text, line->function, line->file, line->line);
            has_chain |= line->inlined_at && line->inlined_at->inlined_at;
        }
    }
    assert_true(has_chain);
    assert_string_equal(text + 1, toolchain_run("addr2line -fie %s < addresses | sed 's/ (disc.*//'", twin));
    forget(question);
}

/* `twin` has the same code and DWARF, in a form that addr2line is sure to read. */
static void expect_lines(const char *name, const char *twin)
{
    struct question question = pose(name, twin);
    ask(&question);
    expect_answer(&question, twin);
}

static void agrees_on_each_kind_of_program(void **state)
{
    (void)state;
    static const char *const options[] = {"-shared",           "-shared -gdwarf-4",
                                          "-shared -gdwarf-2", "-m32 -fno-pic -static -e outer",
                                          "-static -e outer",  "-r"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const char *name = toolchain_text("kind%zu", i);
        compile(name, options[i]);
        expect_lines(name, name);
    }
}

static void finds_methods_of_local_classes(void **state)
{
    (void)state;
    toolchain_require_x86();
    toolchain_write("nested.cc", "volatile int sink;\n"
                                 "namespace space {\n"
                                 "struct box {\n"
                                 "    void put(int n) { sink = n; }\n"
                                 "    void fill(int n) { while (n--) put(n); }\n"
                                 "};\n"
                                 "inline auto local() {\n"
                                 "    struct inner { static void run(int n) { box().fill(n); } };\n"
                                 "    return &inner::run;\n"
                                 "}\n"
                                 "void (*pointer)(int) = local();\n"
                                 "}\n");
    toolchain_run("g++ -std=c++17 -O2 -g -nostdlib -fvisibility=hidden -fno-reorder-functions -shared -fPIC "
                  "nested.cc -o nested");
    struct question question = pose("nested", "nested");
    ask(&question);
    const struct source_line *line = question.lines;
    while (line->line != 4)
        assert_true(++line < question.lines + question.offsets.count);
    assert_string_equal(line->function, "_ZN5space3box3putEi");
    assert_int_equal(line->inlined_at->line, 5);
    assert_int_equal(line->inlined_at->inlined_at->line, 8);
    assert_non_null(strstr(line->inlined_at->inlined_at->function, "run"));
    assert_null(line->inlined_at->inlined_at->inlined_at);
    forget(&question);
}

static void reads_dwarf_in_each_wrapping(void **state)
{
    (void)state;
    compile("plain", "-shared");
    toolchain_run("objcopy --compress-debug-sections=zlib plain zlib &&"
                  "objcopy --compress-debug-sections=zlib-gnu plain zlib-gnu &&"
                  "{ objcopy --compress-debug-sections=zstd plain zstd 2> /dev/null || cp plain zstd; } &&"
                  "objcopy -R .debug_aranges plain unindexed &&"
                  "objcopy --only-keep-debug zlib apart.debug &&"
                  "objcopy -S --add-gnu-debuglink=apart.debug plain apart");
    static const char *const names[] = {"zlib", "zlib-gnu", "zstd", "unindexed", "apart", "apart.debug"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect_lines(names[i], "plain");
}

static void reads_what_dwz_shares(void **state)
{
    (void)state;
    if (!toolchain_run("command -v dwz || true")[0])
        skip();
    compile("unshared", "-shared");
    toolchain_run("cp unshared one && cp unshared two && dwz -m common.debug -r one two");
    expect_lines("one", "unshared");
}

static void answers_threads_at_once(void **state)
{
    (void)state;
    compile("shared", "-shared -gz");
    struct question questions[3];
    pthread_t threads[COUNT_OF(questions)];
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        questions[i] = pose("shared", "shared");
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask, &questions[i]), 0);
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        expect_answer(&questions[i], "shared");
}

static void loses_only_the_lines_without_sound_dwarf(void **state)
{
    (void)state;
    compile("sound", "-shared");
    toolchain_run("strip -g sound -o none && objcopy --update-section .debug_info=second.c sound garbled");
    static const char *const names[] = {"none", "garbled"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct question question = pose(names[i], "sound");
        source_prepare(question.image);
        ask(&question);
        assert_int_equal(source_is_available(question.image), i == 1);
        assert_true(!question.lines[0].file && !question.lines[0].function && !question.lines[0].line);
        assert_string_equal(image_symbol_at(question.image, question.offsets.items[0])->name, "outer");
        forget(&question);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_on_each_kind_of_program),
        cmocka_unit_test(finds_methods_of_local_classes),
        cmocka_unit_test(reads_dwarf_in_each_wrapping),
        cmocka_unit_test(reads_what_dwz_shares),
        cmocka_unit_test(answers_threads_at_once),
        cmocka_unit_test(loses_only_the_lines_without_sound_dwarf),
    };
    return cmocka_run_group_tests(tests, open_set, close_set);
}
