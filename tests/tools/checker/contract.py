"""What SQL is promised to see: the relations of perf's exporter, and ours."""


def _columns(**relations):
    return {name: columns.split() for name, columns in relations.items()}


TABLES = _columns(
    selected_events="id name",
    machines="id pid root_dir",
    threads="id machine_id process_id pid tid",
    comms="id comm c_thread_id c_time exec_flag has_calls",
    comm_threads="id comm_id thread_id",
    dsos="id machine_id short_name long_name build_id",
    symbols="id dso_id sym_start sym_end binding name",
    branch_types="id name",
    samples="id time cyc_count call_path_id evsel_id machine_id thread_id comm_id cpu dso_id symbol_id sym_offset ip "
            "to_dso_id to_symbol_id to_sym_offset to_ip branch_type in_tx insn_count flags",
    call_paths="id parent_id symbol_id ip",
    calls="id thread_id comm_id call_path_id call_time return_time branch_count call_id return_id "
          "parent_call_path_id flags parent_id insn_count cyc_count "
          "kind depth last_descendant_id self_time off_cpu_time interrupt_time",
    context_switches="id machine_id time cpu thread_out_id comm_out_id thread_in_id comm_in_id flags",
    ptwrite="id payload exact_ip",
    cbr="id cbr mhz percent",
    mwait="id hints extensions",
    pwre="id cstate subcstate hw",
    exstop="id exact_ip",
    pwrx="id deepest_cstate last_cstate wake_reason",
    errors="id kind time cpu thread_id sample_id ip dso_id count message",
    error_kinds="kind meaning remedy",
    meta="key value")

VIEWS = _columns(
    machines_view="id pid root_dir host_or_guest",
    threads_view="id machine_id host_or_guest process_id pid tid",
    comm_threads_view="comm_id command thread_id pid tid",
    dsos_view="id machine_id host_or_guest short_name long_name build_id",
    symbols_view="id name dso dso_id sym_start sym_end binding",
    samples_view="id time cpu pid tid command event ip_hex symbol sym_offset dso_short_name to_ip_hex to_symbol "
                 "to_sym_offset to_dso_short_name branch_type_name in_tx insn_count cyc_count IPC flags",
    call_paths_view="id ip symbol_id symbol dso_id dso_short_name parent_id parent_ip parent_symbol_id "
                    "parent_symbol parent_dso_id parent_dso_short_name",
    calls_view="id thread_id pid tid command call_path_id ip symbol_id symbol call_time return_time elapsed_time "
               "branch_count insn_count cyc_count IPC call_id return_id flags parent_call_path_id parent_id",
    context_switches_view="id machine_id time cpu pid_out tid_out comm_out pid_in tid_in comm_in flags",
    ptwrite_view="id time cpu payload_hex exact_ip",
    cbr_view="id time cpu cbr mhz percent",
    mwait_view="id time cpu hints_hex extensions_hex",
    pwre_view="id time cpu cstate subcstate hw",
    exstop_view="id time cpu exact_ip",
    pwrx_view="id time cpu deepest_cstate last_cstate wake_reason",
    power_events_view="id time cpu event cbr mhz percent hints_hex extensions_hex cstate subcstate hw exact_ip "
                      "deepest_cstate last_cstate wake_reason")

# Must exist, but no group reads them.
UNREAD_COLUMNS = _columns(samples="period weight transaction_ data_src")

FORBIDDEN_COLUMNS = {"calls": "symbol_id", "samples": "tid", "threads": "name", "symbols": "cpu"}
LOOKUP_TABLES = "selected_events machines threads comms dsos symbols branch_types call_paths".split()
PAYLOAD_TABLES = "ptwrite cbr mwait pwre exstop pwrx".split()

TEXT_COLUMNS = set("name root_dir comm short_name long_name build_id kind message meaning remedy key".split())
# Columns that may hold any type, or NULL.
LOOSE_COLUMNS = {("comms", "has_calls"), ("cbr", "mhz"), ("cbr", "percent"), ("errors", "cpu"), ("errors", "ip"),
                 ("meta", "value"), ("machines", "root_dir"), ("dsos", "build_id")}

# The table that a column of this name points into; parent_id points into its own.
REFERENCES = {column: table for table, columns in _columns(
    selected_events="evsel_id",
    machines="machine_id",
    threads="thread_id process_id c_thread_id thread_out_id thread_in_id",
    comms="comm_id comm_out_id comm_in_id",
    dsos="dso_id to_dso_id",
    symbols="symbol_id to_symbol_id",
    branch_types="branch_type",
    call_paths="call_path_id parent_call_path_id",
    samples="sample_id call_id return_id",
    calls="last_descendant_id").items() for column in columns}

ERROR_KINDS = set("overflow lost-data snapshot-gap missing-code wrong-code mismatch bad-packet bad-record "
                  "truncated-file unsupported".split())

HOST_PID, ROOT_PATH = -1, 1

FRAME_KINDS = set("call jump syscall interrupt signal vm untraced".split())
NO_CALL, NO_RETURN, BY_JUMP = 1, 2, 4

# The bits of branch_type.
BRANCH, CALL, RETURN, CONDITIONAL, SYSTEM, ASYNC, INTERRUPT, ABORT, BEGIN, END, _, VM_ENTRY, VM_EXIT = (
    1 << bit for bit in range(13))

BRANCH_TYPES = {
    "jmp": BRANCH, "jcc": BRANCH | CONDITIONAL, "call": BRANCH | CALL, "return": BRANCH | RETURN,
    "syscall": BRANCH | CALL | SYSTEM, "sysret": BRANCH | RETURN | SYSTEM,
    "interrupt": BRANCH | CALL | ASYNC | INTERRUPT, "iret": BRANCH | RETURN | INTERRUPT,
    "async": BRANCH | ASYNC, "abort": BRANCH | ABORT, "begin": BRANCH | BEGIN,
    "vmentry": BRANCH | CALL | VM_ENTRY, "vmexit": BRANCH | CALL | ASYNC | VM_EXIT}


def branch_types_for(kind):
    """The masks that may stand for a kind in truth.tsv.  perf's versions differ on two of them."""
    if kind == "end+async":
        return {END | BRANCH_TYPES[name] for name in ("jmp", "async", "interrupt")}
    if kind.startswith("end+"):
        return {END | BRANCH_TYPES[kind[4:]]}
    return {BRANCH_TYPES[kind], BRANCH_TYPES[kind] & ~ASYNC} if kind == "vmexit" else {BRANCH_TYPES[kind]}


def kind_of(branch_type):
    """A name for messages."""
    name = next((name for name, mask in BRANCH_TYPES.items() if mask == branch_type & ~END), None)
    return "end+" * bool(branch_type & END) + name if name else f"type {branch_type}"
