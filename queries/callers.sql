-- Who calls this function, and at what cost?
--
-- The inner calls of a recursive function count again in their own right. Time suspended is left out, and a
-- suspended call counts where it began. From ordinary samples all is an estimate, as in `functions`. By line it reads
-- every call of the function; where their branches are not stored, it only counts those that were taken to it.
--
-- Needs: profile
-- Refusals: no-event
-- Remarks: inlined-runs, estimates, sites-counted
-- Brief: caller
-- If empty: the function has no calls
--
-- Parameters:
--   function [function, required] its name: brief, in full, or raw
--   by [function|line] what a row is for; function by default
--   event [text] go by the samples of this event, such as cache-misses; without a trace, by default the most frequent
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   total [ns] of the calls from this caller
--   mean [ns] of one; NULL if calls only resumed here
--   max [ns] of the longest, or of its longest part if it was suspended
--   calls [count] from this caller
--   instructions [count] in them, with all that they called
--   dso [text] the caller's binary
--   caller [text] `unknown` where the function is the outermost that the trace shows
--   samples [count] taken in those calls; this and the next are NULL unless it goes by samples
--   events [count] the sum of their periods
--   file [text] with by=line, of the call; NULL if it is not known
--   line [id] likewise
--   offset [address] with by=line, of the call within the caller, or of the first on that line
WITH
paths AS (SELECT id FROM call_paths WHERE symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)),
sampled AS (SELECT * FROM sampled_events WHERE iif(:event IS NULL, is_default, name = :event)),
totals AS (
    SELECT call_path_id, total_time, max_time, calls, insn_count, NULL AS samples, NULL AS period
    FROM call_path_totals
    WHERE call_path_id IN paths AND :event IS NULL AND :by IS NOT 'line'
    UNION ALL
    SELECT call_path_id, nullif(total_time, 0), NULL, NULL, NULL, t.samples, t.period
    FROM sampled CROSS JOIN sample_totals AS t USING (evsel_id)
    WHERE call_path_id IN paths
),
stored (has_calls) AS (SELECT value = 'all' FROM meta WHERE key = 'stored_branches'),
-- A `site` is a symbol and an offset in one number. A call through a stub is to the stub.
sites (caller_id, site, total, max, calls, instructions) AS (
    SELECT above.symbol_id, (SELECT symbol_id << 32 | sym_offset FROM samples WHERE id = c.call_id),
           sum(c.return_time - c.call_time), max(c.return_time - c.call_time), sum(NOT c.continues_id), sum(c.insn_count)
    FROM paths
    CROSS JOIN calls AS c ON c.call_path_id = paths.id
    CROSS JOIN call_paths AS above ON above.id = c.parent_call_path_id
    WHERE :by = 'line' AND :event IS NULL AND (SELECT has_calls FROM stored)
    GROUP BY 1, 2
    UNION ALL
    SELECT s.function_id, s.id << 32 | b.sym_offset, NULL, NULL, sum(b.count), NULL
    FROM branch_totals AS b
    CROSS JOIN symbols AS s ON s.id = b.symbol_id
    WHERE :by = 'line' AND :event IS NULL AND NOT (SELECT has_calls FROM stored) AND b.to_sym_offset = 0
      AND b.branch_type & ~0x200 IN (1, 3, 9) AND s.name NOT GLOB '*@plt'
      AND (b.branch_type & 2 OR s.function_id <> b.to_symbol_id)
      AND b.to_symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function
                             UNION ALL
                             SELECT id FROM symbols WHERE name IN (
                                 SELECT name || '@plt' FROM function_names
                                 WHERE symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)))
    GROUP BY 1, 2
),
callers AS (
    SELECT above.symbol_id AS caller_id, NULL AS site, total_time AS total, max_time AS max, calls,
           insn_count AS instructions, samples, period, NULL AS line_id
    FROM totals AS t
    CROSS JOIN call_paths AS own ON own.id = t.call_path_id
    CROSS JOIN call_paths AS above ON above.id = own.parent_id
    UNION ALL
    SELECT caller_id, nullif(site, 0), total, max, calls, instructions, NULL, NULL,
           (SELECT source_line_id FROM instructions WHERE symbol_id = site >> 32 AND sym_offset = site & 0xffffffff)
    FROM sites
)
SELECT sum(total) AS total, sum(total) / sum(calls) AS mean, max(max) AS max, sum(calls) AS calls,
       sum(instructions) AS instructions, s.dso, s.name AS caller, sum(samples) AS samples, sum(period) AS events,
       (SELECT nullif(file, '') FROM source_lines WHERE id = line_id) AS file,
       (SELECT nullif(line, 0) FROM source_lines WHERE id = line_id) AS line, min(site) & 0xffffffff AS offset
FROM callers
CROSS JOIN symbols_view AS s ON s.id = caller_id
GROUP BY s.id, file, line, iif(line IS NULL, site, NULL)
ORDER BY events DESC, 1 DESC, 5 DESC, iif(:by = 'line', sum(calls), 0) DESC, s.id, offset
LIMIT coalesce(:limit, 20);
