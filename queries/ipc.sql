-- How many instructions does each function complete in a cycle?
--
-- The most cycles first. A trace counts cycles only at some branches, so those of a short function may go to its
-- neighbours.
--
-- Needs: calls, cycles
-- Remarks: inlined-runs
-- Brief: function
-- If empty: no cycles were counted there
--
-- Parameters:
--   function [function] only this one
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   ipc [ratio] in the function itself
--   cycles [count] in the function itself
--   instructions [count] in the function itself
--   total_ipc [ratio] with all that it called
--   calls [count] frames
--   dso [text] its binary
--   function [text] its name
SELECT round(1.0 * t.self_insn_count / t.self_cyc_count, 2) AS ipc, t.self_cyc_count AS cycles,
       t.self_insn_count AS instructions, round(1.0 * t.insn_count / t.cyc_count, 2) AS total_ipc, t.calls, s.dso,
       s.name AS function
FROM function_totals AS t
JOIN symbols_view AS s ON s.id = t.symbol_id
WHERE t.self_cyc_count > 0 AND t.self_insn_count > 0
  AND (:function IS NULL OR s.id IN (SELECT symbol_id FROM function_names WHERE name = :function))
ORDER BY cycles DESC, s.id
LIMIT coalesce(:limit, 20);
