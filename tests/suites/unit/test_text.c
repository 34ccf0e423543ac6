/* Escaping for a terminal, and the figures that people read. */
#include "base/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static void expect_escaped(const char *text, const char *expected)
{
    char *escaped = text_escape(text);
    assert_string_equal(escaped, expected);
    free(escaped);
}

static void printable_text_is_unchanged(void **state)
{
    (void)state;
    const char *text = "a \\ <b> \xc2\xa0 \xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x98\x80 \xf4\x8f\xbf\xbf";
    expect_escaped(text, text);
    expect_escaped("", "");
}

static void controls_are_escaped(void **state)
{
    (void)state;
    expect_escaped("\033[2J\n\t\x7f", "\\x1b[2J\\x0a\\x09\\x7f");
    expect_escaped("\xc2\x9bK", "\\xc2\\x9bK");
    expect_escaped("\xe2\x80\xa8", "\\xe2\\x80\\xa8");
}

static void invalid_utf8_is_escaped(void **state)
{
    (void)state;
    expect_escaped("\x9bK", "\\x9bK");
    expect_escaped("\xc0\xaf", "\\xc0\\xaf");                     /* too long */
    expect_escaped("\xed\xa0\x80", "\\xed\\xa0\\x80");            /* a surrogate */
    expect_escaped("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80");   /* past the last character */
    expect_escaped("\xe6\x97x\xe6\x97", "\\xe6\\x97x\\xe6\\x97"); /* incomplete */
}

static void figures_read_well(void **state)
{
    (void)state;
    assert_string_equal(text_count(0).text, "0");
    assert_string_equal(text_count(999).text, "999");
    assert_string_equal(text_count(3012345).text, "3,012,345");
    assert_string_equal(text_count(UINT64_MAX).text, "18,446,744,073,709,551,615");

    assert_string_equal(text_size(999).text, "999 B");
    assert_string_equal(text_size(2600000).text, "2.60 MB");
    assert_string_equal(text_size(9999).text, "10.0 kB");
    assert_string_equal(text_size(999999).text, "1.00 MB");
    assert_string_equal(text_size(UINT64_MAX).text, "18.4 EB");

    assert_string_equal(text_duration(850).text, "850 ns");
    assert_string_equal(text_duration(150000000).text, "150 ms");
    assert_string_equal(text_duration(125000000000).text, "2 min 5 s");
    assert_string_equal(text_duration(12000000000000).text, "3 h 20 min");

    assert_string_equal(text_instant(5).text, "0.000000005");
    assert_string_equal(text_instant(UINT64_MAX).text, "18446744073.709551615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printable_text_is_unchanged),
        cmocka_unit_test(controls_are_escaped),
        cmocka_unit_test(invalid_utf8_is_escaped),
        cmocka_unit_test(figures_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
