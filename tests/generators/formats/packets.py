"""Intel PT packets, and the settings that turn them on."""

# The bits of perf_event_attr.config, and where its fields begin.
PT, CYC, PWR_EVT, FUP_ON_PTW, MTC, TSC = 1, 1 << 1, 1 << 4, 1 << 5, 1 << 9, 1 << 10
NORETCOMP, PTW, BRANCH, EVENT = 1 << 11, 1 << 12, 1 << 13, 1 << 31
MTC_PERIOD_AT, CYC_THRESH_AT, PSB_PERIOD_AT = 14, 19, 24

TIP, TIP_PGE, TIP_PGD, FUP = 0x0d, 0x11, 0x01, 0x1d
PSB, PSBEND, OVF, TRACE_STOP = b"\x02\x82" * 8, b"\x02\x23", b"\x02\xf3", b"\x02\x83"

# The forms of an IP, and the bytes that each takes.
LOW_16, LOW_32, EXTENDED_48, LOW_48, FULL = 1, 2, 3, 4, 6
IP_BYTES = {LOW_16: 2, LOW_32: 4, EXTENDED_48: 6, LOW_48: 6, FULL: 8}


def le(value, size):
    return (value & ((1 << 8 * size) - 1)).to_bytes(size, "little")


def shortest_form(address, last_ip):
    """With no last IP, the shortest form that needs none."""
    changed = 1 << 63 if last_ip is None else address ^ last_ip
    return LOW_16 if changed < 1 << 16 else LOW_32 if changed < 1 << 32 else EXTENDED_48


def ip(opcode, form, address):
    return bytes([form << 5 | opcode]) + le(address, IP_BYTES[form])


def tnt(bits):
    """`bits` holds the outcomes, oldest first, below a stop bit."""
    return bytes([bits << 1]) if bits < 128 else b"\x02\xa3" + le(bits, 6)


def cyc(count):
    data = bytearray([(count & 31) << 3 | (count > 31) << 2 | 3])
    count >>= 5
    while count:
        data.append((count & 127) << 1 | (count > 127))
        count >>= 7
    return data


def tsc(ticks):
    return b"\x19" + le(ticks, 7)


def tma(ctc, fast_counter):
    return b"\x02\x73" + le(ctc, 2) + b"\0" + le(fast_counter, 2)


def mtc(count):
    return bytes([0x59, count & 255])


def cbr(ratio):
    return b"\x02\x03" + le(ratio, 2)


def mode_exec(bits, irq_on=False):
    return bytes([0x99, {64: 1, 32: 2}[bits] | irq_on << 2])


def mode_tsx(in_transaction, aborted=False):
    return bytes([0x99, 0x20 | aborted << 1 | in_transaction])


def ptw(payload, size, with_fup):
    return bytes([0x02, with_fup << 7 | (size == 8) << 5 | 0x12]) + le(payload, size)
