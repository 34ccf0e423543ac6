-- Makes a database of format 1 read as one of the current format. TEMP views work on a read-only file, and hide the
-- file's relations of the same names.
--
-- Each relation that is new, or has gained a column, needs a view here. Create it in "temp" and read from "main", and
-- write both out: for an attached database, src/report/shadows.c puts other names in their place.

-- No row continues another.

CREATE VIEW temp.calls AS SELECT *, 0 AS continues_id FROM main.calls;

CREATE VIEW temp.call_path_totals AS SELECT *, 0 AS resumed_rows FROM main.call_path_totals;

CREATE VIEW temp.resumed_calls (id, continues_id, first_id, is_guess, entry_time, entry_seen, suspended_time,
                                whole_insn_count, whole_off_cpu_time, whole_interrupt_time) AS
SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE VIEW temp.logical_calls AS
SELECT id, id AS last_id, thread_id, call_path_id, call_time, return_time, flags & 3 AS flags, 0 AS suspended_time,
       0 AS is_guess, insn_count, off_cpu_time, interrupt_time
FROM main.calls;

-- Inlined functions have neither totals nor frames.

CREATE VIEW temp.inlined_totals (dso_id, name, raw_name, runs, insn_count, self_insn_count, total_time, self_time) AS
SELECT 0, '', '', 0, 0, 0, 0, 0 WHERE 0;

CREATE VIEW temp.inlined_names (name, function) AS SELECT '', '' WHERE 0;

CREATE VIEW temp.inlined_lines (name, source_line_id) AS SELECT '', 0 WHERE 0;

CREATE VIEW temp.inline_paths (call_path_id, symbol_id, host_symbol_id) AS SELECT 0, 0, 0 WHERE 0;

-- It is neither a survey nor a zoom.

CREATE VIEW temp.unstored_calls (call_path_id, thread_id, calls) AS SELECT 0, 0, 0 WHERE 0;

CREATE VIEW temp.survey (threshold, duration, arguments) AS SELECT 0, '', '' WHERE 0;

CREATE VIEW temp.typical_calls (id, is_example) AS SELECT 0, 0 WHERE 0;

-- System calls have no names, and ordinary samples neither fields nor totals.

CREATE VIEW temp.syscall_names (call_path_id, name) AS SELECT 0, '' WHERE 0;

CREATE VIEW temp.tracepoint_fields (sample_id, tracepoint, field, value) AS SELECT 0, '', '', 0 WHERE 0;

CREATE VIEW temp.sample_totals (evsel_id, thread_id, comm_id, call_path_id, is_recursive, samples, period, self_samples,
                                self_period, total_time, self_time) AS
SELECT 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 WHERE 0;

CREATE VIEW temp.sampled_events (evsel_id, name, samples, period, is_default) AS SELECT 0, '', 0, 0, 0 WHERE 0;

-- What it has no table of is found by reading all.

CREATE VIEW temp.long_calls AS
SELECT id, iif(return_time, return_time - call_time, insn_count) AS length FROM main.calls WHERE length >= 1000;

-- These are as in schema/85-frames.sql.

CREATE VIEW temp.trace_gaps AS
SELECT id AS call_id, thread_id, since, call_time AS until
FROM (SELECT id, thread_id, call_time, lag(return_time) OVER (PARTITION BY thread_id ORDER BY id) AS since
      FROM main.calls WHERE parent_id = 0 AND id > 0)
WHERE call_time > since OR call_time = since AND (thread_id, since) IN (SELECT thread_id, time FROM main.errors);

CREATE VIEW temp.thread_switches AS
SELECT thread_out_id AS thread_id, time, cpu, 1 AS is_out, flags >> 1 AS is_preempted
FROM main.context_switches WHERE flags & 1 AND thread_out_id
UNION ALL
SELECT thread_in_id, time, cpu, 0, 0
FROM main.context_switches
WHERE thread_in_id AND (flags = 0 OR NOT EXISTS (SELECT 1 FROM main.context_switches WHERE flags = 0 AND id > 0));
