"""The sched:sched_switch tracepoint, as old versions of perf record it."""

from tests.generators.formats.perfdata import pack

SCHED_SWITCH_ID = 316


def sched_switch_tracing_data():
    """The HEADER_TRACING_DATA section, describing one tracepoint."""
    def fields(*rows):
        return "".join(f"\tfield:{decl};\toffset:{at};\tsize:{size};\tsigned:{signed};\n"
                       for decl, at, size, signed in rows)

    def sized(text):
        return pack("Q", len(text)) + text.encode()

    page = fields((" u64 timestamp", 0, 8, 0), (" local_t commit", 8, 8, 1),
                  (" int overwrite", 8, 1, 1), (" char data", 16, 4080, 1))
    layout = (
        f"name: sched_switch\nID: {SCHED_SWITCH_ID}\nformat:\n"
        + fields(("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
                 ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1))
        + "\n"
        + fields(("char prev_comm[16]", 8, 16, 1), ("pid_t prev_pid", 24, 4, 1),
                 ("int prev_prio", 28, 4, 1), ("long prev_state", 32, 8, 1),
                 ("char next_comm[16]", 40, 16, 1), ("pid_t next_pid", 56, 4, 1),
                 ("int next_prio", 60, 4, 1))
        + '\nprint fmt: "prev_comm=%s prev_pid=%d ==> next_comm=%s next_pid=%d", '
          "REC->prev_comm, REC->prev_pid, REC->next_comm, REC->next_pid\n")
    return (b"\x17\x08\x44tracing0.5\0" + pack("BBI", 0, 8, 4096)
            + b"header_page\0" + sized(page)
            + b"header_event\0" + sized("# compressed entry header\n")
            + pack("II", 0, 1) + b"sched\0" + pack("I", 1) + sized(layout)
            + pack("II", 0, 0))


def sched_switch_raw(prev, state, following):
    def task(t):
        return t.comm.encode().ljust(16, b"\0") + pack("II", t.tid, 120)

    return (pack("HBBI", SCHED_SWITCH_ID, 1, 0, prev.tid) + task(prev) + pack("Q", state)
            + task(following) + bytes(4))
