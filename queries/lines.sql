-- Which source lines did this call spend its time in?
--
-- All that it called is included, each line by itself. Instructions are exact. The time between two timestamps is shared
-- evenly among the instructions in between, so it is best with cyc=1. Time outside the trace goes to the line that left
-- it, such as a system call's, or to `[interrupt]`. Code without debug information has a row for each function.
--
-- Needs: calls, code
-- SQLite: 3.39
-- Refusals: no-branches, no-bounds
-- Remarks: guessed-link
-- Brief: function, inlined_in
-- If empty: the call ran no instruction that the trace shows
--
-- Parameters:
--   call [call, required] an id from outliers or slowest-calls
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   time [ns] spent on the line
--   share [%] of the call's time; without timestamps, of its instructions
--   instructions [count] executed there
--   function [text] whose text the line is in
--   file [text] NULL if it is not known
--   line [id] likewise
--   inlined_in [text] the function whose code holds it, or one of them; NULL unless it was inlined
WITH
-- Where no branch enters or leaves a row, time gives a range that holds its branches, and their number the rest.
parts AS MATERIALIZED (
    SELECT c.id, c.thread_id, c.call_time, c.call_id, c.branch_count,
           iif(c.call_id, c.call_id + 1,
               (SELECT min(id) FROM samples WHERE time = c.call_time))
               AS first_sample,
           iif(c.return_id, c.return_id,
               min((SELECT max(id) FROM samples WHERE time = c.return_time),
                   (SELECT coalesce(min(sample_id), 1 << 62) FROM errors
                    WHERE thread_id = c.thread_id AND time >= c.return_time AND sample_id >= c.call_id AND time)))
               AS last_sample
    FROM (SELECT coalesce((SELECT first_id FROM resumed_calls WHERE id = :call), :call) AS id) AS entry
    CROSS JOIN calls AS c ON c.id IN (SELECT entry.id UNION ALL SELECT id FROM resumed_calls WHERE first_id = entry.id)
    WHERE c.kind <> 'inline' AND (SELECT value FROM meta WHERE key = 'stored_branches') = 'all'
),
-- A `site` is a symbol and an offset in one number. Where tracing begins, it is that of the target.
branches AS (
    SELECT parts.id AS part_id, s.insn_count, s.time, s.flags & 256 > 0 AS begins, s.flags & 32 > 0 AS is_async,
           iif(s.flags & 256, s.to_symbol_id << 32 | s.to_sym_offset, s.symbol_id << 32 | s.sym_offset) AS site,
           lag(s.time, 1, call_time) OVER part AS since, lag(s.flags) OVER part & 32 > 0 AS follows_interrupt,
           iif(call_id, row_number() OVER part,
               count(*) OVER (part ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)) <= branch_count AS is_within
    FROM parts
    CROSS JOIN samples AS s ON s.id BETWEEN first_sample AND last_sample
    WHERE +s.thread_id = +parts.thread_id AND +s.branch_type <> 0
    WINDOW part AS (PARTITION BY parts.id ORDER BY s.id)
),
-- A stretch is the straight code that leads to a branch. Its `pace` is the time of each instruction, over all its runs.
-- One without instructions stands for the instruction before its site.
stretches AS MATERIALIZED (
    SELECT iif(begins AND follows_interrupt, -1, site) AS site, insn_count, is_async OR begins AS ends_before,
           count(*) AS runs, total(pace) AS pace
    FROM (SELECT *, iif(begins, time - since,
                        1.0 * sum(time - since) OVER interval / sum(max(insn_count, 1)) OVER interval) AS pace
          FROM branches
          WHERE is_within
          WINDOW interval AS (PARTITION BY part_id, since, begins))
    GROUP BY 1, 2, 3
),
code AS MATERIALIZED (
    SELECT symbol_id << 32 | sym_offset AS site, min(id) AS id
    FROM instructions
    WHERE symbol_id IN (SELECT site >> 32 FROM stretches)
    GROUP BY 1
),
located AS MATERIALIZED (
    SELECT stretches.*, code.id - (ends_before AND (insn_count OR site & 0xffffffff)) AS last_id
    FROM stretches LEFT JOIN code USING (site)
),
spent (symbol_id, line_id, time, instructions) AS MATERIALIZED (
    SELECT i.symbol_id, i.source_line_id, total(pace), sum(runs * (insn_count > 0))
    FROM located
    CROSS JOIN instructions AS i ON i.id BETWEEN last_id - max(insn_count, 1) + 1 AND last_id
    GROUP BY 1, 2
    UNION ALL
    SELECT site >> 32, 0, pace * max(insn_count, 1), runs * insn_count FROM located WHERE last_id IS NULL
),
named AS (
    SELECT time, instructions, coalesce(s.name, '[interrupt]') AS host,
           (SELECT nullif(file, '') FROM source_lines WHERE id = line_id) AS file,
           (SELECT nullif(line, 0) FROM source_lines WHERE id = line_id) AS line,
           (SELECT function FROM source_lines WHERE id = line_id AND inlined_at_id) AS inlined
    FROM spent
    LEFT JOIN symbols AS s ON s.id = (SELECT function_id FROM symbols WHERE id = symbol_id)
)
SELECT CAST(round(total(time)) AS INTEGER) AS time,
       round(coalesce(100 * total(time) / sum(total(time)) OVER (),
                      100.0 * sum(instructions) / sum(sum(instructions)) OVER ()), 2) AS share,
       sum(instructions) AS instructions, coalesce(inlined, host) AS function, file, line,
       min(iif(inlined IS NULL, NULL, host)) AS inlined_in
FROM named
GROUP BY 4, file, line
HAVING total(time) > 0 OR sum(instructions) > 0
ORDER BY 1 DESC, 3 DESC, file, line, 4
LIMIT coalesce(:limit, 20);
