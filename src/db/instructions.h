/*
 * The instructions of every function that ran: listed (listing.h), given their source lines and their text,
 * and written. Reading debug information and listing take long, so they begin on other cores while earlier
 * stages run. The functions are for the main thread, in this order.
 */
#pragma once

#include "db/writer.h"

struct instructions *instructions_open(struct writer *writer);
/* Starts reading the debug information of the images that have turned up since the last call. */
void instructions_prepare_sources(struct instructions *instructions);
/* Once the writer has its `edge_counts`. */
void instructions_begin_listing(struct instructions *instructions);
/* Also frees them. */
void instructions_write(struct instructions *instructions);
