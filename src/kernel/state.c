#include "kernel/state.h"

const char *kernel_remedy(const struct kernel *kernel)
{
    if (kernel->wanted.is_guest)
        return "pass --guestkallsyms with the guest's kcore beside it "
               "(perf record --kcore in the guest copies both), or --guestvmlinux";
    return kernel->vmlinux || kernel->copy.kcore ? "record with --kcore"
                                                 : "record with --kcore, or pass --vmlinux";
}
