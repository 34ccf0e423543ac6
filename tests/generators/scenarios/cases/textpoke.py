"""The kernel modifies its own code."""

from tests.generators.formats import perfdata as pd
from tests.generators.formats.packets import le
from tests.generators.formats.perfdata import pack
from ..image import Code
from ..recording import Options
from ..system import System

NOP5 = bytes.fromhex("0f1f440000")
CALL, JMP = 0xe8, 0xe9
KSYMBOL_OOL, KSYMBOL_UNREGISTER = 2, 1


class TextPoke(System):
    """One CPU patches a static key, a static call and an ftrace site with the INT3 protocol
    while another runs through them.  A trampoline that is in no file is registered (KSYMBOL),
    filled (TEXT_POKE) and freed; other code under another name then takes its address."""

    options = Options("perf record -a -e intel_pt//")
    min_branches = 0
    tick_periods = (25, 40)
    sleep_periods = (1, 2)

    def populate(self):
        self.spawn("caller").affinity = 0
        self.spawn("tracectl").affinity = 1
        self.trampoline_at = 0xffffffffc0000000 + (self.rng.randrange(0x10, 0x800) << 12)
        self.trampoline = None
        key_target = self.kernel.hook_address("site_key_target")
        others = [("site_key", JMP, key_target),
                  ("site_call", CALL, self.kernel.symbols["pipe_write"])]
        self.rng.shuffle(others)
        self.story = [others[0],
                      ("site_fentry", CALL, ("ftrace_trampoline", "function_trace_call")),
                      others[1], ("site_fentry", None, None), "free",
                      ("site_fentry", CALL, ("kprobe_optinsn_page", "kprobe_ftrace_handler")),
                      ("site_key", None, None)]
        self.site = None            # the site last patched
        self.new_bytes = None       # while it holds INT3
        self.visits = 1             # of that site, in its present state

    def finished(self):
        return not self.story and self.new_bytes is None and self.visits >= 2

    def on_long_think(self, cpu):
        self.stall(cpu, 5)

    def on_long_wait(self, cpu):
        self.stall(cpu, 5)

    def on_cpus_synced(self, cpu):
        return self.new_bytes is None or self.visits > 0

    def on_pokes_left(self, cpu):
        return bool(self.story and self.visits)

    def on_ioctl_op(self, cpu):
        freeing = self.story[0] == "free"
        return self.kernel.symbols["ftrace_trampoline_free" if freeing else "text_poke_bp_batch"]

    def log_poke(self, cpu, address, old, new):
        self.log(cpu, pd.TEXT_POKE, pd.pad(pack("QHH", address, len(old), len(new)) + old + new),
                 pd.MISC_KERNEL, self.rec.text_pokes)

    def log_ksymbol(self, cpu, flags):
        code = self.trampoline
        self.log(cpu, pd.KSYMBOL, pack("QIHH", code.start, len(code.text), KSYMBOL_OOL, flags)
                 + pd.cstring(code.functions[0][2]), 0, self.rec.text_pokes)

    def make_trampoline(self, cpu, name, handler):
        image = self.build("trampoline", self.trampoline_at - self.slide, [f"HANDLER={handler}"],
                           against=self.kernel.image)
        text = image.text
        self.trampoline = Code(text, self.trampoline_at, [(0, len(text), name)], self.scratch)
        self.kernel_codes.append(self.trampoline)
        self.log_ksymbol(cpu, 0)
        self.spend(cpu, 40)
        self.log_poke(cpu, self.trampoline_at, b"", text)
        return self.trampoline_at

    def on_free_trampoline(self, cpu):
        self.story.pop(0)
        self.log_poke(cpu, self.trampoline_at, bytes(self.trampoline.text), b"")
        self.spend(cpu, 40)
        self.log_ksymbol(cpu, KSYMBOL_UNREGISTER)
        self.kernel_codes.remove(self.trampoline)

    def on_poke_prepare(self, cpu):
        site, opcode, target = self.story[0]
        if isinstance(target, tuple):
            self.story[0] = site, opcode, self.make_trampoline(cpu, *target)
            self.stall(cpu, 3)

    def on_poke_int3(self, cpu):
        site, self.opcode, self.target = self.story.pop(0)
        self.site, self.visits = self.kernel.hook_address(site), 0
        self.new_bytes = (bytes([self.opcode]) + le(self.target - self.site - 5, 4)
                          if self.opcode else NOP5)

    def on_poke_record(self, cpu):
        self.log_poke(cpu, self.site, self.kernel.read(self.site, 5), self.new_bytes)

    def on_poke_finish(self, cpu):
        self.kernel.patch(self.site, self.new_bytes)
        self.new_bytes, self.visits = None, 0

    def visit_site(self, cpu):
        if cpu.ctx.ip == self.site:
            self.visits += 1
            if self.new_bytes:
                return self.interrupt(cpu, "asm_exc_int3", 3)

    on_site_key = on_site_fentry = on_site_call = visit_site

    def on_emulate_poked(self, cpu):
        """The INT3 handler makes it look as if the new instruction had run."""
        index = cpu.ctx.frame_index()
        cpu.ctx.stack[index].ip = self.target or self.site + 5
        if self.opcode == CALL:
            cpu.ctx.stack.insert(index, self.site + 5)

    def verify(self, referee):
        referee.compare_branches()
        referee.control_without_records("TEXT_POKE", pd.TEXT_POKE)
