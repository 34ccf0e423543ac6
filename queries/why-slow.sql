-- What did this call do that the typical call of its function did not?
--
-- Each nanosecond of the call belongs to one row: the call path that was innermost, on or off the CPU. "Typical" is
-- the mean of the function's other whole calls that are nearest to their median: a fifth of them, but at most 25, and
-- only as many as have 100,000 frames. If there is no other, all of the call is extra. Paths are cut 64 calls below
-- the function. Without timestamps, instructions stand in for time. Any row of a suspended call stands for all of it,
-- and the time suspended goes to the call path where it was resumed. For the call that a zoom was made for, the typical
-- ones are those that its survey has found.
--
-- Needs: calls
-- Refusals: call-not-whole
-- Remarks: guessed-link, sampled-typical
-- Brief: call_path
-- If empty: the call spent nothing more than the typical one, anywhere
--
-- Parameters:
--   call [call, required] an id from slowest-calls
--   min_share [%] leave out smaller rows; 0.1 by default
--   limit [count] most rows; 10 by default, -1 for all
--
-- Columns:
--   extra [ns] time less typical
--   share [%] of the extra of all rows
--   cause [text] code, syscall, interrupt, signal, vm, untraced, off-cpu or suspended
--   time [ns] that this call spent there
--   typical [ns] that the typical call did
--   calls [count] of the path in this call
--   typical_calls [ratio] the same in the typical call
--   extra_insns [count] instructions there, less the typical call's; 0 off the CPU
--   call_path [text] from the function inwards
WITH RECURSIVE
-- Each step is named as seldom as can be: see blame.sql.
entry AS MATERIALIZED (
    SELECT c.id, p.symbol_id
    FROM calls AS c
    JOIN call_paths AS p ON p.id = c.call_path_id
    WHERE c.id = coalesce((SELECT first_id FROM resumed_calls WHERE id = :call), :call)
),
subject_rows AS MATERIALIZED (
    SELECT id, count(*) OVER () AS row_count
    FROM (SELECT id FROM entry UNION ALL SELECT id FROM resumed_calls WHERE first_id IN (SELECT id FROM entry))
),
subject AS MATERIALIZED (
    SELECT c.id, c.last_descendant_id, c.call_path_id, c.thread_id,
           iif(row_count > 1, 0,
               (SELECT sum(calls + resumed_rows) FROM call_path_totals
                WHERE call_path_id = c.call_path_id AND thread_id = c.thread_id) = 1) AS is_alone
    FROM subject_rows
    CROSS JOIN calls AS c ON c.id = subject_rows.id
),
others AS MATERIALIZED (
    SELECT c.id, c.return_time - c.call_time AS elapsed, c.insn_count
    FROM entry
    CROSS JOIN call_paths AS p ON p.symbol_id = entry.symbol_id
    CROSS JOIN logical_calls AS c ON c.call_path_id = p.id
    WHERE c.id <> entry.id AND c.flags = 0
),
chosen AS MATERIALIZED (
    SELECT id FROM typical_calls
    WHERE (SELECT value FROM meta WHERE key = 'zoomed_call_id') IN (SELECT id FROM entry)
      AND NOT EXISTS (SELECT 1 FROM meta WHERE key = 'zoomed_until_id')
),
middle AS MATERIALIZED (
    SELECT id FROM chosen
    UNION ALL
    SELECT * FROM (SELECT id FROM others WHERE NOT EXISTS (SELECT 1 FROM chosen) ORDER BY elapsed, insn_count, id
                   LIMIT (SELECT max(1, min(25, count(*) / 5)) FROM others)
                   OFFSET (SELECT (count(*) - max(1, min(25, count(*) / 5))) / 2 FROM others))
),
-- The rows of those calls. A call's frames are counted together, so that none is taken in part.
peers AS MATERIALIZED (
    SELECT first_id, id, last_descendant_id, call_path_id
    FROM (SELECT first_id, c.id, c.last_descendant_id, c.call_path_id, min(first_id) OVER () AS least_id,
                 sum(c.last_descendant_id - c.id + 1) OVER (ORDER BY first_id) AS frames
          FROM (SELECT id AS first_id, id FROM middle
                UNION ALL
                SELECT first_id, id FROM resumed_calls WHERE first_id IN middle) AS part
          CROSS JOIN calls AS c ON c.id = part.id)
    WHERE frames <= 100000 OR first_id = least_id
),
-- `own` is 1 for the call and 0 for its peers, and `root` is the path of a row of either.
tops (own, id, last_descendant_id, root) AS MATERIALIZED (
    SELECT 1, id, last_descendant_id, call_path_id FROM subject WHERE NOT is_alone
    UNION ALL
    SELECT 0, id, last_descendant_id, call_path_id FROM peers
),
-- Follows each row that resumes inwards, through the frames that were suspended with it.
resumed (own, root, top_id, last_id, id, continues_id, suspended) AS (
    SELECT own, root, tops.id, last_descendant_id, tops.id, r.continues_id,
           coalesce(r.suspended_time, 0)
               - coalesce((SELECT suspended_time FROM resumed_calls WHERE id = r.continues_id), 0)
    FROM tops
    LEFT JOIN resumed_calls AS r ON r.id = tops.id
    UNION ALL
    SELECT own, root, top_id, last_id, c.id, c.continues_id, suspended
    FROM resumed
    CROSS JOIN calls AS c ON c.id = resumed.id + 1
    WHERE +c.parent_id = resumed.id AND (SELECT parent_id FROM calls WHERE id = c.continues_id) = resumed.continues_id
),
-- The time suspended goes to the innermost of those frames.
ranges AS MATERIALIZED (
    SELECT own, root, top_id, last_id, suspended, max(id) AS innermost_id FROM resumed GROUP BY own, top_id
),
-- A call that has its path to itself, as main does, need not be read: the totals below that path are its own.
below (id) AS (
    SELECT call_path_id FROM subject WHERE is_alone
    UNION ALL
    SELECT p.id FROM below JOIN call_paths AS p ON p.parent_id = below.id
),
sums (own, root, id, parent_id, kind, calls, self_time, off_cpu, insns, suspended) AS MATERIALIZED (
    SELECT 1, subject.call_path_id, t.call_path_id, t.parent_call_path_id, min(t.kind), sum(t.calls),
           sum(t.self_time), sum(t.off_cpu_time), sum(t.insn_count), 0
    FROM subject
    CROSS JOIN call_path_totals AS t ON t.thread_id = subject.thread_id
    WHERE subject.is_alone AND t.call_path_id IN below
    GROUP BY t.call_path_id
    UNION ALL
    SELECT own, root, c.call_path_id, c.parent_call_path_id, min(c.kind), sum(NOT c.continues_id), sum(c.self_time),
           sum(c.off_cpu_time), sum(c.insn_count), sum(iif(c.id = innermost_id, suspended, 0))
    FROM ranges
    CROSS JOIN calls AS c ON c.id BETWEEN top_id AND last_id
    GROUP BY own, root, +c.call_path_id -- the plus keeps the planner to the range of ids
),
-- Takes each path's children out of its sums. The parent of a root is -1, where the walk begins.
selves AS MATERIALIZED (
    SELECT own, root, iif(is_self, id, parent_id) AS id,
           max(CASE WHEN is_self THEN iif(id = root, -1, parent_id) END) AS parent_id,
           max(iif(is_self, kind, NULL)) AS kind, sum(is_self * calls) AS calls,
           sum(is_self * self_time) AS self_time, sum(iif(is_self, off_cpu, -off_cpu)) AS off_cpu,
           sum(iif(is_self, insns, -insns)) AS insns, sum(is_self * suspended) AS suspended
    FROM sums
    CROSS JOIN (SELECT 1 AS is_self UNION ALL SELECT 0)
    WHERE is_self OR sums.id <> root
    GROUP BY 1, 2, 3
),
-- A path's text is what makes it comparable between calls from different places. Those below the cut have none, and
-- go with their `anchor`. An interrupt's or a system call's kind holds for all that it calls.
walk (own, root, id, anchor, depth, call_path, cause, calls, self_time, off_cpu, insns, suspended) AS (
    SELECT NULL, NULL, -1, NULL, -1, '', 'code', 0, 0, 0, 0, 0
    UNION ALL
    SELECT f.own, f.root, f.id, iif(depth <= 64, f.id, anchor), depth + 1,
           call_path || CASE WHEN depth < 0 THEN s.name WHEN depth < 64 THEN ' > ' || s.name
                             WHEN depth = 64 THEN ' > ...' END,
           iif(f.kind IN ('call', 'jump', 'inline'), cause, f.kind), f.calls, f.self_time, f.off_cpu, f.insns,
           f.suspended
    FROM walk
    CROSS JOIN selves AS f ON f.parent_id = +walk.id
    CROSS JOIN call_paths AS p ON p.id = f.id
    CROSS JOIN symbols AS s ON s.id = p.symbol_id
    WHERE walk.own IS NULL OR +f.own = walk.own AND +f.root = walk.root
),
named AS MATERIALIZED (
    SELECT own, max(max(call_path)) OVER (PARTITION BY own, root, anchor) AS call_path, cause, sum(calls) AS calls,
           sum(self_time) AS self_time, sum(off_cpu) AS off_cpu, sum(insns) AS insns, sum(suspended) AS suspended
    FROM walk
    WHERE depth >= 0
    GROUP BY own, root, anchor, cause, off_cpu > 0
),
-- A path's time is in up to three parts: on the CPU, off it, and suspended.
parts AS (
    SELECT own, call_path, coalesce(wait, cause) AS cause, calls, iif(wait IS NULL, insns, 0) AS insns,
           CASE wait WHEN 'off-cpu' THEN off_cpu WHEN 'suspended' THEN suspended ELSE self_time - off_cpu END AS time
    FROM (SELECT *, max(suspended) OVER (PARTITION BY call_path, own) > 0 AS was_suspended FROM named)
    CROSS JOIN (SELECT column1 AS wait FROM (VALUES (NULL), ('off-cpu'), ('suspended')))
    WHERE CASE wait WHEN 'off-cpu' THEN off_cpu > 0 WHEN 'suspended' THEN was_suspended ELSE 1 END
),
compared AS (
    SELECT call_path, cause, sum(own * time) AS time, sum((1 - own) * time) / peers AS typical,
           sum(own * calls) AS calls, round(1.0 * sum((1 - own) * calls) / peers, 2) AS typical_calls,
           sum(own * insns) - sum((1 - own) * insns) / peers AS extra_insns
    FROM (SELECT max(1, count(DISTINCT first_id)) AS peers FROM peers)
    CROSS JOIN parts
    GROUP BY call_path, cause
),
weighed AS (
    SELECT *, 100.0 * weight / sum(weight) OVER () AS share
    FROM (SELECT *, iif((SELECT value FROM meta WHERE key = 'has_time'), time - typical, extra_insns) AS weight
          FROM compared)
    WHERE weight > 0
)
SELECT time - typical AS extra, round(share, 2) AS share, cause, time, typical, calls, typical_calls, extra_insns,
       call_path
FROM weighed
WHERE share >= coalesce(:min_share, 0.1) AND NOT EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls)
ORDER BY weight DESC, call_path, cause
LIMIT coalesce(:limit, 10);
