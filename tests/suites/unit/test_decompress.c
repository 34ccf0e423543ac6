#include "elf/decompress.h"

#include "base/memory.h"
#include "support/toolchain.h"

#include <lzma.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { PACKED_ROOM = 1 << 20 };

static size_t pack(enum packing packing, const u8 *bytes, size_t size, u8 *packed)
{
    size_t packed_size = 0;
    uLongf room = PACKED_ROOM;
    if (packing == PACKING_ZSTD)
        return ZSTD_compress(packed, PACKED_ROOM, bytes, size, 1);
    if (packing == PACKING_DEFLATE)
        return compress(packed, &room, bytes, size) == Z_OK ? room : 0;
    assert_int_equal(
        lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, bytes, size, packed, &packed_size, room), 0);
    return packed_size;
}

static void restores_whole_data_and_refuses_truncated_data(void **state)
{
    (void)state;
    static u8 plain[300000], packed[PACKED_ROOM];
    for (size_t i = 0; i < sizeof plain; i++)
        plain[i] = (u8)(i / 7);
    for (enum packing packing = PACKING_DEFLATE; packing <= PACKING_ZSTD; packing++) {
        size_t packed_size = pack(packing, plain, sizeof plain, packed);
        assert_int_equal(packing_of_file(packed, packed_size),
                         packing == PACKING_DEFLATE ? PACKING_NONE : packing);
        static const size_t guesses[] = {0, 1, sizeof plain - 1, sizeof plain, SIZE_MAX};
        for (size_t i = 0; i < COUNT_OF(guesses); i++) {
            size_t size = guesses[i];
            assert_null(decompress(packing, packed, packed_size - 1, &size));
            u8 *bytes = decompress(packing, packed, packed_size, &size);
            assert_int_equal(size, sizeof plain);
            assert_memory_equal(bytes, plain, size);
            free(bytes);
        }
    }
}

static void refuses_a_bomb(void **state)
{
    (void)state;
    static u8 packed[PACKED_ROOM];
    size_t size = 70 << 20;
    u8 *zeros = mem_zalloc(size, 1);
    size_t packed_size = pack(PACKING_ZSTD, zeros, size, packed);
    free(zeros);
    assert_null(decompress(PACKING_ZSTD, packed, packed_size, &size));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(restores_whole_data_and_refuses_truncated_data),
        cmocka_unit_test(refuses_a_bomb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
