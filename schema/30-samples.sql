-- A trace has millions of samples but few distinct ones, and many in a row share their thread and time. So a
-- sample is stored as one small integer, which leads to its site and to its run.

-- A distinct sample: all but its thread and time.
CREATE TABLE _sites (
    count INTEGER DEFAULT 0, -- how often it happened, whether or not those samples are stored
    evsel_id INTEGER DEFAULT 0,
    period INTEGER DEFAULT 0,
    dso_id INTEGER DEFAULT 0,
    symbol_id INTEGER DEFAULT 0,
    sym_offset INTEGER DEFAULT 0,
    ip INTEGER DEFAULT 0,
    to_dso_id INTEGER DEFAULT 0,
    to_symbol_id INTEGER DEFAULT 0,
    to_sym_offset INTEGER DEFAULT 0,
    to_ip INTEGER DEFAULT 0,
    branch_type INTEGER DEFAULT 0,
    insn_count INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

CREATE TABLE _contexts (
    machine_id INTEGER DEFAULT 0,
    thread_id INTEGER DEFAULT 0,
    comm_id INTEGER DEFAULT 0,
    cpu INTEGER DEFAULT 0,
    in_tx INTEGER DEFAULT 0,
    flags INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

-- Up to 128 consecutive samples. The id is that of the first.
CREATE TABLE _runs (
    context_id INTEGER DEFAULT 0,
    time INTEGER DEFAULT 0,
    more INTEGER DEFAULT 0, -- samples after the first
    cycles INTEGER DEFAULT 0, -- they belong to the first
    call_path_id INTEGER DEFAULT 0,
    period INTEGER DEFAULT 0, -- where it varies too much to be the site's
    weight INTEGER DEFAULT 0,
    transaction_ INTEGER DEFAULT 0,
    data_src INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

CREATE INDEX _runs_by_time ON _runs (time);

-- The places in a run, from 0 to 127. They are here for SQLite's planner, which would take the range of ids in a run for
-- a 64th of the table, and so seldom go from runs to their rows. Through a column that is always 0, it believes what
-- sqlite_stat1 says of that column's index (src/db/indexes.c).
CREATE TABLE _places (
    zero_for_samples INTEGER DEFAULT 0,
    zero_for_calls INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

CREATE INDEX _places_for_samples ON _places (zero_for_samples);
CREATE INDEX _places_for_calls ON _places (zero_for_calls);

CREATE TABLE _samples (
    value INTEGER DEFAULT 0, -- 128 times the site's id, plus the sample's place in its run
    id INTEGER PRIMARY KEY
);

-- The join with the run is stated both ways, so that a filter on time, thread or CPU reads only the runs, and then
-- the samples of those that pass.
CREATE VIEW samples AS
SELECT s.id AS id, b.evsel_id AS evsel_id, c.machine_id AS machine_id, c.thread_id AS thread_id,
       c.comm_id AS comm_id, b.dso_id AS dso_id, b.symbol_id AS symbol_id, b.sym_offset AS sym_offset, b.ip AS ip,
       r.time AS time, c.cpu AS cpu, b.to_dso_id AS to_dso_id, b.to_symbol_id AS to_symbol_id,
       b.to_sym_offset AS to_sym_offset, b.to_ip AS to_ip, b.period + r.period AS period, r.weight AS weight,
       r.transaction_ AS transaction_, r.data_src AS data_src, b.branch_type AS branch_type, c.in_tx AS in_tx,
       r.call_path_id AS call_path_id, b.insn_count AS insn_count,
       CASE s.id WHEN r.id THEN r.cycles ELSE 0 END AS cyc_count, b.branch_type | c.flags AS flags
FROM _samples AS s
JOIN _runs AS r ON r.id = s.id - (s.value & 127)
JOIN _places AS n ON n.id = s.value & 127 AND n.zero_for_samples = r.more - r.more AND n.id <= r.more
                     AND s.id = r.id + n.id
JOIN _contexts AS c ON c.id = +r.context_id
CROSS JOIN _sites AS b ON b.id = s.value >> 7;

-- Each distinct branch once.
CREATE VIEW branch_totals AS
SELECT dso_id, symbol_id, sym_offset, ip, to_dso_id, to_symbol_id, to_sym_offset, to_ip, branch_type,
       sum(count) AS count
FROM _sites
WHERE branch_type <> 0
GROUP BY symbol_id, sym_offset, ip, to_symbol_id, to_sym_offset, to_ip, branch_type;

CREATE TABLE context_switches (
    id INTEGER PRIMARY KEY,
    machine_id INTEGER DEFAULT 0,
    time INTEGER DEFAULT 0,
    cpu INTEGER DEFAULT 0,
    thread_out_id INTEGER DEFAULT 0,
    comm_out_id INTEGER DEFAULT 0,
    thread_in_id INTEGER DEFAULT 0,
    comm_in_id INTEGER DEFAULT 0,
    flags INTEGER DEFAULT 0 -- 1 the record of the thread that leaves, 2 it was preempted
);
