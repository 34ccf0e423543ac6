-- Who was switched out, where, and for how long?
--
-- Time goes to the innermost frame. A wait that the thread's trace does not resume after is left out, and so is
-- time suspended, in which the thread ran another stack.
--
-- Needs: calls, time
-- Brief: call_path
-- If empty: no thread was switched out within a call, or the recording lacks context switches (--switch-events)
--
-- Parameters:
--   tid [id] only this thread
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   off_cpu [ns] asleep, blocked or preempted
--   share [%] of all rows
--   tid [id] the thread
--   thread [text] its last name
--   calls [count] that began on the path, whether or not they waited
--   call_path [text] from the outermost frame inwards
WITH totals AS MATERIALIZED (
    SELECT * FROM call_path_totals
    WHERE :tid IS NULL OR thread_id IN (SELECT id FROM threads WHERE tid = :tid)
),
waits AS MATERIALIZED (
    SELECT thread_id, call_path_id, sum(calls) AS calls, sum(off_cpu_time) AS off_cpu,
           round(100.0 * sum(off_cpu_time) / sum(sum(off_cpu_time)) OVER (), 2) AS share
    FROM (SELECT thread_id, call_path_id, calls, off_cpu_time FROM totals
          UNION ALL
          SELECT thread_id, parent_call_path_id, 0, -off_cpu_time FROM totals WHERE depth > 0 AND off_cpu_time > 0)
    GROUP BY thread_id, call_path_id
    HAVING off_cpu > 0
    ORDER BY off_cpu DESC, thread_id, call_path_id
    LIMIT coalesce(:limit, 20)
)
SELECT off_cpu, share, t.tid, t.name AS thread, calls,
       (SELECT name FROM call_path_names WHERE call_path_id = waits.call_path_id) AS call_path
FROM waits
JOIN thread_names AS t USING (thread_id)
ORDER BY off_cpu DESC, thread_id, waits.call_path_id;
