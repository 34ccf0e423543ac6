/* Within this folder: completing the graph's objects from their keys. */
#pragma once

#include "trace/graph.h"

void block_decode(struct block *block);
/* Sets `step` and the flags that go with it. The edge's symbols must be set. */
void edge_classify(struct edge *edge);
