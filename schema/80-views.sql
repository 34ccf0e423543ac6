-- The same rows for people: names in place of ids, addresses in hexadecimal. These are the views of perf's exporter.

CREATE VIEW machines_view AS
SELECT id, pid, root_dir, CASE WHEN id = 0 THEN 'unknown' WHEN pid = -1 THEN 'host' ELSE 'guest' END AS host_or_guest
FROM machines;

CREATE VIEW threads_view AS
SELECT t.id AS id, t.machine_id AS machine_id, m.host_or_guest AS host_or_guest, t.process_id AS process_id,
       t.pid AS pid, t.tid AS tid
FROM threads AS t
JOIN machines_view AS m ON m.id = t.machine_id;

-- Each thread's last name.
CREATE VIEW thread_names AS
SELECT t.id AS thread_id, t.pid AS pid, t.tid AS tid, coalesce(c.comm, 'unknown') AS name
FROM threads AS t
LEFT JOIN (SELECT c_thread_id, comm, max(id) FROM comms GROUP BY c_thread_id) AS c ON c.c_thread_id = t.id;

CREATE VIEW comm_threads_view AS
SELECT l.comm_id AS comm_id, c.comm AS command, l.thread_id AS thread_id, t.pid AS pid, t.tid AS tid
FROM comm_threads AS l
JOIN comms AS c ON c.id = l.comm_id
JOIN threads AS t ON t.id = l.thread_id;

CREATE VIEW dsos_view AS
SELECT d.id AS id, d.machine_id AS machine_id, m.host_or_guest AS host_or_guest, d.short_name AS short_name,
       d.long_name AS long_name, d.build_id AS build_id
FROM dsos AS d
JOIN machines_view AS m ON m.id = d.machine_id;

CREATE VIEW symbols_view AS
SELECT s.id AS id, s.name AS name, d.short_name AS dso, s.dso_id AS dso_id, s.sym_start AS sym_start,
       s.sym_end AS sym_end, CASE s.binding WHEN 0 THEN 'local' WHEN 1 THEN 'global' ELSE 'weak' END AS binding
FROM symbols AS s
JOIN dsos AS d ON d.id = s.dso_id;

-- In the views of big relations, names are looked up by subqueries, which cost nothing unless they are selected.
CREATE VIEW samples_view AS
SELECT s.id AS id, s.time AS time, s.cpu AS cpu,
       (SELECT pid FROM threads WHERE id = s.thread_id) AS pid,
       (SELECT tid FROM threads WHERE id = s.thread_id) AS tid,
       (SELECT comm FROM comms WHERE id = s.comm_id) AS command,
       (SELECT name FROM selected_events WHERE id = s.evsel_id) AS event,
       printf('%x', s.ip) AS ip_hex,
       (SELECT name FROM symbols WHERE id = s.symbol_id) AS symbol,
       s.sym_offset AS sym_offset,
       (SELECT short_name FROM dsos WHERE id = s.dso_id) AS dso_short_name,
       printf('%x', s.to_ip) AS to_ip_hex,
       (SELECT name FROM symbols WHERE id = s.to_symbol_id) AS to_symbol,
       s.to_sym_offset AS to_sym_offset,
       (SELECT short_name FROM dsos WHERE id = s.to_dso_id) AS to_dso_short_name,
       (SELECT name FROM branch_types WHERE id = s.branch_type) AS branch_type_name,
       s.in_tx AS in_tx, s.insn_count AS insn_count, s.cyc_count AS cyc_count,
       coalesce(round(1.0 * s.insn_count / s.cyc_count, 2), 0.0) AS IPC, s.flags AS flags
FROM samples AS s;

CREATE VIEW call_paths_view AS
SELECT c.id AS id, printf('%x', c.ip) AS ip, c.symbol_id AS symbol_id, s.name AS symbol, s.dso_id AS dso_id,
       s.dso AS dso_short_name, c.parent_id AS parent_id, printf('%x', p.ip) AS parent_ip,
       p.symbol_id AS parent_symbol_id, ps.name AS parent_symbol, ps.dso_id AS parent_dso_id,
       ps.dso AS parent_dso_short_name
FROM call_paths AS c
JOIN symbols_view AS s ON s.id = c.symbol_id
JOIN call_paths AS p ON p.id = c.parent_id
JOIN symbols_view AS ps ON ps.id = p.symbol_id;

CREATE VIEW calls_view AS
SELECT c.id AS id, c.thread_id AS thread_id,
       (SELECT pid FROM threads WHERE id = c.thread_id) AS pid,
       (SELECT tid FROM threads WHERE id = c.thread_id) AS tid,
       (SELECT comm FROM comms WHERE id = c.comm_id) AS command,
       c.call_path_id AS call_path_id, printf('%x', p.ip) AS ip, p.symbol_id AS symbol_id, s.name AS symbol,
       c.call_time AS call_time, c.return_time AS return_time, c.return_time - c.call_time AS elapsed_time,
       c.branch_count AS branch_count, c.insn_count AS insn_count, c.cyc_count AS cyc_count,
       coalesce(round(1.0 * c.insn_count / c.cyc_count, 2), 0.0) AS IPC, c.call_id AS call_id,
       c.return_id AS return_id,
       CASE c.flags WHEN 0 THEN '' WHEN 1 THEN 'no call' WHEN 2 THEN 'no return' WHEN 3 THEN 'no call/return'
                    ELSE 'jump' END AS flags,
       c.parent_call_path_id AS parent_call_path_id, c.parent_id AS parent_id
FROM calls AS c
JOIN call_paths AS p ON p.id = c.call_path_id
JOIN symbols AS s ON s.id = p.symbol_id;

CREATE VIEW context_switches_view AS
SELECT s.id AS id, s.machine_id AS machine_id, s.time AS time, s.cpu AS cpu,
       old.pid AS pid_out, old.tid AS tid_out, (SELECT comm FROM comms WHERE id = s.comm_out_id) AS comm_out,
       new.pid AS pid_in, new.tid AS tid_in, (SELECT comm FROM comms WHERE id = s.comm_in_id) AS comm_in,
       CASE s.flags WHEN 0 THEN 'in' WHEN 1 THEN 'out' WHEN 3 THEN 'out preempt' ELSE s.flags END AS flags
FROM context_switches AS s
JOIN threads AS old ON old.id = s.thread_out_id
JOIN threads AS new ON new.id = s.thread_in_id;

CREATE VIEW ptwrite_view AS
SELECT e.id AS id, s.time AS time, s.cpu AS cpu, printf('%x', e.payload) AS payload_hex,
       CASE WHEN e.exact_ip THEN 'True' ELSE 'False' END AS exact_ip
FROM ptwrite AS e
JOIN samples AS s ON s.id = e.id;

CREATE VIEW cbr_view AS
SELECT e.id AS id, s.time AS time, s.cpu AS cpu, e.cbr AS cbr, e.mhz AS mhz, e.percent AS percent
FROM cbr AS e
JOIN samples AS s ON s.id = e.id;

CREATE VIEW mwait_view AS
SELECT e.id AS id, s.time AS time, s.cpu AS cpu, printf('%x', e.hints) AS hints_hex,
       printf('%x', e.extensions) AS extensions_hex
FROM mwait AS e
JOIN samples AS s ON s.id = e.id;

CREATE VIEW pwre_view AS
SELECT e.id AS id, s.time AS time, s.cpu AS cpu, e.cstate AS cstate, e.subcstate AS subcstate,
       CASE WHEN e.hw THEN 'True' ELSE 'False' END AS hw
FROM pwre AS e
JOIN samples AS s ON s.id = e.id;

CREATE VIEW exstop_view AS
SELECT e.id AS id, s.time AS time, s.cpu AS cpu, CASE WHEN e.exact_ip THEN 'True' ELSE 'False' END AS exact_ip
FROM exstop AS e
JOIN samples AS s ON s.id = e.id;

CREATE VIEW pwrx_view AS
SELECT e.id AS id, s.time AS time, s.cpu AS cpu, e.deepest_cstate AS deepest_cstate, e.last_cstate AS last_cstate,
       CASE e.wake_reason WHEN 1 THEN 'Interrupt' WHEN 2 THEN 'Timer Deadline' WHEN 4 THEN 'Monitored Address'
                          WHEN 8 THEN 'HW' ELSE e.wake_reason END AS wake_reason
FROM pwrx AS e
JOIN samples AS s ON s.id = e.id;

-- A column that does not go with the row's event is empty text.
CREATE VIEW power_events_view AS
SELECT id, time, cpu, 'cbr' AS event, cbr, mhz, percent, '' AS hints_hex, '' AS extensions_hex, '' AS cstate,
       '' AS subcstate, '' AS hw, '' AS exact_ip, '' AS deepest_cstate, '' AS last_cstate, '' AS wake_reason
FROM cbr_view
UNION ALL
SELECT id, time, cpu, 'mwait', '', '', '', hints_hex, extensions_hex, '', '', '', '', '', '', '' FROM mwait_view
UNION ALL
SELECT id, time, cpu, 'pwre', '', '', '', '', '', cstate, subcstate, hw, '', '', '', '' FROM pwre_view
UNION ALL
SELECT e.id, s.time, s.cpu, 'exstop', '', '', '', '', '', '', '', '', e.exact_ip, '', '', ''
FROM exstop AS e
JOIN samples AS s ON s.id = e.id
UNION ALL
SELECT id, time, cpu, 'pwrx', '', '', '', '', '', '', '', '', '', deepest_cstate, last_cstate, wake_reason
FROM pwrx_view
ORDER BY id;
