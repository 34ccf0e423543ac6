-- What was lost, why, and what helps?
--
-- One row for each cause, the most frequent first. The relation `errors` has each hole.
--
-- Layout: records
-- If empty: nothing was lost
--
-- Parameters:
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   kind [text] as in `error_kinds`
--   holes [count] rows of `errors`
--   occurrences [count] with the repeats that share a row
--   threads [count] known to be affected
--   first_time [time] of the first hole; NULL if none has a time
--   last_time [time] of the last
--   cause [text] what happened
--   remedy [text] what to do about it
SELECT kind, count(*) AS holes, sum(count) AS occurrences, count(DISTINCT nullif(thread_id, 0)) AS threads,
       min(nullif(time, 0)) AS first_time, max(nullif(time, 0)) AS last_time, cause, remedy
FROM errors
WHERE id > 0
GROUP BY kind, cause
ORDER BY holes DESC, min(id)
LIMIT coalesce(:limit, 20);
