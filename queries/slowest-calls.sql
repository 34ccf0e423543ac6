-- Which calls of this function were the slowest?
--
-- Give an id to why-slow or call-tree. Without timestamps, the order is by instructions. A call that was suspended
-- lasts from its entry to its final return, and has the id and thread of its first row. A survey that lacks some of the
-- function's calls lists only those that reach its threshold.
--
-- Needs: calls
-- Remarks: unlisted, inlined-runs, zoomed
-- If empty: the function has no calls, or none that this survey has kept
--
-- Parameters:
--   function [function, required] its name: brief, in full, or raw
--   tid [id] only this thread
--   limit [count] most rows; 10 by default, -1 for all
--
-- Columns:
--   id [id] in `calls`
--   elapsed [ns] from call to return
--   off_cpu [ns] of that, switched out
--   interrupts [ns] of that, in interrupt handlers
--   instructions [count] with all that it called
--   call_time [time] when it began
--   tid [id] its thread
--   unseen [text] `call`, `return` or `both` if the trace lacks them, so that it took longer; else NULL
--   suspended [ns] of elapsed, while its stack waited to be resumed; NULL if it never did
--   link [text] `guessed` if several waiting stacks fitted when it resumed; else NULL
WITH
least (amount) AS MATERIALIZED (
    SELECT coalesce(max(threshold), 0)
    FROM survey
    WHERE EXISTS (SELECT 1 FROM unstored_calls AS u CROSS JOIN call_paths AS p ON p.id = u.call_path_id
                  WHERE p.symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function))
),
slowest AS MATERIALIZED (
    SELECT c.id, c.last_id, c.return_time - c.call_time AS elapsed, c.insn_count
    FROM call_paths AS p
    CROSS JOIN logical_calls AS c ON c.call_path_id = p.id
    WHERE p.symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)
      AND (:tid IS NULL OR c.thread_id IN (SELECT id FROM threads WHERE tid = :tid))
      AND iif(c.return_time, elapsed, c.insn_count) >= (SELECT amount FROM least)
    ORDER BY elapsed DESC, c.insn_count DESC, c.id
    LIMIT coalesce(:limit, 10)
)
SELECT c.id, elapsed, c.off_cpu_time AS off_cpu, c.interrupt_time AS interrupts, c.insn_count AS instructions,
       c.call_time, t.tid, CASE c.flags WHEN 1 THEN 'call' WHEN 2 THEN 'return' WHEN 3 THEN 'both' END AS unseen,
       iif(c.id <> c.last_id, c.suspended_time, NULL) AS suspended, iif(c.is_guess, 'guessed', NULL) AS link
FROM slowest
CROSS JOIN logical_calls AS c ON c.last_id = slowest.last_id
CROSS JOIN threads AS t ON t.id = c.thread_id
ORDER BY elapsed DESC, instructions DESC, c.id;
