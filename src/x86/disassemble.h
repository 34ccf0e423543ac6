/* The text of an instruction, from Capstone, in AT&T syntax as perf and objdump show it. */
#pragma once

#include "base/types.h"

/* Each thread needs its own. */
struct disassembler;

struct disassembler *disassembler_open(void);
void disassembler_close(struct disassembler *disassembler);

/*
 * `length` is what x86_decode() gave. Where Capstone does not know the instruction, or takes it for another,
 * the text is like ".byte 0xc5, 0xfb, 0x93, 0xc0". It lasts until the next call.
 */
const char *disassemble(struct disassembler *disassembler, const u8 *bytes, size_t length, unsigned bits,
                        u64 address);
