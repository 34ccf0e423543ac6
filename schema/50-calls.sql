-- Frames. What many of them share is in their group, and the rest is stored as small differences.
--
-- The kinds of frame are spelt in src/calls/frame.c. src/db/schema.c puts them in place of the two upper-case names in
-- the views.

CREATE TABLE call_paths (
    id INTEGER PRIMARY KEY,
    parent_id INTEGER DEFAULT 0,
    symbol_id INTEGER DEFAULT 0,
    ip INTEGER DEFAULT 0 -- only where the function has no name
);

CREATE INDEX _call_paths_by_parent ON call_paths (parent_id);
CREATE INDEX _call_paths_by_symbol ON call_paths (symbol_id);

-- The frames of one thread, command, call path and kind whose parents are in one group.
CREATE TABLE _call_groups (
    parent_id INTEGER DEFAULT 0,
    thread_id INTEGER DEFAULT 0,
    comm_id INTEGER DEFAULT 0,
    call_path_id INTEGER DEFAULT 0,
    parent_call_path_id INTEGER DEFAULT 0,
    kind INTEGER DEFAULT 0,
    depth INTEGER DEFAULT 0,
    calls INTEGER DEFAULT 0,
    branch_count INTEGER DEFAULT 0,
    insn_count INTEGER DEFAULT 0,
    self_insn_count INTEGER DEFAULT 0,
    total_time INTEGER DEFAULT 0,
    self_time INTEGER DEFAULT 0,
    max_time INTEGER DEFAULT 0,
    cyc_count INTEGER DEFAULT 0,
    self_cyc_count INTEGER DEFAULT 0,
    off_cpu_time INTEGER DEFAULT 0,
    interrupt_time INTEGER DEFAULT 0,
    resumed_rows INTEGER DEFAULT 0,
    unstored INTEGER DEFAULT 0, -- of the calls, those that a survey leaves out
    id INTEGER PRIMARY KEY
);

CREATE INDEX _call_groups_by_parent ON _call_groups (parent_id);
CREATE INDEX _call_groups_by_path ON _call_groups (call_path_id);
CREATE INDEX _call_groups_by_parent_path ON _call_groups (parent_call_path_id);

-- Up to 128 consecutive frames that began at one time. The id is that of the first.
CREATE TABLE _call_runs (
    time INTEGER DEFAULT 0,
    more INTEGER DEFAULT 0, -- frames after the first
    id INTEGER PRIMARY KEY
);

CREATE INDEX _call_runs_by_time ON _call_runs (time);

-- Columns that are mostly 0 come last. Row 0 stands as the parent of all roots.
CREATE TABLE _calls (
    group_id INTEGER DEFAULT 0,
    call_id INTEGER DEFAULT 0,
    place INTEGER DEFAULT 0, -- in its run
    up INTEGER DEFAULT 0, -- its id less its parent's
    branch_count INTEGER DEFAULT 0,
    insn_count INTEGER DEFAULT 0,
    descendants INTEGER DEFAULT 0,
    elapsed INTEGER DEFAULT 0,
    children_time INTEGER DEFAULT 0,
    others INTEGER DEFAULT 0, -- return_id less call_id and branch_count
    cyc_count INTEGER DEFAULT 0,
    flags INTEGER DEFAULT 0,
    off_cpu_time INTEGER DEFAULT 0,
    interrupt_time INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

CREATE INDEX _calls_by_group ON _calls (group_id);

-- The rows of `calls` that last 1 us or more; without timestamps, 1,000 instructions.
CREATE TABLE long_calls (
    id INTEGER PRIMARY KEY,
    length INTEGER DEFAULT 0
);

-- The rows of `calls` that continue a suspended call. The sums are from its entry to the end of this row.
CREATE TABLE resumed_calls (
    id INTEGER PRIMARY KEY,
    continues_id INTEGER DEFAULT 0,
    first_id INTEGER DEFAULT 0,
    is_guess INTEGER DEFAULT 0,
    entry_time INTEGER DEFAULT 0,
    entry_seen INTEGER DEFAULT 0,
    suspended_time INTEGER DEFAULT 0,
    whole_insn_count INTEGER DEFAULT 0,
    whole_off_cpu_time INTEGER DEFAULT 0,
    whole_interrupt_time INTEGER DEFAULT 0
);

-- A frame's children are the rows of the groups below its own, within its subtree's range of ids. The join with the
-- parent says so, which lets the one index find them. The join with the run is stated both ways, as in `samples`.
CREATE VIEW calls AS
SELECT c.id AS id, g.thread_id AS thread_id, g.comm_id AS comm_id, g.call_path_id AS call_path_id,
       t.time AS call_time, t.time + c.elapsed AS return_time,
       c.branch_count AS branch_count, c.call_id AS call_id, c.call_id + c.branch_count + c.others AS return_id,
       g.parent_call_path_id AS parent_call_path_id, c.flags + 4 * (g.kind = FRAME_KIND(jump)) AS flags, p.id AS parent_id,
       c.insn_count AS insn_count, c.cyc_count AS cyc_count,
       FRAME_KIND_NAME(g.kind) AS kind,
       g.depth AS depth, c.id + c.descendants AS last_descendant_id, c.elapsed - c.children_time AS self_time,
       c.off_cpu_time AS off_cpu_time, c.interrupt_time AS interrupt_time,
       CASE WHEN c.flags & 1 THEN coalesce((SELECT r.continues_id FROM resumed_calls AS r WHERE r.id = c.id), 0)
            ELSE 0 END AS continues_id
FROM _calls AS c
JOIN _call_runs AS t ON t.id = c.id - c.place
JOIN _places AS n ON n.id = +c.place AND n.zero_for_calls = t.more - t.more AND n.id <= t.more AND c.id = t.id + n.id
JOIN _call_groups AS g ON g.id = c.group_id
JOIN _calls AS p ON p.id = c.id - c.up AND p.group_id = g.parent_id AND c.id BETWEEN p.id AND p.id + p.descendants;

-- Sums over the frames of each call path, thread and kind, without reading them.
CREATE VIEW call_path_totals AS
SELECT call_path_id, parent_call_path_id, thread_id, comm_id,
       FRAME_KIND_NAME(kind) AS kind,
       depth, sum(calls) AS calls, sum(total_time) AS total_time, sum(self_time) AS self_time,
       max(max_time) AS max_time, sum(off_cpu_time) AS off_cpu_time, sum(interrupt_time) AS interrupt_time,
       sum(branch_count) AS branch_count, sum(insn_count) AS insn_count, sum(self_insn_count) AS self_insn_count,
       sum(cyc_count) AS cyc_count, sum(self_cyc_count) AS self_cyc_count, sum(resumed_rows) AS resumed_rows
FROM _call_groups
WHERE id <> 0
GROUP BY call_path_id, parent_call_path_id, thread_id, comm_id, _call_groups.kind;

-- Which system calls the frames of kind `syscall` on a call path were. A name is empty where one cannot be told.
CREATE TABLE syscall_names (
    call_path_id INTEGER,
    name TEXT
);

-- A frame within another of the same function adds only to `calls`, `max_time` and the self columns.
CREATE TABLE function_totals (
    symbol_id INTEGER PRIMARY KEY,
    calls INTEGER DEFAULT 0,
    total_time INTEGER DEFAULT 0,
    self_time INTEGER DEFAULT 0,
    max_time INTEGER DEFAULT 0,
    off_cpu_time INTEGER DEFAULT 0,
    interrupt_time INTEGER DEFAULT 0,
    branch_count INTEGER DEFAULT 0,
    insn_count INTEGER DEFAULT 0,
    self_insn_count INTEGER DEFAULT 0,
    cyc_count INTEGER DEFAULT 0,
    self_cyc_count INTEGER DEFAULT 0
);
