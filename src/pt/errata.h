/*
 * Processor faults that garble a trace, by the names that Intel gave them. One whose remedy would misread a
 * sound trace has a flag here, and errata.c says which models get it. The remedy stands where the symptom
 * shows: in reader.c if a packet's bytes are wrong, in flow_packets.c if a packet is false or missing, and in
 * walk.c if its address is wrong. Search for the erratum's name.
 *
 * Those whose remedy is harmless everywhere have no flag:
 *
 *   BDM70, APL12  a false FUP in PSB+ or after OVF: a TIP.PGE before any other flow packet overrides it
 *   SKD010        no FUP after OVF: decoding resumes at the next packet that has an address
 *   APL11         TIP.PGD after OVF: it only confirms that tracing is off
 *   SKL014        TIP.PGD without a direct branch's target: targets are tested against the filters
 *   SKL168        CYC or MTC lost before PSB: the cycle rate comes from CBR, and is never measured
 */
#pragma once

#include "base/types.h"

enum pt_erratum {
    ERRATUM_BDM64 = 1 << 0,    /* a wrong branch target before a transaction's abort */
    ERRATUM_SKD007 = 1 << 1,   /* an OVF overwrites the end of a CYC */
    ERRATUM_SKD022 = 1 << 2,   /* a FUP before the TIP.PGD of a VM entry */
    ERRATUM_SKZ84 = 1 << 3,    /* a guest's TMA is garbled, and a byte too long */
    ERRATUM_LATE_FUP = 1 << 4, /* a FUP points just past an indirect or far branch */
};

/* A mask of enum pt_erratum. */
u32 pt_errata(unsigned family, unsigned model);
