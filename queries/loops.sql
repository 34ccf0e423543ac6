-- Which loops run most, and how many rounds at a time?
--
-- A loop here is a place that its own function jumps back to. A compiler also jumps back to code that paths share,
-- which shows as a loop that is seldom or never entered from above.
--
-- Needs: code
-- Remarks: shared-lines
-- Brief: function
-- If empty: no jump went backwards there
--
-- Parameters:
--   function [function] only this one, also where it was inlined
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   jumps_back [count] to the loop's head
--   entries [count] other arrivals at the head
--   rounds [ratio] runs of the head for each entry; NULL if there was none
--   instructions [count] executed from the head to the last jump back, without callees
--   address [address] of the head
--   offset [address] of that within the function
--   source [text] FILE:LINE of the head; NULL without debug information
--   function [text] whose code holds it
WITH loops AS MATERIALIZED (
    SELECT s.id AS symbol_id, s.name, b.to_sym_offset AS head, max(b.sym_offset) AS tail, sum(b.count) AS jumps_back
    FROM branch_totals AS b
    JOIN symbols AS s ON s.id = b.symbol_id
    WHERE b.branch_type IN (1, 9) AND b.to_symbol_id = b.symbol_id AND b.to_sym_offset <= b.sym_offset AND s.id <> 0
      AND (:function IS NULL OR s.function_id IN (SELECT symbol_id FROM function_names WHERE name = :function)
           OR EXISTS (SELECT 1 FROM inlined_names WHERE name = :function) AND (b.symbol_id, b.sym_offset) IN (
               SELECT symbol_id, sym_offset FROM instructions
               WHERE source_line_id IN (SELECT source_line_id FROM inlined_lines WHERE name = :function)))
    GROUP BY s.id, head
    ORDER BY jumps_back DESC, s.id, head
    LIMIT coalesce(:limit, 20)
)
SELECT jumps_back, max(0, i.run_count - jumps_back) AS entries,
       round(1.0 * i.run_count / max(0, i.run_count - jumps_back), 2) AS rounds,
       (SELECT sum(run_count) FROM instructions
        WHERE symbol_id = loops.symbol_id AND sym_offset BETWEEN head AND tail) AS instructions,
       i.ip AS address, head AS offset, nullif(i.file, '') || ':' || nullif(i.line, 0) AS source, name AS function
FROM loops
CROSS JOIN instructions AS i ON i.symbol_id = loops.symbol_id AND i.sym_offset = head
ORDER BY jumps_back DESC, loops.symbol_id, head;
