-- What happened just before the end, or the crash?
--
-- Each thread's last calls in order, after the frames that enclose the first of them. The thread that ran last comes
-- last.
--
-- Needs: calls
-- Refusals: end-not-whole
-- Brief: function
-- If empty: that thread has no calls
--
-- Parameters:
--   tid [id] only this thread
--   limit [count] last calls of each thread; 20 by default, -1 for all
--
-- Columns:
--   tid [id] the thread
--   id [id] in `calls`
--   before_end [ns] from the call to the end of the thread's trace
--   elapsed [ns] from call to return, or to the end of this row
--   instructions [count] with all that it called
--   state [text] `returned`; `suspended` if a later row continues it; or `open` if no return was seen
--   depth [count] 0 for an outermost frame
--   function [text] after two spaces for each level, up to 32
WITH RECURSIVE
ends AS MATERIALIZED (
    SELECT thread_id, min(id) AS first_id, max(last_descendant_id) AS last_id, max(return_time) AS time
    FROM calls
    WHERE parent_id = 0 AND id > 0 AND (:tid IS NULL OR +thread_id IN (SELECT id FROM threads WHERE tid = :tid))
      AND NOT EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls)
    GROUP BY thread_id
),
shown (id, end_time) AS (
    SELECT c.id, ends.time
    FROM ends
    CROSS JOIN calls AS c
        ON c.id BETWEEN iif(:limit < 0, first_id, max(first_id, last_id + 1 - coalesce(:limit, 20))) AND last_id
    UNION
    SELECT c.parent_id, end_time FROM shown CROSS JOIN calls AS c ON c.id = shown.id WHERE c.depth > 0
)
SELECT t.tid, c.id, end_time - coalesce(r.entry_time, c.call_time) AS before_end,
       c.return_time - coalesce(r.entry_time, c.call_time) AS elapsed,
       coalesce(r.whole_insn_count, c.insn_count) AS instructions,
       CASE WHEN c.flags & 2 = 0 THEN 'returned' WHEN c.id IN (SELECT continues_id FROM resumed_calls) THEN 'suspended'
            ELSE 'open' END AS state, c.depth,
       printf('%*s', 2 * min(c.depth, 32), '') || s.name AS function
FROM shown
CROSS JOIN calls AS c ON c.id = shown.id
CROSS JOIN call_paths AS p ON p.id = c.call_path_id
CROSS JOIN symbols AS s ON s.id = p.symbol_id
CROSS JOIN threads AS t ON t.id = c.thread_id
LEFT JOIN resumed_calls AS r ON r.id = c.id
ORDER BY end_time, c.id;
