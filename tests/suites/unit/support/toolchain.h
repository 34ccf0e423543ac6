/* For tests that build small programs with the system's compilers and ask binutils about them. */
#pragma once

#include "base/types.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* A group's setup and teardown. Between them the working directory, and HOME, is a new empty one. */
int toolchain_enter(void **state);
int toolchain_leave(void **state);

/* Skips the running test unless the system's programs are x86-64 ones. */
void toolchain_require_x86(void);

/* The strings that these return last until the teardown. */
const char *toolchain_text(const char *format, ...) PRINTF_LIKE(1, 2);
const char *toolchain_path(const char *name); /* absolute */
/* Runs a shell command, which must succeed. Returns what it printed, without the last newline. */
const char *toolchain_run(const char *format, ...) PRINTF_LIKE(1, 2);

void toolchain_write(const char *name, const char *text);

/* The value that nm gives a symbol. */
u64 toolchain_address(const char *program, const char *symbol);
/* The file offset of an address, by the sections that objdump lists. */
u64 toolchain_offset(const char *program, u64 address);
