-- How often did each instruction and source line of this function run?
--
-- Its cold parts follow it, and then the copies that were inlined into other functions.
--
-- Needs: code
-- Remarks: shared-lines
-- Brief: inlined, symbol, target
-- If empty: the function's code is not in the database
--
-- Parameters:
--   function [function, required] its name: brief, in full, or raw
--
-- Columns:
--   runs [count] of the instruction
--   taken [count] of a conditional jump; else NULL
--   address [address] where the function was first seen to run
--   offset [address] within its symbol
--   instruction [text] in AT&T syntax
--   source [text] FILE:LINE; NULL if that is not known
--   inlined [text] the function that the line is in, if it was inlined here
--   symbol [text] on the first row of each, if the name has several, a cold part or an inlined copy
--   target [text] the other function that it most often called or jumped to
WITH parts AS MATERIALIZED (
    SELECT id, function_id
    FROM symbols
    WHERE function_id IN (SELECT symbol_id FROM function_names WHERE name = :function)
),
listed AS MATERIALIZED (
    SELECT 0 AS is_copy, i.id, i.symbol_id FROM parts CROSS JOIN instructions AS i ON i.symbol_id = parts.id
    UNION ALL
    SELECT 1, i.id, i.symbol_id
    FROM instructions AS i
    WHERE EXISTS (SELECT 1 FROM inlined_names WHERE name = :function) AND i.symbol_id NOT IN (SELECT id FROM parts)
      AND i.source_line_id IN (SELECT source_line_id FROM inlined_lines WHERE name = :function)
),
targets AS MATERIALIZED (
    SELECT symbol_id, sym_offset, to_symbol_id, max(count)
    FROM branch_totals
    WHERE symbol_id IN (SELECT symbol_id FROM listed) AND to_symbol_id NOT IN (0, symbol_id) AND branch_type IN (1, 3, 9)
    GROUP BY symbol_id, sym_offset
)
SELECT i.run_count AS runs, iif(i.branch_type = 9, i.taken_count, NULL) AS taken, i.ip AS address,
       i.sym_offset AS offset, i.text AS instruction, nullif(l.file, '') || ':' || nullif(l.line, 0) AS source,
       iif(l.inlined_at_id, l.function, NULL) AS inlined,
       iif(iif(is_copy, i.id IN (SELECT min(id) FROM listed GROUP BY symbol_id),
               i.sym_offset = 0
               AND (SELECT count(*) FROM (SELECT id FROM parts UNION SELECT symbol_id FROM listed)) > 1),
           s.name, NULL) AS symbol,
       (SELECT name FROM symbols WHERE id = t.to_symbol_id) AS target
FROM listed
CROSS JOIN instructions AS i ON i.id = listed.id
CROSS JOIN symbols AS s ON s.id = i.symbol_id
LEFT JOIN source_lines AS l ON l.id = nullif(i.source_line_id, 0)
LEFT JOIN targets AS t ON t.symbol_id = +i.symbol_id AND t.sym_offset = +i.sym_offset
ORDER BY is_copy, s.function_id, s.id <> s.function_id, i.id;
