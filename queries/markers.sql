-- How long was it from one PTWRITE value to the thread's next?
--
-- With both `from` and `to`, other values between the two are passed over.
--
-- Needs: markers, time
-- If empty: no thread wrote such a pair of values
--
-- Parameters:
--   from [id] only from this value
--   to [id] only to this value
--   by [elapsed|time] the order; by default the longest first
--   tid [id] only this thread
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   value [id] the payload, as a signed 64-bit number
--   next_value [id] the one that ends the interval
--   elapsed [ns] between the two
--   time [time] of the first
--   tid [id] the thread
--   sample_id [id] of the first
SELECT value, next_value, elapsed, time, t.tid, sample_id
FROM (
    SELECT w.id AS sample_id, s.thread_id, s.time, w.payload AS value, lead(w.payload) OVER thread AS next_value,
           lead(s.time) OVER thread - s.time AS elapsed
    FROM ptwrite AS w
    CROSS JOIN samples AS s ON s.id = w.id
    WHERE :from IS NULL OR :to IS NULL OR w.payload IN (:from, :to)
    WINDOW thread AS (PARTITION BY s.thread_id ORDER BY w.id)
)
JOIN threads AS t ON t.id = thread_id
WHERE value = coalesce(:from, value) AND next_value = coalesce(:to, next_value) AND t.tid = coalesce(:tid, t.tid)
ORDER BY iif(:by = 'time', 0, elapsed) DESC, sample_id
LIMIT coalesce(:limit, 20);
