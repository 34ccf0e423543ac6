-- What happened within this call, in order?
--
-- A call that was suspended has a row for each time that it ran, and any of them gives all.
--
-- Needs: calls
-- Remarks: short-children
-- Brief: function
--
-- Parameters:
--   call [call] an id in `calls`; by default, the outermost frames of all threads
--   depth [count] levels below it; 4 by default
--   min_elapsed [ns] leave out shorter calls
--   limit [count] most rows; 100 by default, -1 for all
--
-- Columns:
--   id [id] in `calls`
--   start [ns] since the tree's first call began
--   elapsed [ns] from call to return
--   self [ns] outside its children
--   off_cpu [ns] switched out
--   instructions [count] with all that it called
--   frames_below [count] at any depth, shown or not; NULL in a survey that lacks some
--   kind [text] as in `calls`
--   level [count] 0 for the call itself
--   function [text] after two spaces for each level
--   suspended [ns] since the row that this one continues; NULL if it continues none
--   link [text] `guessed` if several waiting stacks fitted when it resumed; else NULL
WITH RECURSIVE
entry AS (
    SELECT id, call_time FROM calls WHERE id = coalesce((SELECT first_id FROM resumed_calls WHERE id = :call), :call)
),
-- Ids go by thread, so it is the running sums that put a call's rows in order.
tree (part, id, level, began) AS (
    SELECT 0, id, 0, call_time FROM entry
    UNION ALL
    SELECT * FROM (SELECT row_number() OVER (ORDER BY whole_insn_count, suspended_time, r.id), r.id, 0, entry.call_time
                   FROM entry
                   CROSS JOIN resumed_calls AS r ON r.first_id = entry.id)
    UNION ALL
    SELECT 0, id, 0, call_time FROM calls WHERE parent_id = 0 AND id > 0 AND :call IS NULL
    UNION ALL
    SELECT part, c.id, level + 1, began
    FROM tree
    CROSS JOIN calls AS c ON c.parent_id = tree.id
    WHERE level < coalesce(:depth, 4) AND c.return_time - c.call_time >= coalesce(:min_elapsed, 0)
    ORDER BY 1, 2
    LIMIT coalesce(:limit, 100)
)
SELECT c.id, c.call_time - began AS start, c.return_time - c.call_time AS elapsed, c.self_time AS self,
       c.off_cpu_time AS off_cpu, c.insn_count AS instructions,
       iif(EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls), NULL, c.last_descendant_id - c.id) AS frames_below,
       c.kind, level, printf('%*s', 2 * level, '') || s.name AS function,
       r.suspended_time - coalesce((SELECT suspended_time FROM resumed_calls WHERE id = r.continues_id), 0)
           AS suspended,
       iif(r.is_guess, 'guessed', NULL) AS link
FROM tree
CROSS JOIN calls AS c ON c.id = tree.id
CROSS JOIN call_paths AS p ON p.id = c.call_path_id
CROSS JOIN symbols AS s ON s.id = p.symbol_id
LEFT JOIN resumed_calls AS r ON r.id = c.id
ORDER BY part, c.id;
