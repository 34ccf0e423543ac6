-- Frames as the queries in queries/ want them: a suspended call as one, and an inlined function with its host.

-- A call's last row knows all of it. Only a row that did not return can have been continued.
CREATE VIEW logical_calls AS
SELECT coalesce(r.first_id, c.id) AS id, c.id AS last_id,
       iif(r.id IS NULL, c.thread_id, (SELECT thread_id FROM calls WHERE id = r.first_id)) AS thread_id,
       c.call_path_id AS call_path_id, coalesce(r.entry_time, c.call_time) AS call_time, c.return_time AS return_time,
       coalesce(NOT r.entry_seen, c.flags & 1) + (c.flags & 2) AS flags,
       coalesce(r.suspended_time, 0) AS suspended_time, coalesce(r.is_guess, 0) AS is_guess,
       coalesce(r.whole_insn_count, c.insn_count) AS insn_count,
       coalesce(r.whole_off_cpu_time, c.off_cpu_time) AS off_cpu_time,
       coalesce(r.whole_interrupt_time, c.interrupt_time) AS interrupt_time
FROM calls AS c
LEFT JOIN resumed_calls AS r ON r.id = iif(c.flags & 1, c.id, NULL)
WHERE c.flags & 2 = 0 OR c.id NOT IN (SELECT continues_id FROM resumed_calls);

-- The host is the nearest function above that was not inlined.
CREATE VIEW inline_paths AS
WITH RECURSIVE
inlined (id) AS (SELECT call_path_id FROM _call_groups WHERE kind = FRAME_KIND(inline)),
hosted (call_path_id, symbol_id, host_symbol_id) AS (
    SELECT p.id, p.symbol_id, above.symbol_id
    FROM call_paths AS p
    JOIN call_paths AS above ON above.id = p.parent_id
    WHERE p.id IN inlined AND +p.parent_id NOT IN inlined
    UNION ALL
    SELECT p.id, p.symbol_id, host_symbol_id
    FROM hosted
    CROSS JOIN call_paths AS p ON p.parent_id = hosted.call_path_id
    WHERE +p.id IN inlined
)
SELECT call_path_id, symbol_id, host_symbol_id FROM hosted;

-- The outermost frames that begin after some time in which their thread was not followed, or after a hole that took none.
CREATE VIEW trace_gaps AS
SELECT id AS call_id, thread_id, since, call_time AS until
FROM (SELECT id, thread_id, call_time, lag(return_time) OVER (PARTITION BY thread_id ORDER BY id) AS since
      FROM calls WHERE parent_id = 0 AND id > 0)
WHERE call_time > since OR call_time = since AND (thread_id, since) IN (SELECT thread_id, time FROM errors);

-- Each switch as its own thread's. The tracepoint's one record stands for both threads.
CREATE VIEW thread_switches AS
SELECT thread_out_id AS thread_id, time, cpu, 1 AS is_out, flags >> 1 AS is_preempted
FROM context_switches WHERE flags & 1 AND thread_out_id
UNION ALL
SELECT thread_in_id, time, cpu, 0, 0
FROM context_switches
WHERE thread_in_id AND (flags = 0 OR NOT EXISTS (SELECT 1 FROM context_switches WHERE flags = 0 AND id > 0));
