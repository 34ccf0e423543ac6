#include "perfdata/digest.h"

#include "base/hash.h"
#include "base/keyed.h"

/* What has been read is released from memory in steps of this size. */
enum { SLICE_BYTES = 4 << 20 };

static u64 add_bytes(u64 digest, const u8 *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        u64 both[] = {digest, hash_any_bytes(bytes + at, min_u64(size - at, SLICE_BYTES))};
        digest = hash_any_bytes(both, sizeof both);
        if (size - at > SLICE_BYTES)
            file_release(bytes + at, SLICE_BYTES);
    }
    return digest;
}

u64 extent_digest(const struct aux_extent *extent)
{
    return add_bytes(extent->size, extent->bytes, extent->size);
}

struct skipped {
    u64 offset, size; /* the first is the key */
};

static u64 add_file(u64 digest, const struct mapped_file *file, const struct aux_stream *streams,
                    size_t count)
{
    VEC(struct skipped) trace = {0};
    for (const struct aux_stream *stream = streams; stream < streams + count; stream++)
        for (const struct aux_extent *extent = stream->extents;
             extent < stream->extents + stream->extent_count; extent++)
            if ((uintptr_t)extent->bytes - (uintptr_t)file->bytes < file->size)
                VEC_PUSH(&trace, (struct skipped){(u64)(extent->bytes - file->bytes), extent->size});
    VEC_PUSH(&trace, (struct skipped){file->size, 0});
    KEYED_SORT(&trace);
    u64 at = 0, released = 0;
    digest += file->size;
    VEC_EACH (skipped, &trace) {
        digest = add_bytes(digest, file->bytes + at, skipped->offset - min_u64(at, skipped->offset));
        at = max_u64(at, skipped->offset + skipped->size);
        if (at - released > SLICE_BYTES) {
            file_release(file->bytes + released, at - released);
            released = at;
        }
    }
    VEC_FREE(&trace);
    return digest;
}

u64 digest_around_trace(const struct input *input, const struct aux_stream *streams, size_t count)
{
    u64 digest = 0;
    VEC_EACH (file, &input->files)
        digest = add_file(digest, &file->mapping, streams, count);
    return digest;
}
