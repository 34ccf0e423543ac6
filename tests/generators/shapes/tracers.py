"""What PT and BTS record of the function in code.py.  A visit lasts from resume() to pause(), both in `main`."""

import struct

from tests.generators.formats import packets
from .code import CALL, RESUME, RETURN

PSB_BYTES, RETURN_STACK = 16 << 10, 64
NOT_TAKEN, TAKEN, TWICE_TAKEN = packets.tnt(0b10), packets.tnt(0b11), packets.tnt(0b111)


class Pt:
    def __init__(self, has_tsc):
        self.data, self.saved, self.next_psb = bytearray(), 0, 0
        self.last_ip, self.has_tsc, self.known_returns = None, has_tsc, 0

    def add_ip(self, opcode, address):
        self.data += packets.ip(opcode, packets.shortest_form(address, self.last_ip), address)
        self.last_ip = address

    def time(self, tsc):
        return packets.tsc(tsc) if self.has_tsc else b""

    def sync_if_due(self, tsc, ip=None):
        """`ip` is the next instruction, if tracing is on."""
        if self.saved + len(self.data) >= self.next_psb:
            self.next_psb = self.saved + len(self.data) + PSB_BYTES
            self.data += packets.PSB + self.time(tsc) + packets.mode_exec(64)
            self.last_ip, self.known_returns = None, 0
            if ip:
                self.add_ip(packets.FUP, ip)
            self.data += packets.PSBEND

    def resume(self, main, tsc):
        self.sync_if_due(tsc)
        self.data += self.time(tsc)
        self.add_ip(packets.TIP_PGE, main)

    def call(self, _caller, callee):
        self.data += NOT_TAKEN
        self.add_ip(packets.TIP, callee)
        self.known_returns = min(self.known_returns + 1, RETURN_STACK)

    def pass_branches(self, count):
        """So many conditional ones are not taken."""
        self.data += packets.tnt(1 << 6) * (count // 6) + packets.tnt(1 << count % 6) * bool(count % 6)

    def return_to(self, caller, _callee):
        if self.known_returns:
            self.known_returns -= 1
            self.data += TWICE_TAKEN
        else:
            self.data += TAKEN
            self.add_ip(packets.TIP, caller + RESUME)

    def pause(self, main):
        self.add_ip(packets.FUP, main)
        self.data.append(packets.TIP_PGD)


class Bts:
    RECORD = struct.Struct("<3Q")

    def __init__(self):
        self.data, self.saved = bytearray(), 0

    def add(self, source, target):
        self.data += self.RECORD.pack(source, target, 0)

    def resume(self, main, tsc):
        pass

    def call(self, caller, callee):
        self.add(caller + CALL, callee)

    def return_to(self, caller, callee):
        self.add(callee, callee + RETURN)
        self.add(callee + RETURN, caller + RESUME)
        self.add(caller + RESUME, caller)

    def pause(self, main):
        pass
