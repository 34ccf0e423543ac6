-- What samples other than branches carry. In each table the id is the sample's.

CREATE TABLE ptwrite (
    id INTEGER PRIMARY KEY,
    payload INTEGER DEFAULT 0,
    exact_ip INTEGER DEFAULT 0
);

CREATE TABLE cbr (
    id INTEGER PRIMARY KEY,
    cbr INTEGER DEFAULT 0,
    mhz INTEGER DEFAULT 0,
    percent INTEGER DEFAULT 0 -- of the highest frequency without turbo
);

CREATE TABLE mwait (
    id INTEGER PRIMARY KEY,
    hints INTEGER DEFAULT 0,
    extensions INTEGER DEFAULT 0
);

CREATE TABLE pwre (
    id INTEGER PRIMARY KEY,
    cstate INTEGER DEFAULT 0,
    subcstate INTEGER DEFAULT 0,
    hw INTEGER DEFAULT 0
);

CREATE TABLE exstop (
    id INTEGER PRIMARY KEY,
    exact_ip INTEGER DEFAULT 0
);

CREATE TABLE pwrx (
    id INTEGER PRIMARY KEY,
    deepest_cstate INTEGER DEFAULT 0,
    last_cstate INTEGER DEFAULT 0,
    wake_reason INTEGER DEFAULT 0
);

CREATE TABLE _transactions (
    id INTEGER PRIMARY KEY,
    step INTEGER DEFAULT 0
);

CREATE VIEW transactions AS
SELECT id, CASE step WHEN 0 THEN 'begin' WHEN 1 THEN 'commit' ELSE 'abort' END AS step FROM _transactions;

CREATE TABLE _evt (
    id INTEGER PRIMARY KEY,
    type INTEGER DEFAULT 0,
    vector INTEGER DEFAULT 0,
    exact_ip INTEGER DEFAULT 0,
    fault_address INTEGER DEFAULT 0,
    exit_qualification INTEGER DEFAULT 0,
    exit_reason INTEGER DEFAULT 0
);

-- Event Trace.
CREATE VIEW evt AS
SELECT id, type,
       CASE type WHEN 1 THEN 'INTR' WHEN 2 THEN 'IRET' WHEN 3 THEN 'SMI' WHEN 4 THEN 'RSM' WHEN 5 THEN 'SIPI'
                 WHEN 6 THEN 'INIT' WHEN 7 THEN 'VMENTRY' WHEN 8 THEN 'VMEXIT' WHEN 9 THEN 'VMEXIT_INTR'
                 WHEN 10 THEN 'SHUTDOWN' WHEN 12 THEN 'UINTR' WHEN 13 THEN 'UIRET' WHEN 14 THEN 'SWINTR'
                 WHEN 15 THEN 'SYSCALL' ELSE 'unknown' END AS type_name,
       vector, exact_ip, fault_address, exit_qualification, exit_reason
FROM _evt;

-- Changes of the interrupt flag.
CREATE TABLE iflag (
    id INTEGER PRIMARY KEY,
    old_flag INTEGER DEFAULT 0,
    new_flag INTEGER DEFAULT 0,
    by_branch INTEGER DEFAULT 0
);

-- A sample has many rows in `_registers`, `_branch_stacks` and `_field_values`. Their ids are 1024 times the
-- sample's plus a number, which spares them an index.

CREATE TABLE _registers (
    id INTEGER PRIMARY KEY,
    value INTEGER DEFAULT 0
);

CREATE TABLE _x86_registers (
    id INTEGER PRIMARY KEY,
    name TEXT
);

INSERT INTO _x86_registers VALUES
    (0, 'ax'), (1, 'bx'), (2, 'cx'), (3, 'dx'), (4, 'si'), (5, 'di'), (6, 'bp'), (7, 'sp'), (8, 'ip'), (9, 'flags'),
    (10, 'cs'), (11, 'ss'), (12, 'ds'), (13, 'es'), (14, 'fs'), (15, 'gs'), (16, 'r8'), (17, 'r9'), (18, 'r10'),
    (19, 'r11'), (20, 'r12'), (21, 'r13'), (22, 'r14'), (23, 'r15');

CREATE VIEW registers AS
SELECT s.id AS sample_id, r.id & 1023 AS number,
       coalesce((SELECT name FROM _x86_registers
                 WHERE id = r.id & 1023
                   AND NOT EXISTS (SELECT 1 FROM meta WHERE key = 'arch' AND meta.value NOT LIKE '%86%')),
                'register ' || (r.id & 1023)) AS name,
       r.value AS value
FROM _registers AS r
JOIN _samples AS s ON s.id = r.id >> 10 AND r.id BETWEEN s.id << 10 AND (s.id << 10) + 1023;

CREATE TABLE _branch_stacks (
    id INTEGER PRIMARY KEY,
    from_ip INTEGER DEFAULT 0,
    to_ip INTEGER DEFAULT 0,
    mispredicted INTEGER DEFAULT 0,
    cycles INTEGER DEFAULT 0
);

CREATE VIEW branch_stacks AS
SELECT s.id AS sample_id, b.id & 1023 AS position, b.from_ip AS from_ip, b.to_ip AS to_ip,
       b.mispredicted AS mispredicted, b.cycles AS cycles
FROM _branch_stacks AS b
JOIN _samples AS s ON s.id = b.id >> 10 AND b.id BETWEEN s.id << 10 AND (s.id << 10) + 1023;

CREATE TABLE _field_names (
    id INTEGER PRIMARY KEY,
    tracepoint TEXT,
    name TEXT
);

CREATE TABLE _field_values (
    field_id INTEGER,
    value,
    id INTEGER PRIMARY KEY
);

CREATE VIEW tracepoint_fields AS
SELECT s.id AS sample_id, n.tracepoint AS tracepoint, n.name AS field, v.value AS value
FROM _field_values AS v
JOIN _field_names AS n ON n.id = +v.field_id
JOIN _samples AS s ON s.id = v.id >> 10 AND v.id BETWEEN s.id << 10 AND (s.id << 10) + 1023;

-- Sums over ordinary and PEBS samples, for each call path that is, or begins, the call chain of some.
CREATE TABLE sample_totals (
    evsel_id INTEGER DEFAULT 0,
    thread_id INTEGER DEFAULT 0,
    comm_id INTEGER DEFAULT 0,
    call_path_id INTEGER DEFAULT 0,
    is_recursive INTEGER DEFAULT 0,
    samples INTEGER DEFAULT 0,
    period INTEGER DEFAULT 0,
    self_samples INTEGER DEFAULT 0,
    self_period INTEGER DEFAULT 0,
    total_time INTEGER DEFAULT 0,
    self_time INTEGER DEFAULT 0
);

-- The events of those, and the sums over all their samples.
CREATE VIEW sampled_events AS
SELECT evsel_id, name, sum(self_samples) AS samples, sum(self_period) AS period,
       row_number() OVER (ORDER BY sum(self_samples) DESC, evsel_id) = 1
           AND NOT EXISTS (SELECT 1 FROM function_totals) AS is_default
FROM sample_totals
JOIN selected_events ON id = evsel_id
GROUP BY evsel_id;

-- What each guest's TSC had added to the host's. Only the low 56 bits can be told from a trace.
CREATE TABLE tsc_offsets (
    id INTEGER PRIMARY KEY,
    vmcs INTEGER DEFAULT 0, -- as in the VMCS packet; 0 for all others
    tsc_offset INTEGER DEFAULT 0
);
