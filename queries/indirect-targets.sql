-- Where do indirect calls and jumps go?
--
-- One row for each target, the busiest branch first. PLT stubs are left out, and a retpoline is no indirect branch.
--
-- Needs: code
-- Remarks: shared-lines
-- Brief: function, target
-- If empty: no indirect call or jump ran there
--
-- Parameters:
--   function [function] only this one, also where it was inlined
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   taken [count] to this target
--   share [%] of the branch's runs
--   targets [count] that the branch has
--   kind [text] call or jump
--   address [address] of the branch
--   offset [address] of that within the function
--   source [text] FILE:LINE; NULL if that is not known
--   function [text] that holds the branch
--   target [text] a function, with +OFFSET unless that is 0
WITH sites AS MATERIALIZED (
    SELECT i.id, i.symbol_id, i.sym_offset, i.ip, i.branch_type,
           nullif(i.file, '') || ':' || nullif(i.line, 0) AS source, s.name
    FROM instructions AS i
    CROSS JOIN symbols AS s ON s.id = i.symbol_id
    WHERE i.branch_type IN (1, 3) AND i.run_count > 0 AND instr(i.text, '*') AND s.name NOT GLOB '*@plt'
      AND (:function IS NULL OR s.function_id IN (SELECT symbol_id FROM function_names WHERE name = :function)
           OR i.source_line_id IN (SELECT source_line_id FROM inlined_lines WHERE name = :function))
),
targets AS (
    SELECT sites.*, b.to_symbol_id, b.to_sym_offset, sum(b.count) AS taken
    FROM sites
    JOIN branch_totals AS b ON b.symbol_id = sites.symbol_id AND b.sym_offset = sites.sym_offset
    WHERE b.branch_type & ~0x200 = sites.branch_type -- the trace may end with the branch
    GROUP BY sites.id, b.to_symbol_id, b.to_sym_offset
)
SELECT taken, round(100.0 * taken / sum(taken) OVER site, 2) AS share, count(*) OVER site AS targets,
       iif(branch_type = 3, 'call', 'jump') AS kind, ip AS address, sym_offset AS offset, source, t.name AS function,
       s.name || iif(to_sym_offset, printf('+0x%x', to_sym_offset), '') AS target
FROM targets AS t
JOIN symbols AS s ON s.id = to_symbol_id
WINDOW site AS (PARTITION BY t.id)
ORDER BY sum(taken) OVER site DESC, t.id, taken DESC, s.id, to_sym_offset
LIMIT coalesce(:limit, 20);
