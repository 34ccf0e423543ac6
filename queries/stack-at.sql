-- What was each thread doing at this moment?
--
-- The frames that had begun and not yet returned, innermost first. A thread that is switched out keeps its stack.
-- A stack that is suspended is on no thread, and is not shown.
--
-- Needs: calls, time
-- Remarks: short-frames
-- Brief: function
-- If empty: no call was under way then; the query `summary` tells when the trace begins and ends
--
-- Parameters:
--   time [time, required] the moment
--   tid [id] only this thread
--
-- Columns:
--   tid [id] the thread
--   thread [text] its last name
--   depth [count] 0 for the outermost frame
--   id [id] in `calls`
--   since [ns] the call began
--   elapsed [ns] from its call to its final return
--   kind [text] as in `calls`
--   function [text] its name
WITH RECURSIVE
-- Ids rise with call_time, so halving an outermost frame's range of ids finds the last call begun by then.
search (low, high) AS (
    SELECT id, last_descendant_id
    FROM calls
    WHERE parent_id = 0 AND id > 0 AND :time BETWEEN call_time AND return_time
    UNION ALL
    SELECT iif(c.call_time <= :time, c.id, low), iif(c.call_time <= :time, high, c.id - 1)
    FROM search
    CROSS JOIN calls AS c ON c.id = (low + high + 1) / 2
    WHERE low < high
),
stack (id) AS (
    SELECT low FROM search WHERE low = high
    UNION ALL
    SELECT c.parent_id FROM stack CROSS JOIN calls AS c ON c.id = stack.id WHERE c.depth > 0
)
SELECT t.tid, t.name AS thread, c.depth, c.id, :time - coalesce(r.entry_time, c.call_time) AS since,
       coalesce((SELECT max(later.return_time)
                 FROM resumed_calls AS rest
                 CROSS JOIN calls AS later ON later.id = rest.id
                 WHERE c.flags & 2 AND rest.first_id = coalesce(r.first_id, c.id)), c.return_time)
           - coalesce(r.entry_time, c.call_time) AS elapsed,
       c.kind, s.name AS function
FROM stack
CROSS JOIN calls AS c ON c.id = stack.id
CROSS JOIN call_paths AS p ON p.id = c.call_path_id
CROSS JOIN symbols AS s ON s.id = p.symbol_id
JOIN thread_names AS t ON t.thread_id = c.thread_id
LEFT JOIN resumed_calls AS r ON r.id = c.id
WHERE (c.return_time > :time OR c.return_time = :time AND c.flags & 2) AND t.tid = coalesce(:tid, t.tid)
ORDER BY t.tid, c.id DESC;
