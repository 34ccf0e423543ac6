-- Which conditional jumps go both ways most often?
--
-- The order is by how often a jump went its rarer way. That hints at mispredictions, which a trace does not record.
--
-- Needs: code
-- Remarks: shared-lines
-- Brief: function
-- If empty: no conditional jump ran there
--
-- Parameters:
--   function [function] only this one, also where it was inlined
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   runs [count] of the jump
--   taken [count] of those
--   not_taken [count] the rest
--   taken_share [%] of the runs
--   address [address] of the jump
--   offset [address] of that within the function
--   source [text] FILE:LINE; NULL if that is not known
--   function [text] whose code holds it
SELECT i.run_count AS runs, i.taken_count AS taken, i.run_count - i.taken_count AS not_taken,
       round(100.0 * i.taken_count / i.run_count, 2) AS taken_share, i.ip AS address, i.sym_offset AS offset,
       nullif(i.file, '') || ':' || nullif(i.line, 0) AS source, s.name AS function
FROM instructions AS i
CROSS JOIN symbols AS s ON s.id = i.symbol_id
WHERE i.branch_type = 9 AND i.run_count > 0
  AND (:function IS NULL OR s.function_id IN (SELECT symbol_id FROM function_names WHERE name = :function)
       OR i.source_line_id IN (SELECT source_line_id FROM inlined_lines WHERE name = :function))
ORDER BY min(taken, not_taken) DESC, runs DESC, i.id
LIMIT coalesce(:limit, 20);
