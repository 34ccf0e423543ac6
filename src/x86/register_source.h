/* Where a general register gets its value from, as far as one instruction tells. For the main thread. */
#pragma once

#include "base/types.h"

/* In the order of their encoding, with R8 to R15 after these. */
enum {
    REGISTER_AX,
    REGISTER_CX,
    REGISTER_DX,
    REGISTER_BX,
    REGISTER_SP,
    REGISTER_BP,
    REGISTER_SI,
    REGISTER_DI
};

struct register_source {
    enum { SOURCE_REGISTER, SOURCE_CONSTANT, SOURCE_UNKNOWN } kind;
    u32 value; /* the constant, or the register that had it before; which is the same one, if it is left alone
                */
};

struct register_reader *register_reader_open(void);
void register_reader_close(struct register_reader *reader);

/* For the register's low 32 bits, after the instruction. */
struct register_source register_source_of(struct register_reader *reader, const u8 *bytes, size_t length,
                                          unsigned bits, unsigned wanted);
