-- What happened within this call, in order?
--
-- Needs: calls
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
--   frames_below [count] at any depth, shown or not
--   kind [text] as in `calls`
--   level [count] 0 for the call itself
--   function [text] after two spaces for each level
WITH RECURSIVE tree (id, level, began) AS (
    SELECT id, 0, call_time FROM calls WHERE id = :call
    UNION ALL
    SELECT id, 0, call_time FROM calls WHERE parent_id = 0 AND id > 0 AND :call IS NULL
    UNION ALL
    SELECT c.id, level + 1, began
    FROM tree
    CROSS JOIN calls AS c ON c.parent_id = tree.id
    WHERE level < coalesce(:depth, 4) AND c.return_time - c.call_time >= coalesce(:min_elapsed, 0)
    ORDER BY 1
    LIMIT coalesce(:limit, 100)
)
SELECT c.id, c.call_time - began AS start, c.return_time - c.call_time AS elapsed, c.self_time AS self,
       c.off_cpu_time AS off_cpu, c.insn_count AS instructions, c.last_descendant_id - c.id AS frames_below, c.kind,
       level, printf('%*s', 2 * level, '') || s.name AS function
FROM tree
CROSS JOIN calls AS c ON c.id = tree.id
CROSS JOIN call_paths AS p ON p.id = c.call_path_id
CROSS JOIN symbols AS s ON s.id = p.symbol_id
ORDER BY c.id;
