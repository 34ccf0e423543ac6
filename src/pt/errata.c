#include "pt/errata.h"

u32 pt_errata(unsigned family, unsigned model)
{
    enum {
        BROADWELL = ERRATUM_BDM64,
        SKYLAKE = ERRATUM_SKD007 | ERRATUM_SKD022,
        LATER_CORE = ERRATUM_SKD022,
        XEON = ERRATUM_SKZ84,
    };
    static const u32 by_model[256] = {
        [0x3d] = BROADWELL,
        [0x47] = BROADWELL,
        [0x4f] = BROADWELL,
        [0x56] = BROADWELL,
        /* Skylake to Comet Lake */
        [0x4e] = SKYLAKE,
        [0x5e] = SKYLAKE,
        [0x8e] = SKYLAKE,
        [0x9e] = SKYLAKE,
        [0xa5] = SKYLAKE,
        [0xa6] = SKYLAKE,
        [0x55] = SKYLAKE | XEON,
        /* Cannon Lake to Panther Lake */
        [0x66] = LATER_CORE,
        [0x7d] = LATER_CORE,
        [0x7e] = LATER_CORE,
        [0x8c] = LATER_CORE,
        [0x8d] = LATER_CORE,
        [0xa7] = LATER_CORE,
        [0xa8] = LATER_CORE,
        [0x97] = LATER_CORE,
        [0x9a] = LATER_CORE,
        [0xb7] = LATER_CORE,
        [0xba] = LATER_CORE,
        [0xbf] = LATER_CORE,
        [0xaa] = LATER_CORE,
        [0xac] = LATER_CORE,
        [0xb5] = LATER_CORE,
        [0xbd] = LATER_CORE,
        [0xc5] = LATER_CORE,
        [0xc6] = LATER_CORE,
        [0xcc] = LATER_CORE,
        [0xd5] = LATER_CORE,
        /* Ice Lake to Granite Rapids */
        [0x6a] = LATER_CORE | XEON,
        [0x6c] = LATER_CORE | XEON,
        [0x8f] = LATER_CORE | XEON,
        [0xcf] = LATER_CORE | XEON,
        [0xad] = LATER_CORE | XEON,
        [0xae] = LATER_CORE | XEON,
        /* Goldmont */
        [0x5c] = ERRATUM_LATE_FUP,
    };
    if (family == 18 || family == 19) /* Nova Lake, Diamond Rapids */
        return LATER_CORE | (family == 19 ? XEON : 0);
    return family == 6 && model < COUNT_OF(by_model) ? by_model[model] : 0;
}
