-- What does this function call, and at what cost?
--
-- The inner calls of a recursive function count again in their own right. Time suspended is left out, and a
-- suspended call counts where it began. From ordinary samples all is an estimate, as in `functions`.
--
-- Needs: profile
-- Refusals: no-event
-- Remarks: inlined-runs, estimates
-- Brief: callee
-- If empty: the function called nothing
--
-- Parameters:
--   function [function, required] its name: brief, in full, or raw
--   event [text] go by the samples of this event, such as cache-misses; without a trace, by default the most frequent
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   total [ns] of its calls to this callee
--   mean [ns] of one; NULL if calls only resumed here
--   max [ns] of the longest, or of its longest part if it was suspended
--   calls [count] to this callee
--   instructions [count] in them, with all that they called
--   dso [text] the callee's binary
--   callee [text] a function, or a system call or interrupt
--   samples [count] taken in those calls; this and the next are NULL unless it goes by samples
--   events [count] the sum of their periods
WITH
paths AS (
    SELECT own.id FROM call_paths AS above JOIN call_paths AS own ON own.parent_id = above.id
    WHERE above.symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)
),
sampled AS (SELECT * FROM sampled_events WHERE iif(:event IS NULL, is_default, name = :event)),
totals AS (
    SELECT call_path_id, total_time, max_time, calls, insn_count, NULL AS samples, NULL AS period
    FROM call_path_totals
    WHERE call_path_id IN paths AND :event IS NULL
    UNION ALL
    SELECT call_path_id, nullif(total_time, 0), NULL, NULL, NULL, t.samples, t.period
    FROM sampled CROSS JOIN sample_totals AS t USING (evsel_id)
    WHERE call_path_id IN paths
)
SELECT sum(t.total_time) AS total, sum(t.total_time) / sum(t.calls) AS mean, max(t.max_time) AS max,
       sum(t.calls) AS calls, sum(t.insn_count) AS instructions, s.dso, s.name AS callee, sum(t.samples) AS samples,
       sum(t.period) AS events
FROM totals AS t
CROSS JOIN call_paths AS own ON own.id = t.call_path_id
CROSS JOIN symbols_view AS s ON s.id = own.symbol_id
GROUP BY s.id
ORDER BY events DESC, total DESC, instructions DESC, s.id
LIMIT coalesce(:limit, 20);
