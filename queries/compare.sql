-- What changed between two runs?
--
-- Functions are matched by name, and the largest change either way comes first. Unless both runs have timestamps,
-- instructions stand in for time. Outside pt2db, first: ATTACH 'before.db' AS other;
--
-- Needs: calls
-- Remarks: unlike-runs
-- Brief: function
-- If empty: no function differs
--
-- Parameters:
--   other [database, required] the run to compare with
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   change [ns] self less other_self; all three are NULL unless both runs have timestamps
--   self [ns] in the function itself, in this run
--   other_self [ns] the same in the other
--   calls [count] in this run
--   other_calls [count] in the other
--   insn_change [count] instructions in the function itself, less the other's
--   function [text] its name
WITH runs AS (
    SELECT 1 AS own, name, calls, self_time, self_insn_count
    FROM main.function_totals JOIN main.symbols ON id = symbol_id
    UNION ALL
    SELECT 0, name, calls, self_time, self_insn_count
    FROM other.function_totals JOIN other.symbols ON id = symbol_id
),
timed (one) AS (
    SELECT nullif((SELECT value FROM main.meta WHERE key = 'has_time')
                  AND (SELECT value FROM other.meta WHERE key = 'has_time'), 0)
),
sums AS (
    SELECT one * sum(own * self_time) AS self, one * sum((1 - own) * self_time) AS other_self,
           sum(own * calls) AS calls, sum((1 - own) * calls) AS other_calls,
           sum((2 * own - 1) * self_insn_count) AS insn_change, name AS function
    FROM runs, timed
    GROUP BY name
)
SELECT self - other_self AS change, self, other_self, calls, other_calls, insn_change, function
FROM sums
WHERE self <> other_self OR calls <> other_calls OR insn_change <> 0
ORDER BY abs(change) DESC, abs(insn_change) DESC, function
LIMIT coalesce(:limit, 20);
