/* The names of Linux's system calls on x86. */
#pragma once

#include "base/text.h"

/* `is_i386` is for the numbers of 32-bit code and of INT 0x80. The name is empty if there is none. */
struct text syscall_named_by_number(u64 number, bool is_i386);

/* The rest of the name of a function of the kernel's, such as __x64_sys_read; NULL if it handles none. */
const char *syscall_named_by_handler(const char *function);
