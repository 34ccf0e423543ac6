#include "perfdata/unpack.h"

#include "base/spill.h"

#include <zstd.h>
#include <zstd_errors.h>

enum { BUFFER_BYTES = 1 << 17 };

struct unpacker {
    struct unpacked *unpacked;
    ZSTD_DStream *stream;
    struct spill *spill;
    u64 bytes_in, bytes_out;
    u8 buffer[BUFFER_BYTES];
};

struct unpacker *unpacker_open(struct unpacked *unpacked, const char *scratch_dir)
{
    struct unpacker *unpacker = mem_zalloc(1, sizeof *unpacker);
    unpacker->unpacked = unpacked;
    unpacker->spill = spill_open(scratch_dir);
    unpacker->stream = ZSTD_createDStream();
    if (!unpacker->stream)
        mem_exhausted();
    return unpacker;
}

static enum unpack_result drain(struct unpacker *unpacker, ZSTD_inBuffer *in)
{
    ZSTD_outBuffer out = {.dst = unpacker->buffer, .size = BUFFER_BYTES};
    do {
        out.pos = 0;
        size_t result = ZSTD_decompressStream(unpacker->stream, &out, in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            mem_exhausted();
        if (ZSTD_isError(result))
            return UNPACK_DAMAGED;
        if (unpacker->bytes_out + out.pos > UNPACK_FREE_BYTES + UNPACK_MOST_RATIO * unpacker->bytes_in)
            return UNPACK_TOO_BIG;
        spill_append(unpacker->spill, unpacker->buffer, out.pos);
        unpacker->bytes_out += out.pos;
    } while (in->pos < in->size || out.pos == out.size);
    return UNPACK_DONE;
}

enum unpack_result unpacker_add(struct unpacker *unpacker, const u8 *slice, size_t size)
{
    unpacker->bytes_in += size;
    enum unpack_result result = size ? drain(unpacker, &(ZSTD_inBuffer){slice, size, 0}) : UNPACK_DONE;
    VEC_PUSH(&unpacker->unpacked->ends, unpacker->bytes_out);
    return result;
}

void unpacker_finish(struct unpacker *unpacker, const char *name)
{
    struct error error;
    if (!file_map_descriptor(&unpacker->unpacked->mapping, spill_descriptor(unpacker->spill), name, &error))
        fatal("%s", error.message);
    ZSTD_freeDStream(unpacker->stream);
    spill_close(unpacker->spill);
    free(unpacker);
}

void unpacked_free(struct unpacked *unpacked)
{
    file_unmap(&unpacked->mapping);
    VEC_FREE(&unpacked->ends);
}
