-- Where does the time go?
--
-- Without timestamps, instructions stand in for time. Recursion is counted once in `total` and `off_cpu`. Time
-- suspended is left out. An inlined function without frames is also part of the `self` of the function that holds it,
-- and its `total` lacks the real calls that it made. From ordinary samples all is an estimate, the order is by their
-- periods, and only a clock, or cycles at a set frequency, give times.
--
-- Needs: profile
-- Refusals: no-event
-- Remarks: no-inlined, zoomed, estimates
-- Brief: function
-- If empty: no function's name contains that text
--
-- Parameters:
--   by [self|total|max|calls|instructions] the order; self by default
--   match [text] only names that contain this
--   inlined [no|yes|only] also inlined functions that have no frames, or only inlined ones; no by default
--   event [text] go by the samples of this event, such as cache-misses; without a trace, by default the most frequent
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   self [ns] in the function itself, on or off the CPU
--   share [%] of all functions' self time
--   total [ns] with all that it called
--   max [ns] its longest call, or part of a suspended one; NULL for an inlined function without frames
--   off_cpu [ns] of the total, switched out
--   calls [count] tail calls included; of an inlined function, its runs
--   instructions [count] executed in the function itself
--   dso [text] its binary
--   function [text] its name
--   inlined [text] `frames` if it was inlined and has frames, `totals` if it has none; else NULL
--   samples [count] taken in the function itself; this and the next two are NULL unless it goes by samples
--   events [count] the sum of their periods
--   total_share [%] of all events, with all that it called
WITH
sampled AS (SELECT * FROM sampled_events WHERE iif(:event IS NULL, is_default, name = :event)),
listed AS (
    SELECT s.id, s.dso_id, s.name, t.calls, t.self_time, t.total_time, t.max_time, t.off_cpu_time, t.insn_count,
           t.self_insn_count, iif(s.id IN (SELECT symbol_id FROM inline_paths), 'frames', NULL) AS inlined,
           NULL AS samples, NULL AS events, NULL AS total_events
    FROM function_totals AS t
    JOIN symbols AS s ON s.id = t.symbol_id
    WHERE t.calls > 0 AND :event IS NULL
    UNION ALL
    SELECT NULL, dso_id, name, runs, self_time, total_time, NULL, NULL, insn_count, self_insn_count, 'totals', NULL, NULL,
           NULL
    FROM inlined_totals
    WHERE :inlined IN ('yes', 'only') AND :event IS NULL AND (dso_id, raw_name) NOT IN (
        SELECT dso_id, raw_name FROM symbols WHERE id IN (SELECT symbol_id FROM inline_paths))
    UNION ALL
    SELECT s.id, s.dso_id, s.name, NULL, iif(sum(t.total_time), sum(t.self_time), NULL),
           nullif(sum(t.total_time * NOT is_recursive), 0), NULL, NULL, NULL, NULL, NULL, sum(t.self_samples),
           sum(t.self_period), sum(t.period * NOT is_recursive)
    FROM sampled
    CROSS JOIN sample_totals AS t USING (evsel_id)
    CROSS JOIN call_paths AS p ON p.id = t.call_path_id
    CROSS JOIN symbols AS s ON s.id = p.symbol_id
    GROUP BY s.id
)
SELECT t.self_time AS self,
       round(iif(t.samples IS NULL,
                 coalesce(100.0 * t.self_time / (SELECT sum(self_time) FROM function_totals),
                          100.0 * t.self_insn_count / (SELECT sum(self_insn_count) FROM function_totals)),
                 100.0 * t.events / (SELECT period FROM sampled)), 2) AS share,
       t.total_time AS total, t.max_time AS max, t.off_cpu_time AS off_cpu, t.calls,
       t.self_insn_count AS instructions, d.short_name AS dso, t.name AS function, t.inlined, t.samples, t.events,
       round(100.0 * t.total_events / (SELECT period FROM sampled), 2) AS total_share
FROM listed AS t
JOIN dsos AS d ON d.id = t.dso_id
WHERE instr(t.name, coalesce(:match, '')) AND (:inlined IS NOT 'only' OR t.inlined IS NOT NULL)
ORDER BY iif(:by IN ('total', 'max'), t.total_events, t.events) DESC,
         CASE :by WHEN 'total' THEN t.total_time WHEN 'max' THEN t.max_time WHEN 'calls' THEN t.calls
                  WHEN 'instructions' THEN 0 ELSE t.self_time END DESC,
         iif(:by IN ('total', 'max'), t.insn_count, t.self_insn_count) DESC, t.id, t.name, t.dso_id
LIMIT coalesce(:limit, 20);
