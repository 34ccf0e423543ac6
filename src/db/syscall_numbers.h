/*
 * A trace holds no register, but a system call's number is nearly always a constant in the code. This follows
 * RAX back from each system call, through moves between registers and along the branches that were taken,
 * also out into the callers of a wrapper such as syscall(2).
 */
#pragma once

#include "ids/sites.h"

struct syscall_number {
    const struct symbol *maker;  /* the function that has the instruction */
    const struct symbol *loader; /* the one in which the search ended */
    i64 number;                  /* -1 if it found no constant there */
    bool is_i386;
};

typedef VEC(struct syscall_number) syscall_number_list;

/* `counts` are by a site's id less 1. They come by `maker`, but in no lasting order. For the main thread. */
syscall_number_list syscall_numbers_find(const struct sites *sites, const u64 *counts);
