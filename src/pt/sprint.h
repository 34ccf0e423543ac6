/*
 * The hot loop: goes through the packets that most of a trace is made of (short TNTs, TIPs, CYCs and MTCs) in
 * strides (strides.h). What no stride covers it hands to flow_packets.c, and learns from that, so the output
 * is the same with or without the table.
 */
#pragma once

#include "pt/state.h"

/* Stops before any other packet, and whenever the decoder is not simply following the code. */
void sprint(struct pt_decoder *decoder);
