#include "elf/eh_pointer.h"

#include <dwarf.h>

static u64 read_leb(struct cursor *cursor, bool is_signed)
{
    u64 value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        u8 byte = cursor_u8(cursor);
        value |= (u64)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | ~(u64)0x7f << shift : value;
    }
    cursor->failed = true;
    return 0;
}

u64 eh_read_uleb(struct eh_reader *reader)
{
    return read_leb(&reader->cursor, false);
}

u64 eh_read_number(struct eh_reader *reader, u8 encoding)
{
    struct cursor *cursor = &reader->cursor;
    if (encoding == DW_EH_PE_omit)
        return 0;
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return reader->bits == 64 ? cursor_u64(cursor) : cursor_u32(cursor);
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return read_leb(cursor, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
        return cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (u64)(int16_t)cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (u64)(i32)cursor_u32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(cursor);
    default:
        cursor->failed = true;
        return 0;
    }
}

u64 eh_read_pointer(struct eh_reader *reader, u8 encoding)
{
    u64 place = reader->address + reader->cursor.at;
    u64 value = eh_read_number(reader, encoding);
    if (!value)
        return 0;
    if ((encoding & 0xf0) == DW_EH_PE_pcrel)
        value += place;
    else if ((encoding & 0xf0) != DW_EH_PE_absptr)
        reader->cursor.failed = true; /* x86 compilers use no other base for code or an LSDA */
    return reader->bits == 64 ? value : (u32)value;
}

struct eh_reader eh_read_slice(struct eh_reader *reader, u64 size)
{
    u64 address = reader->address + reader->cursor.at;
    return (struct eh_reader){cursor_slice(&reader->cursor, size), address, reader->bits};
}
