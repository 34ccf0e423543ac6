-- Who was interrupted, where, and for how long?
--
-- Faults count too. The handler is `[interrupt]` unless the kernel was traced.
--
-- Needs: calls
-- Brief: handler, function
-- If empty: the trace shows no interrupt
--
-- Parameters:
--   tid [id] only this thread
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   total [ns] until the thread went on
--   max [ns] of the longest
--   off_cpu [ns] of the total, switched out
--   interrupts [count] how many
--   tid [id] the thread
--   thread [text] its last name
--   handler [text] where the kernel was entered
--   function [text] that was interrupted, itself or in code inlined into it
SELECT sum(c.total_time) AS total, max(c.max_time) AS max, sum(c.off_cpu_time) AS off_cpu,
       sum(c.calls) AS interrupts, t.tid, t.name AS thread, handler.name AS handler, s.name AS function
FROM call_path_totals AS c
JOIN call_paths AS own ON own.id = c.call_path_id
JOIN symbols AS handler ON handler.id = own.symbol_id
JOIN call_paths AS above ON above.id = own.parent_id
LEFT JOIN inline_paths AS inlined ON inlined.call_path_id = above.id
JOIN symbols AS s ON s.id = coalesce(inlined.host_symbol_id, above.symbol_id)
JOIN thread_names AS t ON t.thread_id = c.thread_id
WHERE c.kind = 'interrupt' AND t.tid = coalesce(:tid, t.tid)
GROUP BY c.thread_id, handler.id, s.id
ORDER BY total DESC, interrupts DESC, t.tid, s.id, handler.id
LIMIT coalesce(:limit, 20);
