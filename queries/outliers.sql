-- Which calls took much longer than is usual for their call path?
--
-- Begin here if you know no function's name, and give an id to blame or zoom. A call is listed if it took over twice
-- the mean of the others on its path. An incident has one row: the innermost call that holds most of its extra time.
-- Waiting for work, as in epoll_wait, is no part of the callers' time, and each such place has at most one row. Time
-- suspended is left out. Without timestamps, instructions stand in for time.
--
-- Needs: calls
-- Remarks: suspended-apart, zoomed
-- Brief: mostly_in, call_path
-- If empty: no call of 1 us or more stands out among those of its call path; min_calls=1 asks for fewer of them
--
-- Parameters:
--   tid [id] only this thread
--   min_elapsed [ns] leave out shorter calls; at least 1us, and in a survey its threshold
--   min_calls [count] that a call path must have besides, to tell what is usual; 10 by default
--   limit [count] most rows; 10 by default, -1 for all
--
-- Columns:
--   id [id] in `calls`
--   extra [ns] elapsed less usual, and less any wait for work within it
--   elapsed [ns] from call to return
--   usual [ns] the mean of the path's calls, without its outliers
--   cause [text] code, syscall, interrupt, off-cpu, or idle for a wait for work
--   mostly_in [text] the innermost stored call within it that is most of the extra time, by its function
--   instructions [count] with all that it called
--   usual_insns [count] the same in the usual call
--   calls [count] on the path
--   call_time [time] when it began
--   tid [id] its thread
--   call_path [text] from the outermost frame to the call
WITH RECURSIVE
-- Each step is named as seldom as can be: see blame.sql.
timed (yes) AS (SELECT value FROM meta WHERE key = 'has_time'),
least (length) AS (
    SELECT max(1000, coalesce(:min_elapsed, 0), coalesce((SELECT value FROM meta WHERE key = 'survey_threshold'), 0))
),
long AS MATERIALIZED (
    SELECT c.id, c.parent_id, c.last_descendant_id, c.call_path_id, c.thread_id, c.kind, l.length, c.insn_count
    FROM long_calls AS l
    CROSS JOIN calls AS c ON c.id = l.id
    WHERE l.length >= (SELECT length FROM least)
),
totals AS MATERIALIZED (
    SELECT call_path_id, thread_id, kind, depth, calls + resumed_rows AS calls, total_time, max_time, off_cpu_time,
           insn_count
    FROM call_path_totals
    WHERE call_path_id IN (SELECT call_path_id FROM long)
),
-- A thread waits for work in the system calls that are made for that, and in others if it often sleeps there.
idle_paths AS MATERIALIZED (
    SELECT t.call_path_id
    FROM totals AS t
    JOIN syscall_names AS n ON n.call_path_id = t.call_path_id
    JOIN (SELECT thread_id, sum(total_time) AS lifetime FROM totals WHERE depth = 0 GROUP BY thread_id)
        USING (thread_id)
    WHERE n.name GLOB 'epoll_*wait*' OR n.name GLOB '*poll' OR n.name GLOB '*select*' OR n.name GLOB 'accept*'
       OR (n.name IN ('futex', 'read', 'io_uring_enter') OR n.name GLOB 'recv*')
          AND t.calls >= 10 AND 4 * (t.off_cpu_time - t.max_time) >= lifetime
),
waits AS MATERIALIZED (SELECT id, last_descendant_id, parent_id, length FROM long WHERE +call_path_id IN idle_paths),
-- A frame has `waited` in its own system calls, and was `idle` in those of the frames within it.
around_waits (id, waited, idle) AS (
    SELECT parent_id, sum(length), 0 FROM waits GROUP BY parent_id
    UNION ALL
    SELECT c.parent_id, 0, waited + idle FROM around_waits CROSS JOIN calls AS c ON c.id = around_waits.id
    WHERE c.depth > 0
),
-- A frame that waits and makes no long call is a wrapper, and counts as part of its wait. An event loop does not.
busy AS MATERIALIZED (
    SELECT long.*, length - coalesce(idle, 0) AS amount, coalesce(waited, 0) AS waited,
           iif(waited, long.id NOT IN (SELECT parent_id FROM long WHERE kind IN ('call', 'jump', 'inline')), 0)
               AS is_wrapper
    FROM long
    LEFT JOIN (SELECT id, sum(waited) AS waited, sum(idle) AS idle FROM around_waits GROUP BY id) USING (id)
),
paths AS MATERIALIZED (
    SELECT call_path_id, sum(calls) AS calls, sum(total) AS total, sum(insns) AS insns
    FROM (SELECT call_path_id, calls, iif(yes, total_time, insn_count) AS total, insn_count AS insns FROM totals, timed
          UNION ALL
          SELECT call_path_id, 0, amount - length, 0 FROM busy WHERE amount < length)
    GROUP BY call_path_id
    HAVING sum(calls) > max(coalesce(:min_calls, 10), 1)
),
-- A loop's turn stands out for its wait only if that alone is longer than the usual turn.
odd AS MATERIALIZED (
    SELECT *, amount - usual AS extra, is_wrapper OR waited > max(usual, 0) AS is_idle
    FROM (SELECT busy.*, calls, (total - sum(amount) OVER path) / (calls - count(*) OVER path) AS usual,
                 (insns - sum(insn_count) OVER path) / (calls - count(*) OVER path) AS usual_insns
          FROM busy
          CROSS JOIN paths USING (call_path_id)
          WHERE 1.0 * amount * (calls - 1) > 2.0 * (total - amount) AND amount >= (SELECT length FROM least)
          WINDOW path AS (PARTITION BY call_path_id))
),
-- A call gives way to one child that holds three quarters of its extra time, or to a few among many of one function.
inner_calls AS (
    SELECT odd.*
    FROM odd
    LEFT JOIN (SELECT parent_id, sum(extra) AS extra, count(*) AS count, calls
               FROM odd
               WHERE kind NOT IN ('syscall', 'interrupt')
               GROUP BY parent_id, call_path_id) AS children
        ON children.parent_id = +odd.id AND NOT odd.is_wrapper AND 4 * children.extra >= 3 * odd.extra
           AND (count = 1 OR 2 * count * odd.calls <= children.calls)
    WHERE children.parent_id IS NULL
),
-- The waits, and all that is within them or their wrappers.
hidden AS MATERIALIZED (
    SELECT l.id
    FROM (SELECT id AS first_id, last_descendant_id FROM waits
          UNION ALL
          SELECT id + 1, last_descendant_id FROM busy WHERE is_wrapper)
    CROSS JOIN long_calls AS l ON l.id BETWEEN first_id AND last_descendant_id
),
-- Each of the rest hides those within it, unless it stands out for a wait.
incidents AS (
    SELECT *
    FROM (SELECT *, max(iif(is_idle, id, last_descendant_id))
                        OVER (ORDER BY id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS hidden_to
          FROM inner_calls
          WHERE +id NOT IN hidden)
    WHERE id > coalesce(hidden_to, 0)
),
shown AS MATERIALIZED (
    SELECT *, max(extra)
    FROM incidents
    WHERE :tid IS NULL OR thread_id IN (SELECT id FROM threads WHERE tid = :tid)
    GROUP BY iif(is_idle, -call_path_id, id)
    ORDER BY extra DESC, id
    LIMIT coalesce(:limit, 10)
)
SELECT c.id, yes * extra AS extra, c.return_time - c.call_time AS elapsed, yes * usual AS usual,
       CASE WHEN is_idle THEN 'idle'
            WHEN 2 * (c.off_cpu_time - (length - amount + waited)) >= extra THEN 'off-cpu'
            WHEN 2 * c.interrupt_time >= extra OR c.kind = 'interrupt' THEN 'interrupt'
            WHEN 2 * (SELECT sum(l.length) FROM long_calls AS l CROSS JOIN calls AS below ON below.id = l.id
                      WHERE l.id BETWEEN c.id AND c.last_descendant_id AND +below.kind = 'syscall')
                 - 2 * (length - amount + waited) >= extra THEN 'syscall'
            ELSE 'code' END AS cause,
       (SELECT s.name
        FROM long_calls AS l CROSS JOIN calls AS below ON below.id = l.id
        CROSS JOIN call_paths AS p ON p.id = below.call_path_id CROSS JOIN symbols AS s ON s.id = p.symbol_id
        WHERE l.id BETWEEN c.id + 1 AND c.last_descendant_id AND l.length >= max(0.75 * extra, usual)
          AND amount = shown.length AND +s.name NOT GLOB '[[]*' AND +s.name NOT GLOB '*+0x*'
        ORDER BY l.id DESC
        LIMIT 1) AS mostly_in,
       c.insn_count AS instructions, usual_insns, calls, c.call_time, t.tid,
       (SELECT name FROM call_path_names WHERE call_path_id = c.call_path_id) AS call_path
FROM shown
CROSS JOIN calls AS c ON c.id = shown.id
CROSS JOIN threads AS t ON t.id = c.thread_id
CROSS JOIN timed
ORDER BY shown.extra DESC, c.id;
