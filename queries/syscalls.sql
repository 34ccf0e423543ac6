-- Who made system calls, and how long did they take?
--
-- A row is for the function that made them, usually the C library's wrapper. A system call's name is that of the kernel's
-- handler if the kernel was traced, or else that of the constant which the code loads for it.
--
-- Needs: calls
-- Brief: function
-- If empty: the trace shows no system call; BTS of user space alone may not
--
-- Parameters:
--   by [function|syscall] with syscall, a function has a row for each that it made; function by default
--   tid [id] only this thread
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   total [ns] in the kernel or switched out
--   max [ns] of the longest
--   off_cpu [ns] of the total, switched out
--   calls [count] system calls
--   tid [id] the thread
--   thread [text] its last name
--   function [text] that made them, itself or in code inlined into it
--   syscall [text] their names, with `?` for one that cannot be told; NULL if none can
WITH
made AS (
    SELECT c.*, coalesce(inlined.host_symbol_id, above.symbol_id) AS symbol_id, iif(:by = 'syscall', n.names, NULL) AS names
    FROM call_path_totals AS c
    JOIN call_paths AS above ON above.id = c.parent_call_path_id
    LEFT JOIN inline_paths AS inlined ON inlined.call_path_id = above.id
    LEFT JOIN (SELECT call_path_id, group_concat(name) AS names FROM syscall_names GROUP BY 1) AS n
        ON n.call_path_id = c.call_path_id
    WHERE c.kind = 'syscall'
),
named AS (
    SELECT thread_id, symbol_id, names, nullif(group_concat(iif(name = '', '?', name), ', '), '?') AS syscall
    FROM (SELECT DISTINCT thread_id, symbol_id, names, name FROM made JOIN syscall_names USING (call_path_id)
          ORDER BY 1, 2, 3, 4 LIMIT -1)
    GROUP BY 1, 2, 3
)
SELECT sum(c.total_time) AS total, max(c.max_time) AS max, sum(c.off_cpu_time) AS off_cpu, sum(c.calls) AS calls,
       t.tid, t.name AS thread, s.name AS function, n.syscall
FROM made AS c
JOIN symbols AS s ON s.id = c.symbol_id
JOIN thread_names AS t ON t.thread_id = c.thread_id
LEFT JOIN named AS n ON n.thread_id = c.thread_id AND n.symbol_id = c.symbol_id AND n.names IS c.names
WHERE t.tid = coalesce(:tid, t.tid)
GROUP BY c.thread_id, s.id, c.names
ORDER BY total DESC, calls DESC, t.tid, s.id, c.names
LIMIT coalesce(:limit, 20);
