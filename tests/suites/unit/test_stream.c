/* Copying from a stream, with the kernel's page map as the referee of what stays in memory. */
#include "base/file.h"
#include "plan/stream.h"

#include <fcntl.h>
#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

static bool is_resident(const u8 *byte)
{
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    if (pagemap < 0)
        skip();
    u64 entry, page = (uintptr_t)byte / (u64)getpagesize();
    assert_int_equal(pread(pagemap, &entry, sizeof entry, (off_t)(page * sizeof entry)), sizeof entry);
    close(pagemap);
    return entry >> 63;
}

static void a_copy_leaves_nothing_of_a_large_recording_in_memory(void **state)
{
    (void)state;
    const size_t half = 4 << 20;
    FILE *recording = tmpfile();
    assert_non_null(recording);
    for (size_t at = 0; at < 2 * half; at++)
        fputc((int)(at % 251), recording);
    assert_int_equal(fflush(recording), 0);
    struct mapped_file file;
    assert_true(file_map_descriptor(&file, fileno(recording), "large", &(struct error){0}));

    struct stream stream = {0};
    VEC_PUSH(&stream.extents, (struct extent){.bytes = file.bytes + half, .size = half});
    VEC_PUSH(&stream.extents, (struct extent){.bytes = file.bytes, .size = half});
    for (int is_large = 0; is_large < 2; is_large++) {
        stream.releases_pages = is_large;
        u8 copy[3];
        assert_int_equal(stream_copy(&stream, 0, half - 1, copy, sizeof copy), sizeof copy);
        assert_memory_equal(copy, ((u8[]){(2 * half - 1) % 251, 0, 1}), sizeof copy);
        assert_int_equal(is_resident(file.bytes), !is_large);
        assert_int_equal(is_resident(file.bytes + 2 * half - 1), !is_large);
    }
    stream_free(&stream);
    file_unmap(&file);
    fclose(recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_leaves_nothing_of_a_large_recording_in_memory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
