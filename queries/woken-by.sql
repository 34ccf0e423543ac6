-- Who ended each wait within this call?
--
-- Only the tracepoint sched:sched_waking or sched:sched_wakeup says whom a thread woke. Without one, the waker is the
-- last to wake anyone in the kernel's trace. Without that, it is inferred: the last system call of another thread
-- that can end such a wait, as a write can a read. Either guess may be wrong where there are `rivals`, or where a
-- timeout, a device or an untraced thread ended the wait.
--
-- Needs: calls, time
-- Refusals: no-wakers
-- Hidden: thread_id, waker_thread_id
-- Brief: waker_path, call_path
-- If empty: the thread was not switched out there, or the recording lacks context switches (--switch-events)
--
-- Parameters:
--   call [call] an id in `calls`; by default, the waits of all threads
--   from [time] only waits that end from then on
--   to [time] and up to then
--   within [ns] how long before a wait's end a guess may lie; 10ms by default
--   limit [count] most rows; 10 by default, -1 for all
--
-- Columns:
--   waited [ns] from switch out to switch in
--   ended_by [text] thread, interrupt, timer, scheduler if it was only preempted, or unknown
--   evidence [text] tracepoint, kernel trace or inferred; NULL for scheduler and unknown
--   rivals [count] earlier wake-ups that would have fitted as well; NULL if none
--   delay [ns] from the wake-up to the switch in
--   waker_tid [id] the thread that woke it
--   waker_call [id] its call that did; NULL for a tracepoint
--   waker_path [text] from the waker's outermost frame inwards
--   time [time] of the switch in
--   tid [id] the thread that waited
--   call_path [text] of the system call that it waited in
--   thread_id [id] of the thread that waited, in `threads`, since a tid may be used again
--   waker_thread_id [id] likewise
WITH RECURSIVE
-- Each step is named as seldom as can be: see blame.sql.
parts AS MATERIALIZED (
    SELECT c.thread_id, c.call_time, c.return_time
    FROM (SELECT coalesce((SELECT first_id FROM resumed_calls WHERE id = :call), :call) AS id) AS entry
    CROSS JOIN calls AS c ON c.id IN (SELECT entry.id UNION ALL SELECT id FROM resumed_calls WHERE first_id = entry.id)
),
bounds AS MATERIALIZED (
    SELECT max(coalesce(min(call_time), 0), coalesce(:from, 0)) AS start,
           min(coalesce(max(return_time), 1 << 62), coalesce(:to, 1 << 62)) AS stop,
           coalesce(:within, 10000000) AS reach
    FROM parts
),
recording AS MATERIALIZED (
    SELECT EXISTS (SELECT 1 FROM selected_events WHERE name GLOB 'sched:sched_wak*') AS has_tracepoints,
           EXISTS (SELECT 1 FROM symbols WHERE name = 'try_to_wake_up') AS has_kernel,
           NOT EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls) AS has_all_calls
),
syscall_paths AS MATERIALIZED (SELECT DISTINCT call_path_id FROM call_path_totals WHERE kind = 'syscall'),
syscalls AS MATERIALIZED (
    SELECT c.id, c.thread_id, c.call_path_id, c.call_time, c.return_time
    FROM bounds
    CROSS JOIN syscall_paths AS p
    CROSS JOIN calls AS c ON c.call_path_id = p.call_path_id
    WHERE +c.call_time <= stop AND +c.return_time >= start - reach
),
-- The waits of all threads, each with the system call that its thread had last begun. A thread's ids rise with time.
absences AS MATERIALIZED (
    SELECT *
    FROM (SELECT thread_id, time AS left_at, lead(time) OVER thread AS time, is_out, is_preempted,
                 lead(is_out) OVER thread AS leaves_again, lag(time) OVER thread AS arrived_at, syscall_id
          FROM (SELECT *, max(id) OVER (PARTITION BY thread_id ORDER BY time, id IS NULL ROWS UNBOUNDED PRECEDING)
                           AS syscall_id
                FROM (SELECT thread_id, time, is_out, is_preempted, NULL AS id FROM thread_switches
                      WHERE time <= (SELECT stop FROM bounds)
                        AND (:call IS NULL OR time >= (SELECT min(call_time) FROM parts))
                      UNION ALL
                      SELECT thread_id, call_time, NULL, NULL, id FROM syscalls))
          WHERE id IS NULL
          WINDOW thread AS (PARTITION BY thread_id ORDER BY time, is_out))
    WHERE is_out
),
waits AS MATERIALIZED (
    SELECT row_number() OVER () AS wait_id, a.*, t.pid, t.tid, s.call_path_id
    FROM (SELECT * FROM absences AS a
          WHERE NOT leaves_again AND time >= (SELECT start FROM bounds)
            AND thread_id IN (SELECT thread_id FROM call_path_totals EXCEPT SELECT id FROM threads WHERE tid = 0)
            AND (:call IS NULL OR EXISTS (SELECT 1 FROM parts WHERE parts.thread_id = a.thread_id
                                          AND a.left_at >= call_time AND a.time <= return_time))
          ORDER BY time - left_at DESC, time
          LIMIT coalesce(:limit, 10)) AS a
    CROSS JOIN threads AS t ON t.id = a.thread_id
    LEFT JOIN syscalls AS s ON s.id = a.syscall_id AND s.return_time >= a.time
),
-- A wait and a wake-up fit if they have one `channel`. An empty name is that of a call that could not be told.
wakers (pattern, channel) AS (
    VALUES ('futex*', 'futex'), ('*write*', 'data'), ('send*', 'data'), ('connect', 'data'), ('read', 'room'),
           ('readv', 'room'), ('recv*', 'room'), ('close', 'close'), ('shutdown', 'close'), ('exit*', 'exit'),
           ('*kill', 'signal'), ('', 'unnamed')
),
sleepers (pattern, channel, rank) AS (
    VALUES ('futex*', 'futex', 3), ('futex*', 'exit', 4), ('wait*', 'exit', 3), ('read', 'data', 3),
           ('readv', 'data', 3), ('recv*', 'data', 3), ('read', 'close', 4), ('recv*', 'close', 4),
           ('*poll*', 'data', 3), ('*poll*', 'close', 4), ('*select*', 'data', 3), ('accept*', 'data', 3),
           ('write*', 'room', 3), ('send*', 'room', 3), ('pause', 'signal', 3), ('rt_sig*', 'signal', 3),
           ('', 'futex', 4), ('', 'data', 4)
),
names AS MATERIALIZED (
    SELECT call_path_id, name FROM syscall_names
    UNION
    SELECT call_path_id, '' FROM syscall_paths WHERE call_path_id NOT IN (SELECT call_path_id FROM syscall_names)
),
-- Those that wait for a thread to end.
joins AS MATERIALIZED (
    SELECT call_path_id FROM names
    WHERE name GLOB 'futex*'
      AND (SELECT name FROM call_path_names WHERE call_path_id = names.call_path_id) GLOB '*pthread_*join*'
),
-- The paths of try_to_wake_up, each up to the system call or interrupt that it is in.
kernel_paths (id, outer_id) AS (
    SELECT p.id, p.id FROM symbols AS s CROSS JOIN call_paths AS p ON p.symbol_id = s.id
    WHERE s.name = 'try_to_wake_up' AND (SELECT has_all_calls AND NOT has_tracepoints FROM recording)
    UNION ALL
    SELECT k.id, p.parent_id FROM kernel_paths AS k CROSS JOIN call_paths AS p ON p.id = k.outer_id
    WHERE p.id > 1 AND p.id NOT IN (SELECT call_path_id FROM call_path_totals WHERE kind IN ('syscall', 'interrupt'))
),
-- Only a call that finds the thread asleep goes on to one of these functions.
kernel_wakeups AS MATERIALIZED (
    SELECT c.parent_id AS id, c.thread_id, k.id AS call_path_id, min(c.call_time) AS time, k.outer_id
    FROM bounds
    CROSS JOIN (SELECT id, min(outer_id) AS outer_id FROM kernel_paths GROUP BY id) AS k
    CROSS JOIN call_paths AS p ON p.parent_id = k.id
    CROSS JOIN symbols AS s ON s.id = p.symbol_id
    CROSS JOIN calls AS c ON c.call_path_id = p.id
    WHERE (s.name GLOB 'ttwu_queue*' OR s.name GLOB 'ttwu_do_activate*' OR s.name GLOB 'select_task_rq*')
      AND +c.call_time BETWEEN start - reach AND stop
    GROUP BY c.parent_id
),
-- A futex belongs to a process, as a rule. A call of it that went to sleep woke nobody.
wakeups (channel, time, thread_id, call_path_id, call_id, is_interrupt) AS (
    SELECT f.tracepoint || f.value, s.time, s.thread_id, s.call_path_id, NULL,
           (SELECT value & 0x58 > 0 FROM tracepoint_fields WHERE sample_id = s.id AND field = 'common_flags')
    FROM tracepoint_fields AS f
    CROSS JOIN samples AS s ON s.id = f.sample_id
    WHERE (SELECT has_tracepoints FROM recording) AND f.tracepoint GLOB 'sched:sched_wak*' AND f.field = 'pid'
      AND f.value IN (SELECT tid FROM waits)
    UNION ALL
    SELECT 'kernel', time, thread_id, call_path_id, id,
           outer_id > 1 AND outer_id NOT IN (SELECT call_path_id FROM names)
    FROM kernel_wakeups
    UNION ALL
    SELECT DISTINCT channel || iif(channel = 'futex', (SELECT pid FROM threads WHERE id = thread_id), ''), time,
           thread_id, w.call_path_id, id, 0
    FROM (SELECT id, thread_id, call_path_id, time, outer_id FROM kernel_wakeups
          UNION ALL
          SELECT id, thread_id, call_path_id, call_time, call_path_id FROM syscalls
          WHERE (SELECT has_all_calls AND NOT has_tracepoints AND NOT has_kernel FROM recording)
            AND id NOT IN (SELECT a.syscall_id FROM absences AS a CROSS JOIN syscalls AS s ON s.id = a.syscall_id
                           WHERE NOT is_preempted AND s.return_time >= left_at
                             AND s.call_path_id IN (SELECT call_path_id FROM names WHERE name GLOB 'futex*'))) AS w
    CROSS JOIN (SELECT call_path_id, channel FROM names JOIN wakers ON name GLOB pattern) AS n
        ON n.call_path_id = w.outer_id
),
-- The channels on which a wait in each system call may be ended.
listeners AS MATERIALIZED (
    SELECT call_path_id, channel, rank FROM names CROSS JOIN sleepers ON name GLOB pattern
    WHERE channel = 'exit' OR call_path_id NOT IN joins
    UNION
    SELECT call_path_id, 'unnamed', 5 FROM names CROSS JOIN sleepers ON name GLOB pattern
),
-- Those on which any wait may be. The last row stands for its `listeners`.
common (channel, rank) AS (VALUES ('sched:sched_waking', 1), ('sched:sched_wakeup', 2), ('kernel', 6), (NULL, NULL)),
-- A thread may be woken while it is still on its way out.
searches AS MATERIALIZED (
    SELECT wait_id, channel || CASE WHEN rank < 3 THEN tid WHEN channel = 'futex' THEN pid ELSE '' END AS channel, rank,
           time, iif(rank < 3, max(coalesce(arrived_at, 0), left_at - 20000), max(left_at, time - reach)) AS since
    FROM bounds,
         (SELECT waits.*, coalesce(c.channel, l.channel) AS channel, coalesce(c.rank, l.rank) AS rank
          FROM waits
          CROSS JOIN common AS c
          LEFT JOIN listeners AS l ON c.rank IS NULL AND l.call_path_id = waits.call_path_id)
    WHERE rank AND NOT is_preempted
),
-- Sorted together with the wake-ups, both ends of a search see how many came before them.
merged AS (
    SELECT *, count(*) FILTER (WHERE wait_id IS NULL)
                  OVER (PARTITION BY channel ORDER BY time, tie, call_id ROWS UNBOUNDED PRECEDING) AS seen
    FROM (SELECT *, NULL AS wait_id, NULL AS rank, 1 AS tie FROM wakeups
          UNION ALL
          SELECT channel, iif(tie, time, since), NULL, NULL, NULL, NULL, wait_id, rank, tie
          FROM searches CROSS JOIN (SELECT 0 AS tie UNION ALL SELECT 2))
),
-- An end has the same `seen` as the last wake-up before it, and no other wake-up has.
ends AS (
    SELECT wait_id, rank, channel, seen, min(time) OVER last AS time, max(thread_id) OVER last AS thread_id,
           max(call_path_id) OVER last AS call_path_id, max(call_id) OVER last AS call_id,
           max(is_interrupt) OVER last AS is_interrupt
    FROM merged
    WINDOW last AS (PARTITION BY channel, seen)
),
found AS MATERIALIZED (
    SELECT wait_id, min(rank) AS rank, rivals, time, thread_id, call_path_id, call_id, is_interrupt
    FROM (SELECT *, seen - min(seen) OVER (PARTITION BY wait_id, rank, channel) - 1 AS rivals FROM ends WHERE wait_id)
    WHERE rivals >= 0
    GROUP BY wait_id
)
SELECT w.time - left_at AS waited,
       CASE WHEN is_preempted THEN 'scheduler' WHEN is_interrupt THEN 'interrupt' WHEN rank THEN 'thread'
            WHEN is_sleep THEN 'timer' ELSE 'unknown' END AS ended_by,
       CASE WHEN rank < 3 THEN 'tracepoint' WHEN rank AND has_kernel THEN 'kernel trace'
            WHEN rank OR is_sleep AND NOT is_preempted THEN 'inferred' END AS evidence,
       iif(rank < 3, NULL, nullif(rivals, 0)) AS rivals, w.time - u.time AS delay,
       iif(is_interrupt, NULL, (SELECT tid FROM threads WHERE id = u.thread_id)) AS waker_tid, u.call_id AS waker_call,
       (SELECT name FROM call_path_names WHERE call_path_id = nullif(u.call_path_id, 0)) AS waker_path, w.time, w.tid,
       (SELECT name FROM call_path_names WHERE call_path_id = w.call_path_id) AS call_path, w.thread_id,
       iif(is_interrupt, NULL, u.thread_id) AS waker_thread_id
FROM recording,
     (SELECT *, call_path_id IN (SELECT call_path_id FROM names WHERE name GLOB '*nanosleep*') AS is_sleep
      FROM waits) AS w
LEFT JOIN found AS u USING (wait_id)
ORDER BY waited DESC, w.time;
