"""All scenarios, by name."""

from . import bts, demo, jit, perfbugs, power, sampling, sideband, switch, textpoke, vm

CASES = {
    "demo": demo.SlowRequest,
    "kernel-switch": switch.KernelSwitch,
    "kernel-switch-kcore": switch.Kcore,
    "kernel-switch-tracepoint": switch.Tracepoint,
    "kernel-task": switch.OneTask,
    "vm-time": vm.VmTime,
    "vm-time-wrap": vm.HostWrap,
    "vm-guest-code": vm.GuestCode,
    "vm-guest-sideband": sideband.GuestSideband,
    "jit": jit.Jit,
    "text-poke": textpoke.TextPoke,
    "power": power.Power,
    "power-user": power.PowerUser,
    "event-trace": power.EventTrace,
    "bts-kernel": bts.BtsKernel,
    "aux-sample": sampling.AuxSample,
    "pebs": sampling.Pebs,
    "perf-bug-psb-fup": perfbugs.ShortPsbFup,
    "perf-bug-short-slice": perfbugs.ShortSlice,
    "perf-bug-guest-switch": perfbugs.GuestAtSwitchTo,
}
