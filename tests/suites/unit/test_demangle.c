#include "image/demangle.h"

#include "support/toolchain.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* NULL expects the name to be left alone. */
static void expect(const char *name, const char *readable)
{
    char *result = symbol_demangle(name);
    assert_string_equal(result ? result : "(null)", readable ? readable : "(null)");
    free(result);
}

static void reads_cxx_and_rust(void **state)
{
    (void)state;
    expect("_ZNK5space3box3putEiPKc", "space::box::put(int, char const*) const");
    expect("_Znwm@plt", "operator new(unsigned long)@plt");
    expect("_Z1fv.cold", "f() [clone .cold]");
    expect("_Z1fIJidEEvDpT_", "void f<int, double>(int, double)");
    expect("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    expect("_ZN4core3fmt5write17h0123456789abcdefE.cold.1", "core::fmt::write.cold.1");
    expect("_RNvCs1234_7mycrate3foo@plt", "mycrate::foo@plt");
    expect("_RNvC0_3foo", "::foo");
    expect("_RINvC1a1fFG_RL0_hEuE", "a::f::<for<'a> fn(&'a u8)>");
}

static void leaves_other_names_alone(void **state)
{
    (void)state;
    static const char *const names[] = {"",   "_",  "main",   "i",     "puts@plt",
                                        "_Z", "_R", "_Zebra", "_Rope", "_Z9f"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        expect(names[i], NULL);
}

static void agrees_with_cxxfilt_on_the_cxx_library(void **state)
{
    (void)state;
    char *names = (char *)toolchain_run("nm -D \"$(g++ -print-file-name=libstdc++.so.6)\" |"
                                        "sed -n 's/.* [TW] \\(_Z[^@]*\\).*/\\1/p' | tee names");
    char *readable = (char *)toolchain_run("c++filt --no-verbose < names");
    size_t count = 0;
    for (; names; count++)
        expect(strsep(&names, "\n"), strsep(&readable, "\n"));
    assert_true(count > 1000);
}

/* Each type is a pair of the one before it, which a back-reference names. */
static const char *doubling_type(unsigned depth)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *type = "1pIiiE";
    for (unsigned i = depth; i < 2 * depth; i++)
        type = toolchain_text("1pI%sS%c%c_E", type, digits[i / 36], digits[i % 36]);
    return type;
}

/* Without the guard that it is meant for, such a name takes hours. The alarm ends the test instead. */
static void expect_refused_in_time(const char *name)
{
    alarm(20);
    expect(name, NULL);
    alarm(0);
}

static void gives_up_on_a_huge_result(void **state)
{
    (void)state;
    expect(toolchain_text("_Z1f%s", doubling_type(1)), "f(p<p<int, int>, p<int, int> >)");
    expect_refused_in_time(toolchain_text("_Z1f%s", doubling_type(24)));
    expect_refused_in_time(toolchain_text("_Z1f%s", doubling_type(60)));
}

static void gives_up_on_a_huge_pack(void **state)
{
    (void)state;
    expect(toolchain_text("_Z1fDp%s", doubling_type(1)), "f((p<p<int, int>, p<int, int> >)...)");
    expect_refused_in_time(toolchain_text("_Z1fDp%s", doubling_type(40)));
    expect_refused_in_time(toolchain_text("_Z1fDp%s", doubling_type(60)));
}

static void gives_up_on_countless_lifetimes(void **state)
{
    (void)state;
    expect("_RNvMINvC1a1fFGzz_EuEu1g", "<()>::g");
    expect_refused_in_time("_RINvC1a1fFGzzzzzzzzzz_EuE");
    expect_refused_in_time("_RNvMINvC1a1fFGzzzzzzzzzz_EuEu1g");
}

static void gives_up_on_a_long_name(void **state)
{
    (void)state;
    expect(toolchain_text("_Z20000%020000dv", 0), NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_cxx_and_rust),
        cmocka_unit_test(leaves_other_names_alone),
        cmocka_unit_test(agrees_with_cxxfilt_on_the_cxx_library),
        cmocka_unit_test(gives_up_on_a_huge_result),
        cmocka_unit_test(gives_up_on_a_huge_pack),
        cmocka_unit_test(gives_up_on_countless_lifetimes),
        cmocka_unit_test(gives_up_on_a_long_name),
    };
    return cmocka_run_group_tests(tests, toolchain_enter, toolchain_leave);
}
