/* A row as an index on one integer column has it. */
#pragma once

#include "base/vec.h"

struct btree_entry {
    i64 key, rowid;
};

typedef VEC(struct btree_entry) btree_entry_list;
