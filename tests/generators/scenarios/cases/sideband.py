"""A guest that records its own side band, for `perf inject --guest-data`."""

from dataclasses import replace

from tests.generators.formats import packets
from tests.generators.formats import perfdata as pd
from tests.generators.formats.perfdata import Event, PerfFile, header_string, pack, record
from .. import tracers
from ..image import write_kcore_dir
from ..recording import RELEASE, Options, add_kernel_mapping, comm_body, file_mapping
from ..system import USER_LINK_ADDRESS, Task
from ..walker import Context, Frame, Space
from .vm import Kvm

# A guest switch, from __switch_to to its record, and on to the next branch with a packet.
SETTLED, UNRECORDED, RECORDED = range(3)


class GuestSideband(Kvm):
    """Kernel and user trace of one machine with two pinned vCPUs, each switching between two
    guest processes that have different code at the same address.  guest.data was recorded
    inside the guest, on the guest's clock; perf.data.merged is perf's union of the two."""

    options = Options("perf record -a -e intel_pt/cyc/",
                      config=tracers.DEFAULT_CONFIG | packets.CYC, psb_bytes=700)
    extra_fields = ",+machine_pid,+vcpu"

    def populate(self):
        self.guest_kernel = self.build("guest", self.kernel.start, ["SCHEDULER"]).load()
        self.guest_clock = replace(self.clock, zero=-self.rng.randrange(1 << 30) % (1 << 64))
        self.offset = self.young_guest_offset()
        self.dummy = Event("dummy", pd.SOFTWARE, pd.DUMMY, pd.S_IP | pd.S_TID | pd.S_TIME | pd.S_CPU
                           | pd.S_IDENTIFIER, ["mmap", "comm", "task", "mmap2", "context_switch"],
                           ids=[7, 8])
        self.guest_records = [[], []]
        self.guest_tasks = []       # per vCPU: the running task, then the waiting one
        self.switch_state = [SETTLED, SETTLED]
        self.guest_programs = {
            f"/opt/guest/{name}": self.build("user", USER_LINK_ADDRESS, ["PROG_guestapp"])
            for name in ("ping", "pong")}
        self.leader, pid = self.spawn_qemu(), self.rng.randrange(300, 3000)
        for number in range(2):
            pair = []
            for path, image in self.guest_programs.items():
                pid += self.rng.randrange(1, 9)
                space = Space([self.guest_kernel], [image.load(path=path)])
                ctx = Context(space, stack=[Frame(space.symbol("_start")),
                                            space.symbol("ret_from_fork")])
                pair.append(Task(pid, pid, path.rsplit("/", 1)[1], ctx))
            self.rng.shuffle(pair)
            self.guest_tasks.append(pair)
            pair[0].ctx.ip = pair[0].ctx.stack.pop()
            thread = self.spawn("qemu", self.leader, f"CPU {number}/KVM")
            thread.affinity = 1 - number
            self.add_vcpu(thread, number, self.offset, pair[0].ctx)
            thread.vcpu.tid = pair[0].tid

    def log_guest_switch(self, cpu, misc):
        number = cpu.guest.number
        task, other = self.guest_tasks[number]
        time = self.guest_clock.ns(cpu.tsc + self.offset)
        self.guest_records[number].append(record(
            pd.SWITCH_CPU_WIDE, pack("II", other.pid, other.tid)
            + self.dummy.trailer(task.pid, task.tid, time, number, self.dummy.ids[number]), misc))

    def on_guest_sched_out(self, cpu):
        self.log_guest_switch(cpu, pd.MISC_SWITCH_OUT)

    def on_guest_swap_stacks(self, cpu):
        following = self.guest_tasks[cpu.guest.number][1].ctx
        following.ip = cpu.ctx.ip
        cpu.ctx = cpu.guest.ctx = following

    def on_guest_switched(self, cpu):
        pair = self.guest_tasks[cpu.guest.number]
        pair.reverse()
        cpu.guest.tid, self.switch_state[cpu.guest.number] = pair[0].tid, UNRECORDED

    def on_guest_sched_in(self, cpu):
        self.stall(cpu, 0.2)
        self.log_guest_switch(cpu, 0)
        self.stall(cpu, 1)
        self.switch_state[cpu.guest.number] = RECORDED

    def note_branch(self, cpu, source, target, kind):
        super().note_branch(cpu, source, target, kind)
        vcpu = source.guest or target.guest
        if vcpu:
            self.branches[-1].guest_tid = vcpu.tid
            if self.switch_state[vcpu.number] == RECORDED and kind not in ("call", "jmp"):
                self.switch_state[vcpu.number] = SETTLED
            if self.switch_state[vcpu.number] != SETTLED:
                self.branches[-1].note = "guest-switch-pending"

    def finished(self):
        seen = {b.guest_tid for b in self.branches if b.source.address < 1 << 63}
        return super().finished() and len(seen - {None}) == 4

    def write_extras(self, folder):
        super().write_extras(folder)
        out = PerfFile([self.dummy])
        out.add_time_conv(self.guest_clock)
        out.add_id_index([(0, -1), (1, -1)])
        add_kernel_mapping(out, self.guest_kernel, "[kernel.kallsyms]_text")
        for task in sum(self.guest_tasks, []):
            out.add_synthesized(pd.COMM, comm_body(task))
            out.add_synthesized(pd.MMAP2, file_mapping(task, task.ctx.space.codes[0]),
                                pd.MISC_USER)
        out.add(record(pd.FINISHED_INIT))
        out.add(b"".join(sum(self.guest_records, [])) + record(pd.FINISHED_ROUND))
        out.features.update({
            pd.F_HOSTNAME: header_string("toyguest"), pd.F_OSRELEASE: header_string(RELEASE),
            pd.F_ARCH: header_string("x86_64"), pd.F_NRCPUS: pack("II", 2, 2)})
        write_kcore_dir(folder / "guest.data/kcore_dir", self.guest_kernel)
        (folder / "guest.data/data").write_bytes(out.contents())
        (folder / "symfs/opt/guest").mkdir(parents=True)
        for path, image in self.guest_programs.items():
            (folder / "symfs" / path.lstrip("/")).write_bytes(image.elf)
        self.inject(folder, "-i", "perf.data.correlated", "-o", "perf.data.merged",
                    f"--guest-data=guest.data,{self.leader.pid},{self.offset % (1 << 64):#x}")

    def verify(self, referee):
        referee.check_correlation()
        referee.compare_guest_sideband("perf.data.merged")
