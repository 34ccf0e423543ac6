"""Host traces of KVM guests."""

import shutil

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from .. import tracers
from ..image import write_kcore_dir
from ..recording import Options
from ..system import USER_LINK_ADDRESS, System
from ..walker import DIVERTED, Context, Frame, Space

WRAP = 1 << 56
PERF_KVM = "perf kvm --guest --host --guestkallsyms guest/kallsyms record -a"


class Vcpu:
    def __init__(self, address, machine, number, tsc_offset, ctx, cr3):
        self.address, self.machine, self.number = address, machine, number
        self.tsc_offset, self.ctx, self.cr3 = tsc_offset, ctx, cr3
        self.last_cpu = None
        self.launched = self.halted = False
        self.tid = None         # of the guest's current task, if the guest records side band


class Kvm(System):
    """VM entries and exits."""

    def __init__(self, *args):
        super().__init__(*args)
        self.vcpus = []

    def add_vcpu(self, task, number, tsc_offset, ctx):
        task.vcpu = Vcpu(self.new_cr3(), task.pid, number, tsc_offset % (1 << 64), ctx,
                         self.new_cr3())
        self.vcpus.append(task.vcpu)

    def spawn_qemu(self):
        """The main thread, which never runs."""
        leader = self.spawn("qemu", comm="qemu-system-x86")
        leader.wake_at = 1 << 70
        return leader

    def young_guest_offset(self):
        """A guest's TSC starts from zero when the machine is created."""
        return self.rng.randrange(1 << 34, 1 << 38) - self.boot_tsc

    def on_ioctl_op(self, cpu):
        return self.kernel.symbols["kvm_vcpu_ioctl"]

    def on_vmcs_stale(self, cpu):
        return cpu.vmcs is not cpu.task.vcpu or cpu.task.vcpu.last_cpu is not cpu

    def do_vmptrld(self, cpu, insn):
        cpu.vmcs = vcpu = cpu.task.vcpu
        vcpu.launched &= vcpu.last_cpu is cpu
        vcpu.last_cpu = cpu
        if cpu.pt:
            cpu.pt.emit(cpu.pt.vmcs())

    def on_vmcs_launched(self, cpu):
        return cpu.vmcs.launched

    def on_guest_halted(self, cpu):
        halted, cpu.task.vcpu.halted = cpu.task.vcpu.halted, False
        return halted

    def on_guest_cr3(self, cpu):
        return self.new_cr3()

    def do_vmresume(self, cpu, insn):
        source = self.place(cpu)
        cpu.guest, cpu.ctx, cpu.vmcs.launched = cpu.vmcs, cpu.vmcs.ctx, True
        self.stall(cpu, 0.3)
        self.arrived(cpu, source, "vmentry", "indirect", state=cpu.pt.pip() if cpu.pt else b"")
        return DIVERTED

    do_vmlaunch = do_vmresume

    def vm_exit(self, cpu, skip=0):
        """`skip` is the length of the instruction that the host will emulate."""
        source = self.place(cpu)
        cpu.ctx.ip += skip
        cpu.guest, cpu.ctx = None, cpu.task.ctx
        cpu.ctx.ip = self.kernel.symbols["vmx_vmexit"]
        self.arrived(cpu, source, "vmexit", "async", state=cpu.pt.pip() if cpu.pt else b"")
        return DIVERTED

    def do_cpuid(self, cpu, insn):
        return self.vm_exit(cpu, insn.size)

    do_out = do_cpuid

    def do_hlt(self, cpu, insn):
        cpu.guest.halted = True
        return self.vm_exit(cpu, insn.size)

    def take_interrupt(self, cpu):
        if not cpu.guest:
            return super().take_interrupt(cpu)
        return cpu.tsc >= cpu.interrupt_at and self.vm_exit(cpu)

    def guest_tscs(self, vcpu):
        """Those that come with a PIP, and so are known to be the guest's."""
        return [(tsc + vcpu.tsc_offset) % WRAP for ring in self.rec.rings
                for other, tsc, on in ring.tracer.guest_tscs if on and other is vcpu]

    def finished(self):
        return all(len(self.guest_tscs(vcpu)) >= 2 for vcpu in self.vcpus)

    def step(self, cpu):
        """Brings PSBs forward so that every VMCS gets some TSC packets."""
        if cpu.guest and cpu.pt and cpu.pt.on and not cpu.psb_at:
            if self.wants_psb(cpu) and self.rng.random() < 0.03:
                cpu.psb_at = cpu.tsc
        super().step(cpu)

    def wants_psb(self, cpu):
        return len(self.guest_tscs(cpu.guest)) < 2

    def write_extras(self, folder):
        (folder / "vmcs.tsv").write_text("#vmcs_packet\ttsc_offset\tmachine\tvcpu\n" + "".join(
            f"{v.address >> 12:#x}\t{v.tsc_offset:#x}\t{v.machine}\t{v.number}\n"
            for v in self.vcpus))
        shutil.copy(folder / "perf.data", folder / "perf.data.correlated")
        self.inject(folder, "-i", "perf.data.correlated", "--vm-time-correlation", "--force")

    def verify(self, referee):
        referee.check_correlation()
        referee.compare_branches("perf.data.correlated")


class KernelGuests(Kvm):
    """Two machines (three VMCSs, two TSC offsets) whose kernel lies at the host kernel's
    addresses.  Only kernel code is traced."""

    options = Options(f"{PERF_KVM} -e intel_pt//k", user=False)
    perf_args = (*System.perf_args, "--guestkallsyms", "guest/kallsyms")
    min_branches = 1100

    def load_guest_kernel(self):
        """Avoids the address of the host's __switch_to: see perf-bug-guest-switch."""
        switch_to = self.kernel.symbols["__switch_to"]
        while True:
            code = self.build("guest", self.kernel.start).load()
            if not any(at <= switch_to < at + size for at, size, _ in code.functions):
                return code

    def populate(self):
        self.guest_kernel = self.load_guest_kernel()
        application = self.build("user", USER_LINK_ADDRESS, ["PROG_guestapp"]).load()
        space = Space([self.guest_kernel], [application])
        for count in (2, 1):
            leader, offset = self.spawn_qemu(), self.young_guest_offset()
            for number in range(count):
                self.add_vcpu(self.spawn("qemu", leader, f"CPU {number}/KVM"), number, offset,
                              Context(space, space.symbol("ret_from_fork"),
                                      [Frame(space.symbol("_start"))]))

    def kernel_maps(self):
        return super().kernel_maps() + [
            (self.guest_kernel, "[guest.kernel.kallsyms]_text", pd.MISC_GUEST_KERNEL, 0)]

    def write_extras(self, folder):
        super().write_extras(folder)
        write_kcore_dir(folder / "guest", self.guest_kernel)
        (folder / "symfs/guest-vmlinux").write_bytes(self.guest_kernel.image.elf)

    def verify(self, referee):
        super().verify(referee)
        referee.compare_timeless()


class VmTime(KernelGuests):
    """Kernel-only trace of two machines (three VMCSs, two TSC offsets), CYC timing.  The guest
    kernel lies at the host kernel's addresses.  One guest's 7-byte TSC wraps in the trace."""

    options = Options(f"{PERF_KVM} -e intel_pt/cyc/k", user=False,
                      config=tracers.DEFAULT_CONFIG | packets.CYC, psb_bytes=700)
    wrap_planned = False

    def step(self, cpu):
        """The last guest's offset is settled when it is first traced, to wrap soon after."""
        last = self.vcpus[-1]
        if not self.wrap_planned and cpu.guest is last and cpu.pt:
            self.wrap_planned, cpu.psb_at = True, cpu.tsc
            last.tsc_offset = (self.rng.randrange(1, 256) * WRAP - cpu.tsc
                               - self.rng.randint(3, 8) * self.clock.mtc_ticks) % (1 << 64)
        super().step(cpu)

    def has_wrapped(self):
        return any(value < WRAP // 2 for value in self.guest_tscs(self.vcpus[-1]))

    def wants_psb(self, cpu):
        past_wrap = (cpu.tsc + cpu.guest.tsc_offset) % WRAP < WRAP // 2
        return super().wants_psb(cpu) or (
            cpu.guest is self.vcpus[-1] and past_wrap and not self.has_wrapped())

    def finished(self):
        return super().finished() and self.has_wrapped()


class HostWrap(KernelGuests):
    """As vm-time, but it is the host's TSC that passes 2^56, with a TSC packet on each CPU
    that is awake right after the wrap; MTC timing."""

    def choose_boot_tsc(self):
        period = self.clock.mtc_ticks
        self.clock.crystal_phase = (WRAP - period // 4) % period    # no MTC just after the wrap
        return WRAP - self.rng.randint(55, 62) * period

    def populate(self):
        super().populate()
        for cpu in self.cpus:
            cpu.psb_at = WRAP + self.rng.randrange(1, 50)


class GuestCode(Kvm):
    """Kernel and user trace of two KVM test programs whose guests run code of the hypervisor
    process itself (`--guest-code`), one with a negative and one with a positive TSC offset."""

    options = Options("perf record -a -e intel_pt/cyc/",
                      config=tracers.DEFAULT_CONFIG | packets.CYC, psb_bytes=700)
    perf_args = (*System.perf_args, "--guest-code")

    def populate(self):
        self.spawn("cruncher")
        for offset in (self.young_guest_offset(), self.rng.randrange(1 << 30, 1 << 44)):
            task = self.spawn("kvmtest")
            space = Space([], task.ctx.space.codes)
            self.add_vcpu(task, 0, offset, Context(space, space.symbol("guest_code")))
