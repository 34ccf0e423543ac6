/* The packets that are about neither flow nor time: PTW, power, transactions, Event Trace and PEBS. */
#pragma once

#include "pt/state.h"

void event_packet(struct pt_decoder *decoder, struct pt_packet packet);
