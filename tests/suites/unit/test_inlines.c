/* Inlined copies against addr2line, split DWARF against the same code without, and the ways to name a
 * function. */
#include "image/inlines.h"
#include "image/name_parts.h"
#include "image/naming.h"
#include "image/set.h"
#include "image/source.h"

#include "support/toolchain.h"

#include <inttypes.h>
#include <string.h>

/* Both units are this, with another OUTER. */
static const char unit[] = "extern volatile int sink;\n"
                           "namespace space {\n"
                           "struct box { void put(int n) { if (sink) sink = n * 3; } };\n"
                           "namespace { inline void fill(int n) { while (n--) box().put(n * sink); } }\n"
                           "}\n"
                           "extern \"C\" void OUTER(int n)\n"
                           "{\n"
                           "    auto twice = [](int k) { space::fill(k); sink = k; };\n"
                           "    twice(n);\n"
                           "    if (sink > 5) space::box().put(n);\n"
                           "}\n";

static struct image_set *set;

static int open_set(void **state)
{
    int status = toolchain_enter(state);
    set = image_set_open(&(struct search_places){0});
    toolchain_write("unit.cc", unit);
    return status;
}

static int close_set(void **state)
{
    image_set_close(set);
    return toolchain_leave(state);
}

static void require(const char *tool)
{
    if (!toolchain_run("command -v %s || true", tool)[0])
        skip();
}

/* Returns the name of a library in a new folder. */
static const char *compile(const char *compiler, const char *options)
{
    static int count;
    toolchain_require_x86();
    require(compiler);
    count++;
    toolchain_run(
        "mkdir %d && cd %d && for name in first second; do "
        "%s -O2 -g -fPIC -fvisibility=hidden -DOUTER=$name %s -c ../unit.cc -o $name.o || exit; done && "
        "echo 'int sink;' | gcc -shared -nostdlib first.o second.o -xc - -o library",
        count, count, compiler, options);
    return toolchain_text("%d/library", count);
}

typedef VEC(u64) offset_list;

/* Of each instruction. Their addresses are left in the file "addresses". */
static offset_list offsets_in(const char *name)
{
    char *next = (char *)toolchain_run("objdump -dw -j .text %s | grep -v 'nop\\|xchg' | sed -n 's/^ "
                                       "*\\([0-9a-f]*\\):.*/\\1/p' | tee addresses",
                                       name);
    u64 first = strtoull(next, NULL, 16), shift = toolchain_offset(name, first) - first;
    offset_list offsets = {0};
    while (*next)
        VEC_PUSH(&offsets, strtoull(next, &next, 16) + shift);
    return offsets;
}

static struct image *image_of(const char *name)
{
    struct image *image = image_set_elf(set, toolchain_path(name), NULL, NULL);
    image_load(image);
    return image;
}

/* All that is known of each instruction. */
static const char *describe(const char *name)
{
    struct image *image = image_of(name);
    offset_list offsets = offsets_in(name);
    const char *text = "";
    VEC_EACH (offset, &offsets) {
        struct arena arena = {0};
        struct source_line found;
        source_find(image, offset, 1, &found, &arena);
        for (const struct source_line *line = &found; line; line = line->inlined_at)
            text = toolchain_text("%s%s %s:%" PRIu32 ", ", text, line->function ? line->function : "",
                                  line->file ? strrchr(line->file, '/') : "", line->line);
        for (const struct inline_scope *scope = inlines_at(image, *offset); scope; scope = scope->parent)
            text = toolchain_text("%s[%s]", text, scope->symbol->name);
        text = toolchain_text("%s\n", text);
        arena_free(&arena);
    }
    VEC_FREE(&offsets);
    return text;
}

static void nests_as_addr2line_does(void **state)
{
    (void)state;
    const char *name = compile("g++", "");
    struct image *image = image_of(name);
    offset_list offsets = offsets_in(name);
    char *depths = (char *)toolchain_run("addr2line -aie %s < addresses | awk '/^0x/ { if (n) print n - 1; n "
                                         "= 0; next } { n++ } END { print n - 1 }'",
                                         name);
    const struct symbol *put = NULL;
    VEC_EACH (offset, &offsets) {
        const struct inline_scope *scope = inlines_at(image, *offset);
        assert_ptr_equal(scope, inlines_at(image, *offset));
        for (long depth = strtol(depths, &depths, 10); depth--; scope = scope->parent) {
            assert_non_null(scope);
            assert_int_equal(scope->depth, depth);
            if (strcmp(scope->symbol->name, "_ZN5space3box3putEi") == 0) {
                put = put ? put : scope->symbol;
                assert_ptr_equal(scope->symbol, put); /* in both units */
            }
        }
        assert_null(scope);
    }
    assert_true(put && put->function == put && put->image == image && put->role == SYMBOL_PLAIN);
    assert_true(symbol_is_named(put, "_ZN5space3box3putEi") && symbol_is_named(put, "box::put"));
    assert_false(symbol_is_named(put, "box"));
    VEC_FREE(&offsets);
}

static void qualifies_a_name_without_linkage(void **state)
{
    (void)state;
    const char *text = describe(compile("g++", ""));
    assert_non_null(strstr(text, "[_ZN5space3box3putEi][space::(anonymous namespace)::fill]"
                                 "[second::{unnamed type at line 8}::operator()]\n"));
}

/* `packager` may be NULL. */
static void expect_same_when_split(const char *compiler, const char *options, const char *packager)
{
    const char *wanted = describe(compile(compiler, options));
    assert_non_null(strstr(wanted, "]["));
    const char *name = compile(compiler, toolchain_text("%s -gsplit-dwarf", options));
    if (packager) {
        require(packager);
        toolchain_run(
            "cp -r $(dirname %s) packaged && cd packaged && %s -o library.dwp first.dwo second.dwo && "
            "rm *.dwo && cd .. && mv packaged %s-packaged",
            name, packager, name);
    }
    assert_string_equal(describe(name), wanted);
    toolchain_run("rm $(dirname %s)/*.dwo", name);
    if (packager)
        assert_string_equal(describe(toolchain_text("%s-packaged/library", name)), wanted);
}

static void reads_what_gcc_splits(void **state)
{
    (void)state;
    expect_same_when_split("g++", "-gdwarf-5", NULL);
    expect_same_when_split("g++", "-gdwarf-5 -ffunction-sections -fdebug-types-section -gz", NULL);
    expect_same_when_split("g++", "-gdwarf-4", "dwp");
}

static void reads_what_clang_splits(void **state)
{
    (void)state;
    expect_same_when_split("clang++", "-gdwarf-4 -ffunction-sections", "dwp");
    expect_same_when_split("clang++", "-gdwarf-5", "llvm-dwp");
}

static void knows_a_function_by_its_short_names(void **state)
{
    (void)state;
    static const char sort[] = "void std::sort<int*, std::less<int> >(int*, int*)",
                      at[] = "std::vector<int, A<int> >::operator[](unsigned long) const",
                      lambda[] =
                          "auto Book<int>::add(int) const::{lambda(int)#1}::operator()<int>(int) const",
                      rust[] = "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop";
    static const struct {
        const char *typed, *name;
        bool is_meant;
    } examples[] = {
        {sort, sort, true},
        {"sort", sort, true},
        {"std::sort", sort, true},
        {"std::sort(int *, int *)", sort, true},
        {"sort<int*,std::less<int>>", sort, true},
        {"sort<long>", sort, false},
        {"ort", sort, false},
        {"std", sort, false},
        {"less", sort, false},
        {"void", sort, false},
        {"vector::operator[]", at, true},
        {"operator[](unsigned long) const", at, true},
        {"operator", at, false},
        {"operator()", lambda, true},
        {"Book::add::{lambda(int)#1}::operator()", lambda, true},
        {"add", lambda, false},
        {"drop", rust, true},
        {rust, rust, true},
        {"mem::swap", "core::mem::swap::<u8>", true},
        {"operator<", "bool operator< <int>(A<int>, A<int>)", true},
        {"operator<", "A::operator<<(int)", false},
        {"operator new", "operator new(unsigned long, void*)", true},
        {"operator new", "operator new[](unsigned long, void*)", false},
        {"operator bool", "std::unique_ptr<int>::operator bool() const", true},
        {"name", "A::name[abi:cxx11]() const", true},
        {"f", "int (anonymous namespace)::f<int>()", true},
        {"main.(*T).Get", "main.(*T).Get", true},
        {"Get", "main.(*T).Get", true},
        {"(*T).Get", "main.(*T).Get", true},
        {"grow", "grow.isra.0", true},
        {"0", "grow.isra.0", false},
        {"grow", "grow.cold", false},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        if ((name_match(examples[i].typed, examples[i].name) != NAME_DIFFERS) != examples[i].is_meant)
            fail_msg("'%s' for '%s'", examples[i].typed, examples[i].name);
}

static void shortens_a_name_to_one_that_finds_it(void **state)
{
    (void)state;
    static const char add[] = "long Book<std::vector<int, A<int> > >::add<B<long> >(C<char> const&) const";
    static const struct {
        const char *name;
        unsigned detail;
        const char *brief;
    } examples[] = {
        {add, 0, "Book::add"},
        {add, 1, "Book::add(C<...> const&) const"},
        {add, 2, "Book<std::vector<...> >::add<B<...> >(C<...> const&) const"},
        {add, 3, "Book<std::vector<int, A<int> > >::add<B<long> >(C<char> const&) const"},
        {add, FULL_DETAIL, add},
        {"f(int)::{lambda(std::string const&)#1}::operator()(std::string const&) const", 0,
         "f::{lambda(...)#1}::operator()"},
        {"<alloc::vec::Vec<T,Global> as core::ops::Drop>::drop", 0,
         "<alloc::vec::Vec<...> as core::ops::Drop>::drop"},
        {"bool operator/(A, A)", 0, "operator/"},
        {"f(int) const@plt", 0, "f@plt"},
        {"main.(*T).Get", 0, "main.(*T).Get"},
        {"JS:*get size /srv/app (old)/cart.js:12:3", 0, "JS:*get size /srv/app (old)/cart.js:12:3"},
        {"JS:~read node:fs:12:3", 0, "JS:~read node:fs:12:3"},
        {"odd<<(((", 0, "odd"},
        {"@SUM(A1)", 0, "@SUM(A1)"},
        {"<b>f(x)", 0, "<b>f(x)"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        char *brief = name_shorten(examples[i].name, examples[i].detail);
        assert_string_equal(brief, examples[i].brief);
        assert_int_equal(name_match(brief, examples[i].name), NAME_IS_BRIEF);
        free(brief);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nests_as_addr2line_does),
        cmocka_unit_test(qualifies_a_name_without_linkage),
        cmocka_unit_test(reads_what_gcc_splits),
        cmocka_unit_test(reads_what_clang_splits),
        cmocka_unit_test(knows_a_function_by_its_short_names),
        cmocka_unit_test(shortens_a_name_to_one_that_finds_it),
    };
    return cmocka_run_group_tests(tests, open_set, close_set);
}
