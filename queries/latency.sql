-- How long do this function's calls take: percentiles and a histogram?
--
-- Only calls whose beginning and end were both seen count. A percentile is the time of a real call, by nearest rank.
-- Each bar of the histogram holds the calls below its time, and not below half of it.
--
-- Needs: calls, time
-- If empty: no call of the function was seen from its beginning to its end
--
-- Parameters:
--   function [function, required] its name: demangled, with or without parameters, or raw
--
-- Columns:
--   measure [text] count, min, p50, p90, p99 and max, then `below` for each bar
--   elapsed [ns] NULL for count
--   calls [count] all of them, or those of the bar; NULL for a percentile
--   histogram [text] the bar, where 40 marks are the fullest
WITH RECURSIVE
times AS MATERIALIZED (
    SELECT c.return_time - c.call_time AS elapsed, count(*) AS calls
    FROM call_paths AS p
    CROSS JOIN calls AS c ON c.call_path_id = p.id
    WHERE p.symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function) AND c.flags & 3 = 0
    GROUP BY 1
),
ranked AS MATERIALIZED (SELECT elapsed, sum(calls) OVER (ORDER BY elapsed) AS rank FROM times),
whole AS MATERIALIZED (SELECT sum(calls) AS calls, min(elapsed) AS least, max(elapsed) AS most FROM times),
percentiles (measure, percent) AS (VALUES ('min', 0), ('p50', 50), ('p90', 90), ('p99', 99), ('max', 100)),
bounds (bound) AS (SELECT 1 UNION ALL SELECT 2 * bound FROM bounds, whole WHERE bound <= most AND bound < 1 << 62),
bars AS MATERIALIZED (
    SELECT bound, (SELECT coalesce(sum(calls), 0) FROM times WHERE elapsed BETWEEN bound / 2 AND bound - 1) AS calls
    FROM bounds, whole
    WHERE bound > least
)
SELECT measure, elapsed, calls, histogram
FROM (
    SELECT -1 AS place, 'count' AS measure, NULL AS elapsed, calls, NULL AS histogram FROM whole WHERE calls
    UNION ALL
    SELECT percent, measure, (SELECT min(elapsed) FROM ranked WHERE 100 * rank >= percent * calls), NULL, NULL
    FROM percentiles, whole
    WHERE calls
    UNION ALL
    SELECT 101, 'below', bound, calls,
           substr(printf('%.40c', '#'), 1, (40 * calls - 1 + max(calls) OVER ()) / max(calls) OVER ())
    FROM bars
)
ORDER BY place, elapsed;
