-- Which parts of the functions entered never ran?
--
-- One row for each stretch of instructions, the longest first. Padding (nop and int3) does not count. A cold part is
-- listed by itself, if any of it ran.
--
-- Needs: code
-- Remarks: shared-lines
-- Brief: function
-- If empty: every instruction ran
--
-- Parameters:
--   function [function] only this one, also where it was inlined
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   never_ran [count] instructions in the stretch
--   address [address] of its first
--   offset [address] of that within the function
--   covered [%] of the whole function's instructions ran; for an inlined one, of its copies in this function
--   source [text] FILE:LINE of its first; NULL without debug information
--   dso [text] the binary
--   function [text] whose code holds it
WITH chosen AS MATERIALIZED (
    SELECT id, symbol_id, run_count, text GLOB 'nop*' OR text = 'int3' AS is_padding
    FROM instructions
    WHERE :function IS NULL
       OR symbol_id IN (SELECT id FROM symbols
                        WHERE function_id IN (SELECT symbol_id FROM function_names WHERE name = :function))
       OR source_line_id IN (SELECT source_line_id FROM inlined_lines WHERE name = :function)
),
stretches AS MATERIALIZED (
    SELECT symbol_id, count(*) FILTER (WHERE NOT is_padding) AS never_ran,
           min(id) FILTER (WHERE NOT is_padding) AS first_id
    FROM (SELECT id, symbol_id, is_padding, id - row_number() OVER (ORDER BY id) AS stretch
          FROM chosen
          WHERE run_count = 0)
    GROUP BY stretch, symbol_id
    HAVING never_ran > 0
    ORDER BY never_ran DESC, first_id
    LIMIT coalesce(:limit, 20)
),
wholes AS MATERIALIZED (
    SELECT symbol_id, round(100.0 * sum(run_count > 0) / count(*), 2) AS covered
    FROM chosen
    WHERE symbol_id IN (SELECT symbol_id FROM stretches) AND (run_count > 0 OR NOT is_padding)
    GROUP BY symbol_id
)
SELECT never_ran, i.ip AS address, i.sym_offset AS offset, covered,
       nullif(i.file, '') || ':' || nullif(i.line, 0) AS source,
       s.dso, s.name AS function
FROM stretches
CROSS JOIN instructions AS i ON i.id = first_id
CROSS JOIN symbols_view AS s ON s.id = i.symbol_id
JOIN wholes ON wholes.symbol_id = i.symbol_id
ORDER BY never_ran DESC, first_id;
