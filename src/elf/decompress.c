#include "elf/decompress.h"

#include "base/memory.h"

#include <limits.h>
#include <lzma.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
    MOST_GROWTH = 64,           /* programs and their DWARF shrink by far less than this factor */
    FREE_BYTES = 64 << 20,      /* allowed on top, since a small file may be nearly all zeros */
    USUAL_GROWTH = 4,           /* sizes the first buffer when the result's size is not known */
    XZ_MOST_MEMORY = 256 << 20, /* the file's header says how much to allocate; xz -9 needs 65 MiB */
};

struct output {
    u8 *bytes;
    size_t size, capacity, most;
};

/* Grows the buffer if it is full. False if it may grow no further. */
static bool make_room(struct output *output)
{
    if (output->size < output->capacity)
        return true;
    if (output->capacity >= output->most)
        return false;
    output->capacity = min_u64(2 * (u64)output->capacity, output->most);
    output->bytes = mem_resize(output->bytes, output->capacity, 1);
    return true;
}

static bool decompress_deflate(const u8 *bytes, size_t size, struct output *output)
{
    enum { EITHER_HEADER = 32 }; /* makes zlib accept both its own header and gzip's */
    z_stream state = {.next_in = bytes};
    int code = inflateInit2(&state, MAX_WBITS + EITHER_HEADER);
    while (code == Z_OK && make_room(output)) {
        state.avail_in = (uInt)min_u64(size - (size_t)(state.next_in - bytes), UINT_MAX);
        state.next_out = output->bytes + output->size;
        state.avail_out = (uInt)min_u64(output->capacity - output->size, UINT_MAX);
        code = inflate(&state, Z_NO_FLUSH);
        output->size = (size_t)(state.next_out - output->bytes);
    }
    inflateEnd(&state);
    if (code == Z_MEM_ERROR)
        mem_exhausted();
    return code == Z_STREAM_END;
}

static bool decompress_xz(const u8 *bytes, size_t size, struct output *output)
{
    lzma_stream state = LZMA_STREAM_INIT;
    lzma_ret code = lzma_stream_decoder(&state, XZ_MOST_MEMORY, 0);
    state.next_in = bytes;
    state.avail_in = size;
    while (code == LZMA_OK && make_room(output)) {
        state.next_out = output->bytes + output->size;
        state.avail_out = output->capacity - output->size;
        code = lzma_code(&state, LZMA_FINISH);
        output->size = output->capacity - state.avail_out;
    }
    lzma_end(&state);
    if (code == LZMA_MEM_ERROR)
        mem_exhausted();
    return code == LZMA_STREAM_END;
}

static bool decompress_zstd(const u8 *bytes, size_t size, struct output *output)
{
    ZSTD_DStream *state = ZSTD_createDStream();
    if (!state)
        mem_exhausted();
    ZSTD_inBuffer in = {bytes, size, 0};
    /* 0 at the end of a frame, after which another may follow. */
    size_t code = 1;
    while (!ZSTD_isError(code) && (code || in.pos < size) && make_room(output)) {
        ZSTD_outBuffer out = {output->bytes, output->capacity, output->size};
        code = ZSTD_decompressStream(state, &out, &in);
        output->size = out.pos;
        /* With no input left and room to spare, nothing more can come. */
        if (in.pos == size && out.pos < out.size)
            break;
    }
    ZSTD_freeDStream(state);
    if (ZSTD_getErrorCode(code) == ZSTD_error_memory_allocation)
        mem_exhausted();
    return code == 0 && in.pos == size;
}

enum packing packing_of_file(const u8 *bytes, size_t size)
{
    if (size < 6)
        return PACKING_NONE;
    if (memcmp(bytes, "\x1f\x8b", 2) == 0)
        return PACKING_DEFLATE;
    if (memcmp(bytes, "\3757zXZ", 6) == 0)
        return PACKING_XZ;
    return memcmp(bytes, "\x28\xb5\x2f\xfd", 4) == 0 ? PACKING_ZSTD : PACKING_NONE;
}

u8 *decompress(enum packing packing, const u8 *bytes, size_t size, size_t *unpacked_size)
{
    struct output output = {.most = min_u64(FREE_BYTES + (u64)size * MOST_GROWTH, SIZE_MAX / 2)};
    bool has_guess = *unpacked_size && *unpacked_size < output.most;
    /* With a spare byte the library reaches the end of the data before the buffer is full and must grow. */
    output.capacity = (has_guess ? *unpacked_size : size * USUAL_GROWTH) + 1;
    output.bytes = mem_alloc(output.capacity, 1);
    bool is_whole = (packing == PACKING_DEFLATE && decompress_deflate(bytes, size, &output)) ||
                    (packing == PACKING_XZ && decompress_xz(bytes, size, &output)) ||
                    (packing == PACKING_ZSTD && decompress_zstd(bytes, size, &output));
    if (!is_whole) {
        free(output.bytes);
        return NULL;
    }
    *unpacked_size = output.size;
    return output.bytes;
}
