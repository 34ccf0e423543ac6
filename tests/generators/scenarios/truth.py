"""Writes a scenario's true branches, events and context switches as .tsv files."""

# How far a decoded time may lie before the true one, and after it.
MAX_LAG_NS, MAX_LEAD_NS = 1000, 200


def table(path, columns, rows):
    lines = ["#" + columns.replace(" ", "\t")]
    lines += ["\t".join(map(str, row)) for row in rows]
    path.write_text("\n".join(lines) + "\n")


def write_truth(system, folder):
    ns = system.clock.ns

    def branch_row(b):
        vcpu = b.source.guest or b.target.guest
        return (b.pid, b.tid, b.cpu, f"{b.source.address:x}", f"{b.target.address:x}", b.kind,
                vcpu.machine if vcpu else "-", vcpu.number if vcpu else "-", b.guest_tid or "-",
                int(b.in_tx), ns(b.tsc), b.source.name, b.target.name, b.note)

    table(folder / "truth.tsv",
          "pid tid cpu from to kind machine vcpu guest_tid in_tx time_ns from_symbol to_symbol "
          "note",
          map(branch_row, sorted(system.branches, key=lambda b: b.tsc)))
    if system.happenings:
        table(folder / "events.tsv", "pid tid cpu event ip time_ns values", (
            (h.pid, h.tid, h.cpu, h.event, f"{h.ip:x}", ns(h.tsc),
             ",".join(f"{key}={value}" for key, value in h.values.items()) or "-")
            for h in sorted(system.happenings, key=lambda h: h.tsc)))
    if system.options.scope == "system":
        table(folder / "switches.tsv", "cpu old_tid new_tid out_record_ns switch_to_ns in_ns", (
            (s.cpu, s.old_tid, s.new_tid, ns(s.out_at), ns(s.at), ns(s.in_at))
            for s in system.switches if s.in_at))
