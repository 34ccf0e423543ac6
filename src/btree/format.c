#include "btree/format.h"

/* The top 12 bits of 1.0 and of -1.0. Each doubling adds one. */
enum { PLUS = 0x3ff, MINUS = 0xbff };

/* clang-format off */
const struct integer_form INTEGER_FORMS[4096] = {
    [0] = {SERIAL_ZERO, 0},
    [PLUS] = {SERIAL_ONE, 0},
    [PLUS +  1 ... PLUS +  6] = {1, 1}, [MINUS      ... MINUS +  6] = {1, 1},
    [PLUS +  7 ... PLUS + 14] = {2, 2}, [MINUS +  7 ... MINUS + 14] = {2, 2},
    [PLUS + 15 ... PLUS + 22] = {3, 3}, [MINUS + 15 ... MINUS + 22] = {3, 3},
    [PLUS + 23 ... PLUS + 30] = {4, 4}, [MINUS + 23 ... MINUS + 30] = {4, 4},
    [PLUS + 31 ... PLUS + 46] = {5, 6}, [MINUS + 31 ... MINUS + 46] = {5, 6},
    [PLUS + 47 ... PLUS + 63] = {6, 8}, [MINUS + 47 ... MINUS + 63] = {6, 8},
};
/* clang-format on */
