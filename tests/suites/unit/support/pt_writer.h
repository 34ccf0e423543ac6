/*
 * Writes Intel PT packets from words. Numbers are hexadecimal.
 *
 *     psb psbend ovf stop pad                     without a payload
 *     tsc:10 mtc:1 cbr:20 exec:1 tsx:2 ptw:5 ...  the payload as it lies in the packet; see pt_writer.c
 *     ptw+:5 exstop+ bep+                         with the bit that announces a FUP
 *     tip:1000 pge:1000 pgd fup/1:1000            an address, or none; after the slash, its IP form
 *     tnt:TNT cyc:100 evd/2:30 bip/3:7 raw:02ff   bip takes an item's number, and has 8 bytes
 *     at:1000                                     a whole PSB+: 64-bit code, with tracing on at this address
 */
#pragma once

#include "support/perf_builder.h"

void pt_write(perf_bytes *bytes, const char *format, ...) PRINTF_LIKE(2, 3);

/* Pairs of hexadecimal digits, up to the first thing that is none. Returns what is left of the text. */
const char *put_hex(perf_bytes *bytes, const char *text);
