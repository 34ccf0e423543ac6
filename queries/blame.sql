-- Which function is to blame for this call being slow?
--
-- The call's time beyond the typical call's is rolled up by function, inlined or not, wherever it was called from. The
-- first row is the deepest function that holds three quarters of it, or failing that the largest share. Each next row
-- is the same for the time that is left. The call's own function holds only what it spent itself. "Typical" is as for
-- why-slow. With `until` all this is for a span, and typical spans between the same two functions. An inlined
-- function's time is an estimate, as in `lines`. Without timestamps, instructions stand in for time.
--
-- Needs: calls
-- SQLite: 3.39
-- Refusals: no-span, call-not-whole
-- Remarks: guessed-link, sampled-typical, inlined-unseen, mostly-waited
-- Brief: function, call_path
-- Heading: elapsed, typical_elapsed, typical_id
-- If empty: it took no longer than the typical one
--
-- Parameters:
--   call [call, required] an id from outliers, slowest-calls or spans
--   until [call] the call that ends its span, from spans
--   limit [count] most rows; 5 by default, -1 for all that have 1% or more
--
-- Columns:
--   function [text] its name
--   share [%] of the extra time
--   extra [ns] time less typical
--   cause [text] of most of that: code, syscall, interrupt, signal, vm, untraced, off-cpu or suspended
--   time [ns] in the function and all that it called, outside the functions of the rows before
--   typical [ns] the same in the typical call
--   calls [count] of the function; NULL if it was inlined
--   typical_calls [ratio] the same in the typical call
--   call_path [text] the way to most of that time, with each function once
--   elapsed [ns] of the call or span; this and the next columns are the same in every row
--   typical_elapsed [ns] NULL if there is no other, so that all of its time is extra
--   typical_id [id] one of the typical calls, for diverge
WITH RECURSIVE
-- SQLite parses a step anew wherever it is named, with all the steps behind it, and 3.54 refuses a statement that comes
-- to 1,000 SELECTs that way. So each is named as seldom as can be.
entry AS MATERIALIZED (
    SELECT c.id, c.kind, p.symbol_id
    FROM calls AS c
    JOIN call_paths AS p ON p.id = c.call_path_id
    WHERE c.id = coalesce((SELECT first_id FROM resumed_calls WHERE id = :call), :call)
),

-- ---- The typical calls or spans: see why-slow.sql and spans.sql ----

sought AS MATERIALIZED (
    SELECT id, symbol_id, (SELECT calls FROM function_totals WHERE symbol_id = entry.symbol_id) AS calls,
           (SELECT symbol_id FROM calls AS u JOIN call_paths ON call_paths.id = u.call_path_id WHERE u.id = :until)
               AS until_symbol,
           id IS (SELECT value FROM meta WHERE key = 'zoomed_call_id') AND EXISTS (SELECT 1 FROM typical_calls)
               AND :until IS (SELECT value FROM meta WHERE key = 'zoomed_until_id') AS is_zoomed
    FROM entry
),
-- Of very many calls, some 20,000 tell the median.
marks AS (
    SELECT 2 * c.id AS place, c.thread_id, c.call_time, c.return_time, c.insn_count, c.flags,
           p.symbol_id = sought.symbol_id AND c.id <> sought.id AS opens, p.symbol_id IS until_symbol AS closes,
           is_zoomed
    FROM sought
    CROSS JOIN call_paths AS p ON p.symbol_id IN (sought.symbol_id, until_symbol)
    CROSS JOIN logical_calls AS c ON c.call_path_id = p.id
    WHERE (c.last_id % 1000003 * 2654435761 >> 12) % iif(:until OR is_zoomed, 1, 1 + sought.calls / 20000) = 0
    UNION ALL
    SELECT 2 * call_id - 1, thread_id, 0, 0, 0, 0, 0, 1, 0 FROM trace_gaps WHERE :until
),
others AS (
    SELECT place / 2 AS id, next / 2 AS until, insn_count, is_zoomed,
           iif(:until, (SELECT return_time FROM calls WHERE id = next / 2 AND next % 2 = 0 AND flags & 3 = 0),
               iif(flags, NULL, return_time)) - call_time AS elapsed
    FROM (SELECT *, min(iif(closes, place, NULL)) OVER (PARTITION BY thread_id ORDER BY place DESC
                                                        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS next
          FROM marks)
    WHERE opens AND flags & 1 = 0
),
middle AS MATERIALIZED (
    SELECT id, until
    FROM (SELECT *, row_number() OVER (ORDER BY elapsed, insn_count, id) AS rank, count(*) OVER () AS count,
                 max(1, min(25, count(*) OVER () / 5)) AS band
          FROM others
          WHERE elapsed IS NOT NULL)
    WHERE iif(is_zoomed, id IN (SELECT id FROM typical_calls), rank - (count - band) / 2 BETWEEN 1 AND band)
),
-- A part is a span, or one row of a call. `own` is 1 for the one to explain, and 0 for its peers.
firsts AS MATERIALIZED (
    SELECT own, whole.id AS whole_id, c.id, coalesce(until, c.id) AS until, c.thread_id, c.call_time AS start,
           iif(c.call_id, c.call_id, max(0, c.return_id - c.branch_count)) AS first_sample
    FROM (SELECT 1 AS own, id,
                 (SELECT coalesce(max(r.id), :until) FROM resumed_calls AS r CROSS JOIN calls AS c ON c.id = r.id
                  WHERE first_id = :until AND +c.thread_id = (SELECT thread_id FROM calls WHERE id = :until)) AS until
          FROM entry
          UNION ALL
          SELECT 0, id, until FROM middle) AS whole
    CROSS JOIN calls AS c
        ON c.id IN (SELECT whole.id UNION ALL SELECT id FROM resumed_calls WHERE first_id = whole.id AND :until IS NULL)
),
all_parts AS (
    SELECT firsts.*, c.last_descendant_id AS last_id, c.return_time AS stop,
           iif(c.return_id, c.return_id, c.call_id + c.branch_count) AS last_sample
    FROM firsts CROSS JOIN calls AS c ON c.id = until
),
-- A `weight` makes the sum over the peers their mean.
parts AS MATERIALIZED (
    SELECT *, 1.0 / max(place) OVER (PARTITION BY own) AS weight
    FROM (SELECT *, sum(last_id - id + 1) OVER side AS frames, dense_rank() OVER side AS place
          FROM all_parts
          WINDOW side AS (PARTITION BY own ORDER BY whole_id))
    WHERE frames <= 100000 OR place = 1
),

-- ---- The time of each call path ----

-- Source lines tell of inlined functions, unless frames do or the branches are not stored.
method AS MATERIALIZED (
    SELECT (SELECT value FROM meta WHERE key = 'has_time') AS has_time,
           kind <> 'inline' AND (SELECT value FROM meta WHERE key = 'inlines') IS NOT ''
               AND (SELECT value FROM meta WHERE key = 'stored_branches') = 'all'
               AND EXISTS (SELECT 1 FROM source_lines WHERE inlined_at_id) AS uses_lines
    FROM entry
),
-- A part's own range of ids, and the frames that were open when it began, up to the `top` one that holds all of it.
ranges (own, weight, part_id, until, start, stop, first_id, last_id, parent_id, top_path) AS (
    SELECT own, weight, c.id, until, start, stop, c.id, last_id, c.parent_id,
           iif(c.last_descendant_id >= until, c.call_path_id, NULL)
    FROM parts CROSS JOIN calls AS c ON c.id = parts.id
    UNION ALL
    SELECT own, weight, part_id, until, start, stop, c.id, c.id, c.parent_id,
           iif(c.last_descendant_id >= until, max(c.call_path_id, 1), NULL)
    FROM ranges CROSS JOIN calls AS c ON c.id = ranges.parent_id
    WHERE top_path IS NULL
),
-- A top has no `parent_id`, and its path is the `root`. A `site` is a symbol and an offset in one number. Of a frame
-- that a span cuts, only the time is known. The time before a row that resumes goes to the innermost frame that resumes
-- with it.
sums AS MATERIALIZED (
    SELECT own, root, iif(c.id = top_id, 0, c.parent_call_path_id) AS parent_id, max(c.call_path_id, 1) AS path_id,
           iif(uses_lines AND c.id <> top_id,
               (SELECT symbol_id << 32 | sym_offset FROM samples WHERE id = c.call_id), 0) AS site,
           min(iif(c.kind = 'inline' AND NOT uses_lines, 'call', c.kind)) AS kind,
           total(weight * NOT c.continues_id) AS calls,
           total(weight * CASE WHEN NOT has_time THEN c.insn_count WHEN c.id = top_id THEN stop - start
                               ELSE min(c.return_time, stop) - max(c.call_time, start) END) AS amount,
           total(weight * iif(c.call_time < start OR c.return_time > stop, 0, c.off_cpu_time)) AS off_cpu,
           total(weight * iif(c.continues_id AND :until IS NULL AND c.id - c.depth = top_id - top_depth
                              AND NOT EXISTS (SELECT 1 FROM resumed_calls
                                              WHERE id = c.id + 1 AND id <= c.last_descendant_id),
                              (SELECT suspended_time - coalesce((SELECT suspended_time FROM resumed_calls
                                                                 WHERE id = r.continues_id), 0)
                               FROM resumed_calls AS r WHERE id = top_id), 0)) AS suspended
    FROM (SELECT *, max(top_path) OVER part AS root, min(first_id) OVER part AS top_id,
                 (SELECT depth FROM calls WHERE id = part_id) AS top_depth
          FROM ranges
          WINDOW part AS (PARTITION BY own, part_id))
    CROSS JOIN calls AS c ON c.id BETWEEN first_id AND last_id
    CROSS JOIN method
    GROUP BY own, root, +c.call_path_id, site
),
selves AS (
    SELECT f.*, p.symbol_id, coalesce(host_symbol_id, p.symbol_id) AS function_id
    FROM (SELECT own, root, iif(sign > 0, path_id, parent_id) AS id, total(sign * amount) AS amount,
                 max(0, min(total(sign * off_cpu), total(sign * amount))) AS off_cpu,
                 total((sign > 0) * suspended) AS suspended, total((sign > 0) * calls) AS calls
          FROM sums, (SELECT 1 AS sign UNION ALL SELECT -1)
          GROUP BY 1, 2, 3) AS f
    CROSS JOIN call_paths AS p ON p.id = f.id
    LEFT JOIN inline_paths ON call_path_id = f.id
    WHERE f.id
),

-- ---- How each function's own time divides among those inlined into it: see lines.sql ----

-- Of a long part, 64 blocks of 4,096 samples stand for all; and three peers for theirs.
blocks (own, thread_id, first_sample, last_sample, step) AS (
    SELECT own, thread_id, first_sample, last_sample, max(4096, (last_sample - first_sample) / 64)
    FROM method, parts
    WHERE uses_lines AND first_sample AND place <= 3
    UNION ALL
    SELECT own, thread_id, first_sample + step, last_sample, step FROM blocks WHERE first_sample + step < last_sample
),
stretches AS MATERIALIZED (
    SELECT own, insn_count, count(*) AS runs, total(pace) AS pace,
           (SELECT id FROM instructions WHERE symbol_id = site >> 32 AND sym_offset = site & 0xffffffff)
               - is_async AS last_id
    FROM (SELECT *, 1.0 * sum(time - since) OVER interval / sum(insn_count) OVER interval AS pace
          FROM (SELECT own, first_sample, s.symbol_id << 32 | s.sym_offset AS site, s.insn_count,
                       s.flags & 32 > 0 AS is_async, s.time,
                       lag(s.time) OVER (PARTITION BY first_sample ORDER BY s.id) AS since
                FROM blocks
                CROSS JOIN samples AS s ON s.id BETWEEN first_sample AND min(last_sample, first_sample + 4096)
                WHERE +s.thread_id = +blocks.thread_id AND +s.branch_type <> 0)
          WHERE since IS NOT NULL AND insn_count > 0
          WINDOW interval AS (PARTITION BY first_sample, since))
    GROUP BY own, site, insn_count, is_async
),
-- A `scope` is one inlined copy, by the id of one of its lines.
shares AS MATERIALIZED (
    SELECT own, s.function_id, iif(l.inlined_at_id, min(l.id), 0) AS scope,
           coalesce(total(pace) / sum(total(pace)) OVER host, total(runs) / sum(total(runs)) OVER host) AS share
    FROM stretches
    CROSS JOIN instructions AS i ON i.id BETWEEN last_id - insn_count + 1 AND last_id
    CROSS JOIN symbols AS s ON s.id = i.symbol_id
    CROSS JOIN source_lines AS l ON l.id = i.source_line_id
    GROUP BY own, s.function_id, l.inlined_at_id, iif(l.inlined_at_id, l.function, '')
    WINDOW host AS (PARTITION BY own, s.function_id)
),

-- ---- The time of each trail, which lists the symbols and the negated scopes that it was spent within ----

-- An edge leads to a path, of whose time it has a `share`; or with no `id` to some of its parent's own time. Those from
-- no path lead to the roots, or only count a function's calls.
edges AS MATERIALIZED (
    SELECT own, root, parent_id, path_id AS id,
           coalesce((SELECT l.id FROM instructions AS i CROSS JOIN source_lines AS l ON l.id = i.source_line_id
                     WHERE site AND i.symbol_id = site >> 32 AND i.sym_offset = site & 0xffffffff
                       AND l.inlined_at_id), 0) AS scope,
           (SELECT s.id * (sums.parent_id AND kind <> 'inline' AND s.name <> '[syscall]')
            FROM call_paths AS p CROSS JOIN symbols AS s ON s.id = p.symbol_id WHERE p.id = path_id) AS symbol_id,
           iif(kind IN ('call', 'jump', 'inline'), NULL, kind) AS cause, amount, 0 AS calls,
           coalesce(amount / sum(amount) OVER path, 1.0 / count(*) OVER path) AS share,
           iif(max(suspended) OVER () > 0, 0, total(amount * (own AND NOT parent_id)) OVER () / 2000) AS least
    FROM sums
    WINDOW path AS (PARTITION BY own, root, path_id)
    UNION ALL
    SELECT selves.own, root, iif(role = 'calls', 0, id), NULL, coalesce(scope, 0),
           iif(role = 'calls' OR id = root AND coalesce(scope, 0) = 0, symbol_id, 0), nullif(role, 'code'),
           CASE role WHEN 'code' THEN (amount - off_cpu) * coalesce(share, 1) WHEN 'off-cpu' THEN off_cpu
                     WHEN 'suspended' THEN suspended ELSE 0 END AS part,
           iif(role = 'calls', calls, 0), 0, 0
    FROM selves
    CROSS JOIN (SELECT column1 AS role FROM (VALUES ('code'), ('off-cpu'), ('suspended'), ('calls')))
    LEFT JOIN shares ON role = 'code' AND shares.own = selves.own AND shares.function_id = +selves.function_id
    WHERE part > 0 OR role = 'calls'
),
-- A path with under a 2,000th of the time is taken whole, without a look at what it called.
walk (own, root, id, fraction, amount, calls, cause, trail) AS (
    SELECT NULL, NULL, 0, 1.0, 0, 0, 'code', ',0,'
    UNION ALL
    SELECT e.own, e.root, iif(fraction * e.amount >= least, e.id, NULL), fraction * e.share, fraction * e.amount,
           e.calls, coalesce(e.cause, w.cause),
           trail || iif(instr(trail, ',' || -scope || ','), '', -scope || ',')
                 || iif(instr(trail, ',' || symbol_id || ','), '', symbol_id || ',')
    FROM walk AS w
    CROSS JOIN edges AS e ON e.parent_id = +w.id
    WHERE w.own IS NULL OR +e.own = w.own AND +e.root = w.root
),
trails AS (
    SELECT row_number() OVER () AS trail_id, trail, cause, max(own * root) AS root, total(own * amount) AS time,
           total((1 - own) * amount) AS typical, total(own * calls) AS calls, total((1 - own) * calls) AS typical_calls
    FROM walk
    WHERE id IS NULL
    GROUP BY trail, cause
),
-- A scope is within each function that it was inlined into. Every trail begins with a step that has no name.
steps (trail_id, cause, root, time, typical, calls, typical_calls, depth, step_id, name, outer_id) AS (
    SELECT trail_id, cause, trails.root, time, typical, calls, typical_calls, j.key * 1024, j.value,
           CASE WHEN j.value > 0 THEN (SELECT name FROM symbols WHERE id = j.value)
                WHEN j.value < 0 THEN (SELECT function FROM source_lines WHERE id = -j.value) END,
           (SELECT inlined_at_id FROM source_lines WHERE id = -j.value)
    FROM trails CROSS JOIN json_each('[' || trim(trail, ',') || ']') AS j
    UNION ALL
    SELECT trail_id, cause, root, time, typical, calls, typical_calls, depth - 1, -l.id, l.function, l.inlined_at_id
    FROM steps CROSS JOIN source_lines AS l ON l.id = outer_id
    WHERE l.inlined_at_id
),
-- Functions go by name, so that inlined copies and the real one are one, with the id of any step of that name. Number 0
-- has no name, and so all the time.
members AS MATERIALIZED (
    SELECT *, ',' || group_concat(function_id) OVER inwards || ',' AS functions
    FROM (SELECT *, min(depth), first_value(step_id) OVER (PARTITION BY name) AS function_id
          FROM steps
          GROUP BY name, trail_id)
    WINDOW inwards AS (PARTITION BY trail_id ORDER BY depth ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),

-- ---- The causes ----

-- Each `verdict` is a JSON object. Failing three quarters, the largest share gives way to a function within it that has
-- nearly as much. A share is of the whole's extra time, or of the first row's if the typical one has work
-- that it lacks.
causes (rank, earlier, verdict, whole) AS (
    SELECT 0, '[]', '{"id": "none"}', NULL
    UNION ALL
    SELECT rank + 1, json_insert(earlier, '$[#]', json_extract(verdict, '$.id')),
           (SELECT json_object('id', function_id, 'name', name, 'time', time, 'typical', typical,
                               'functions', functions, 'root', root, 'cause', cause, 'calls', calls,
                               'typical_calls', typical_calls, 'all_time', all_time, 'all_typical', all_typical)
            FROM (SELECT function_id, name, total(time) AS time, total(typical) AS typical, max(time - typical),
                         functions, root, total(time * depth) / total(time) AS mean_depth,
                         sum(calls) FILTER (WHERE cause = 'calls') AS calls,
                         sum(typical_calls) FILTER (WHERE cause = 'calls') AS typical_calls,
                         CASE WHEN 2 * total((time - typical) * (cause = 'off-cpu')) >= total(time - typical)
                                  THEN 'off-cpu'
                              WHEN 2 * total((time - typical) * (cause = 'code')) >= total(time - typical) THEN 'code'
                              ELSE cause END AS cause,
                         max(total(time - typical) * (function_id <> 0)) OVER () AS most,
                         first_value(function_id) OVER (ORDER BY function_id = 0, total(time - typical) DESC, name)
                             AS largest,
                         total(total(time) * (function_id = 0)) OVER () AS all_time,
                         total(total(typical) * (function_id = 0)) OVER () AS all_typical
                  FROM members
                  WHERE NOT instr(functions, ',' || json_extract(verdict, '$.id') || ',')
                    AND NOT EXISTS (SELECT 1 FROM json_each(earlier) WHERE instr(functions, ',' || value || ','))
                  GROUP BY function_id)
            WHERE function_id <> 0 AND (rank OR all_time - all_typical >= 0.5) AND time > typical
              AND (time - typical >= 0.75 * max(all_time - all_typical, most) OR function_id = largest
                   OR time - typical >= 0.9 * most AND instr(functions, ',' || largest || ','))
            ORDER BY mean_depth DESC, time - typical DESC, name
            LIMIT 1),
           iif(rank = 1, verdict, whole)
    FROM causes
    WHERE verdict IS NOT NULL AND rank <> iif(:limit < 0, 100, coalesce(:limit, 5))
),
verdicts AS MATERIALIZED (
    SELECT *, 100 * (time - typical) / max(all_time - all_typical, first_value(time - typical) OVER (ORDER BY rank))
                  AS share,
           (SELECT s.name FROM call_paths AS p CROSS JOIN symbols AS s ON s.id = p.symbol_id
            WHERE p.id = json_extract(verdict, '$.root') AND p.id > 1) AS root_name
    FROM (SELECT rank, verdict, json_extract(verdict, '$.time') AS time, json_extract(verdict, '$.typical') AS typical,
                 json_extract(coalesce(whole, verdict), '$.all_time') AS all_time,
                 json_extract(coalesce(whole, verdict), '$.all_typical') AS all_typical
          FROM causes
          WHERE rank AND verdict IS NOT NULL)
)
SELECT json_extract(verdict, '$.name') AS function, round(share, 2) AS share,
       has_time * CAST(round(v.time - v.typical) AS INTEGER) AS extra, json_extract(verdict, '$.cause') AS cause,
       has_time * CAST(round(v.time) AS INTEGER) AS time, has_time * CAST(round(v.typical) AS INTEGER) AS typical,
       CAST(round(json_extract(verdict, '$.calls')) AS INTEGER) AS calls,
       round(json_extract(verdict, '$.typical_calls'), 2) AS typical_calls,
       (SELECT iif(root_name IS NULL OR max(name = root_name), '', root_name || ' > ')
                   || group_concat(name, ' > ') FILTER (WHERE key <= last_key)
        FROM (SELECT key, max(iif(value = json_extract(verdict, '$.id'), key, 0)) OVER () AS last_key,
                     iif(value > 0, (SELECT name FROM symbols WHERE id = j.value),
                         (SELECT function FROM source_lines WHERE id = -j.value)) AS name
              FROM json_each('[' || trim(json_extract(verdict, '$.functions'), ',') || ']') AS j
              WHERE value <> 0
              ORDER BY key LIMIT -1)) AS call_path,
       has_time * CAST(round(all_time) AS INTEGER) AS elapsed,
       iif(typical_id, has_time * CAST(round(all_typical) AS INTEGER), NULL) AS typical_elapsed, typical_id
FROM method, (SELECT min(id) AS typical_id FROM middle), verdicts AS v
WHERE (rank = 1 OR share >= 1) AND NOT EXISTS (SELECT 1 FROM survey CROSS JOIN unstored_calls)
ORDER BY rank;
