/* More files than a process may map. */
#include "base/file.h"
#include "base/memory.h"

#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

static void a_hundred_thousand_files_can_be_open(void **state)
{
    (void)state;
    const size_t size = 300, count = 100000;
    FILE *stream = tmpfile();
    assert_non_null(stream);
    for (size_t at = 0; at < size; at++)
        fputc((int)(at % 251), stream);
    assert_int_equal(fflush(stream), 0);

    struct error error;
    struct mapped_file *files = mem_zalloc(count, sizeof *files);
    for (size_t i = 0; i < count; i++)
        assert_true(file_map_descriptor(&files[i], fileno(stream), "small", &error));
    for (size_t i = 0; i < count; i++) {
        file_release(files[i].bytes, size);
        assert_int_equal(files[i].size, size);
        assert_int_equal(files[i].bytes[i % size], i % size % 251);
        file_unmap(&files[i]);
    }
    free(files);
    fclose(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_hundred_thousand_files_can_be_open)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
