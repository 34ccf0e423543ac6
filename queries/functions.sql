-- Where does the time go?
--
-- Without timestamps, instructions stand in for time. Recursion is counted once in `total` and `off_cpu`.
--
-- Needs: calls
-- If empty: no function's name contains that text
--
-- Parameters:
--   by [self|total|max|calls|instructions] the order; self by default
--   match [text] only names that contain this
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   self [ns] in the function itself, on or off the CPU
--   share [%] of all functions' self time
--   total [ns] with all that it called
--   max [ns] its longest call
--   off_cpu [ns] of the total, switched out
--   calls [count] frames, tail calls included
--   instructions [count] executed in the function itself
--   dso [text] its binary
--   function [text] its name
SELECT t.self_time AS self,
       round(coalesce(100.0 * t.self_time / (SELECT sum(self_time) FROM function_totals),
                      100.0 * t.self_insn_count / (SELECT sum(self_insn_count) FROM function_totals)), 2) AS share,
       t.total_time AS total, t.max_time AS max, t.off_cpu_time AS off_cpu, t.calls,
       t.self_insn_count AS instructions, s.dso, s.name AS function
FROM function_totals AS t
JOIN symbols_view AS s ON s.id = t.symbol_id
WHERE t.calls > 0 AND instr(s.name, coalesce(:match, ''))
ORDER BY CASE :by WHEN 'total' THEN t.total_time WHEN 'max' THEN t.max_time WHEN 'calls' THEN t.calls
                  WHEN 'instructions' THEN 0 ELSE t.self_time END DESC,
         iif(:by IN ('total', 'max'), t.insn_count, t.self_insn_count) DESC, s.id
LIMIT coalesce(:limit, 20);
