-- How long is it from each call of one function to the end of the thread's next call of another?
--
-- This is for a request that no one function covers, as in an event loop. Give `id` and `until` to blame, zoom or
-- export. A span is left out if the trace lacks either end, or some of the time between. A percentile is the time of a
-- real span, by nearest rank. A survey answers only if it has all calls of both functions.
--
-- Needs: calls, time
-- Refusals: not-all-ends
-- Remarks: zoomed
-- Heading: spans, left_out, min, p50, p90, p99, max
-- If empty: no call of the first function is followed in its thread by a whole call of the second
--
-- Parameters:
--   from [function, required] where a span begins
--   to [function, required] where it ends
--   by [elapsed|time] the order; by default the slowest first
--   tid [id] only this thread
--   limit [count] most rows; 10 by default, -1 for all
--
-- Columns:
--   id [id] the call that begins it
--   until [id] the call that ends it
--   elapsed [ns] from the first's call to the second's return
--   percentile [%] of the spans take no longer
--   call_time [time] when it began
--   tid [id] its thread
--   spans [count] in all; this and the next columns are the same in every row
--   left_out [count] calls of the first function that begin no span
--   min [ns] the shortest
--   p50 [ns] the median
--   p90 [ns] the 90th percentile
--   p99 [ns] the 99th
--   max [ns] the longest
WITH
paths AS MATERIALIZED (
    SELECT p.id, max(n.name = :from) AS opens, max(n.name = :to) AS closes
    FROM function_names AS n
    CROSS JOIN call_paths AS p ON p.symbol_id = n.symbol_id
    WHERE n.name IN (:from, :to)
    GROUP BY p.id
),
marks AS MATERIALIZED (
    SELECT 2 * c.id AS place, c.thread_id, c.call_time, c.return_time, c.flags, opens, closes
    FROM paths
    CROSS JOIN logical_calls AS c ON c.call_path_id = paths.id
    WHERE (:tid IS NULL OR c.thread_id IN (SELECT id FROM threads WHERE tid = :tid))
      AND NOT EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls WHERE call_path_id IN (SELECT id FROM paths))
),
-- A gap's place is just before its frame's. It closes the spans before it with no call.
paired AS (
    SELECT *, min(iif(closes, place, NULL)) OVER (PARTITION BY thread_id ORDER BY place DESC
                                                  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS next
    FROM (SELECT place, thread_id, call_time, flags, opens, closes FROM marks
          UNION ALL
          SELECT 2 * call_id - 1, thread_id, 0, 0, 0, 1 FROM trace_gaps)
),
ranked AS MATERIALIZED (
    SELECT *, count(*) OVER (ORDER BY elapsed) AS rank
    FROM (SELECT id, next / 2 AS until, thread_id, call_time, max(end_time) OVER (PARTITION BY next) - call_time AS elapsed
          FROM (SELECT place / 2 AS id, next, thread_id, call_time, NULL AS end_time FROM paired WHERE opens AND flags & 1 = 0
                UNION ALL
                SELECT NULL, place, NULL, NULL, return_time FROM marks WHERE closes AND flags & 2 = 0))
    WHERE elapsed IS NOT NULL
),
spread AS MATERIALIZED (
    SELECT spans, (SELECT sum(opens) FROM marks) - spans AS left_out, min(elapsed) AS min,
           min(elapsed) FILTER (WHERE 100 * rank >= 50 * spans) AS p50,
           min(elapsed) FILTER (WHERE 100 * rank >= 90 * spans) AS p90,
           min(elapsed) FILTER (WHERE 100 * rank >= 99 * spans) AS p99, max(elapsed) AS max
    FROM ranked, (SELECT count(*) AS spans FROM ranked)
)
SELECT ranked.id, until, elapsed, round(100.0 * rank / spans, 2) AS percentile, call_time, t.tid, spread.*
FROM ranked, spread
CROSS JOIN threads AS t ON t.id = thread_id
ORDER BY iif(:by = 'time', 0, elapsed) DESC, call_time, ranked.id
LIMIT coalesce(:limit, 10);
