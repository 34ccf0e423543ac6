-- How long do this function's calls take: percentiles and a histogram?
--
-- Only calls whose beginning and end were both seen count. A percentile is the time of a real call, by nearest rank.
-- Each bar of the histogram holds the calls below its time, and not below half of it. A call that was suspended
-- lasts from its entry to its final return. A survey answers only if it has all of the function's calls.
--
-- Needs: calls, time
-- Refusals: not-all-calls
-- Remarks: untimed, inlined-runs, zoomed
-- If empty: no call of the function was seen from its beginning to its end
--
-- Parameters:
--   function [function, required] its name: brief, in full, or raw
--
-- Columns:
--   measure [text] count, min, p50, p90, p99 and max, then `below` for each bar
--   elapsed [ns] NULL for count
--   calls [count] all of them, or those of the bar; NULL for a percentile
--   histogram [text] the bar, where 40 marks are the fullest
--   suspended [ns] of a percentile's call; NULL if it never was
--   suspended_calls [count] of `calls`, those that were suspended; NULL if none
--   guessed_calls [count] of those, where several waiting stacks fitted, so the time is a guess; NULL if none
WITH RECURSIVE
times AS MATERIALIZED (
    SELECT c.return_time - c.call_time AS elapsed, count(*) AS calls, sum(c.id <> c.last_id) AS suspended_calls,
           sum(c.is_guess) AS guessed_calls, max(iif(c.id <> c.last_id, c.suspended_time, NULL)) AS suspended
    FROM call_paths AS p
    CROSS JOIN logical_calls AS c ON c.call_path_id = p.id
    WHERE p.symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function) AND c.flags = 0
      AND NOT EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls AS u CROSS JOIN call_paths ON id = u.call_path_id
                      WHERE symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function))
    GROUP BY 1
),
ranked AS MATERIALIZED (SELECT elapsed, sum(calls) OVER (ORDER BY elapsed) AS rank FROM times),
whole AS MATERIALIZED (SELECT sum(calls) AS calls, min(elapsed) AS least, max(elapsed) AS most FROM times),
percentiles (measure, percent) AS (VALUES ('min', 0), ('p50', 50), ('p90', 90), ('p99', 99), ('max', 100)),
bounds (bound) AS (SELECT 1 UNION ALL SELECT 2 * bound FROM bounds, whole WHERE bound <= most AND bound < 1 << 62),
bars AS MATERIALIZED (
    SELECT bound, coalesce(sum(times.calls), 0) AS calls, sum(suspended_calls) AS suspended_calls,
           sum(guessed_calls) AS guessed_calls
    FROM bounds, whole
    LEFT JOIN times ON elapsed BETWEEN bound / 2 AND bound - 1
    WHERE bound > least
    GROUP BY bound
)
SELECT measure, elapsed, calls, histogram, suspended, nullif(suspended_calls, 0) AS suspended_calls,
       nullif(guessed_calls, 0) AS guessed_calls
FROM (
    SELECT -1 AS place, 'count' AS measure, NULL AS elapsed, sum(calls) AS calls, NULL AS histogram, NULL AS suspended,
           sum(suspended_calls) AS suspended_calls, sum(guessed_calls) AS guessed_calls
    FROM times
    GROUP BY NULL
    UNION ALL
    SELECT percent, measure, elapsed, NULL, NULL, suspended, NULL, NULL
    FROM percentiles, whole
    CROSS JOIN times ON elapsed = (SELECT min(elapsed) FROM ranked WHERE 100 * rank >= percent * whole.calls)
    UNION ALL
    SELECT 101, 'below', bound, calls,
           substr(printf('%.40c', '#'), 1, (40 * calls - 1 + max(calls) OVER ()) / max(calls) OVER ()), NULL,
           suspended_calls, guessed_calls
    FROM bars
)
ORDER BY place, elapsed;
