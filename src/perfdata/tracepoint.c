#include "perfdata/tracepoint.h"

const struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name)
{
    for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++)
        if (strcmp(tracepoint->fields[i].name, name) == 0)
            return &tracepoint->fields[i];
    return NULL;
}

static struct cursor raw_bytes(const struct sample *sample, u64 offset, u64 size)
{
    struct cursor raw = cursor_over(sample->raw, sample->raw_size);
    cursor_seek(&raw, offset);
    return cursor_slice(&raw, size);
}

bool tracepoint_number(const struct tracepoint_field *field, const struct sample *sample, i64 *value)
{
    if (!field || field->form != FIELD_NUMBER || !field->size || field->size > sizeof(u64))
        return false;
    struct cursor bytes = raw_bytes(sample, field->offset, field->size);
    if (bytes.failed)
        return false;
    u64 number = 0, sign = field->is_signed ? 1ull << (8 * field->size - 1) : 0;
    for (u32 i = 0; i < field->size; i++)
        number |= (u64)cursor_u8(&bytes) << 8 * i;
    *value = (i64)((number ^ sign) - sign); /* extends the sign */
    return true;
}

bool tracepoint_bytes(const struct tracepoint_field *field, const struct sample *sample, struct cursor *bytes)
{
    if (!field || field->form == FIELD_NUMBER)
        return false;
    /* An array without a size takes the rest. */
    *bytes = raw_bytes(sample, field->offset, field->size ? field->size : sample->raw_size - field->offset);
    if (field->form != FIELD_ARRAY) {
        u64 base = field->form == FIELD_REL_LOC ? (u64)field->offset + field->size : 0;
        u16 offset = cursor_u16(bytes), size = cursor_u16(bytes);
        if (!bytes->failed)
            *bytes = raw_bytes(sample, base + offset, size);
    }
    return !bytes->failed;
}

bool tracepoint_text(const struct tracepoint_field *field, const struct sample *sample, const char **text,
                     size_t *length)
{
    struct cursor bytes;
    if (!tracepoint_bytes(field, sample, &bytes) || !field->is_text)
        return false;
    *text = (const char *)bytes.start;
    *length = strnlen(*text, bytes.size);
    return true;
}
