-- How much did each function's code run, in counts that add up over shards?
--
-- The counts go by where the code is, and need no call stack. So those of a recording's shards add up to the whole's
-- exactly, which the frames of `functions` do not. They differ from that query's where a frame is more than a function:
-- a PLT entry or retpoline has a row of its own here, and a function that the trace begins in was not entered.
--
-- Needs: trace
-- Remarks: zoomed
-- Brief: function
-- If empty: no branch was decoded
--
-- Parameters:
--   limit [count] most rows; 20 by default, -1 for all
--
-- Columns:
--   instructions [count] of its own code that completed
--   branches [count] taken from there
--   entries [count] calls of it, and jumps and interrupts that came to its first instruction from elsewhere
--   self [ns] as in `functions`; this and the next two are NULL in a shard, and without timestamps
--   total [ns] with all that it called
--   off_cpu [ns] of the total, switched out
--   dso [text] its binary
--   function [text] its name; namesakes in one binary share a row
WITH
parts (symbol_id, instructions, branches, entries, self, total, off_cpu) AS (
    SELECT symbol_id, sum(run_count), 0, 0, 0, 0, 0 FROM instructions GROUP BY symbol_id
    UNION ALL
    SELECT symbol_id, 0, count, 0, 0, 0, 0 FROM branch_totals WHERE ip <> 0
    UNION ALL
    -- Tracing that begins (0x100), or an interrupt that returns (0x45), only goes on where it had stopped.
    SELECT to_symbol_id, 0, 0, count, 0, 0, 0
    FROM branch_totals AS b
    JOIN symbols AS source ON source.id = b.symbol_id
    JOIN symbols AS target ON target.id = b.to_symbol_id
    WHERE to_sym_offset = 0 AND target.id > 0 AND target.id = target.function_id AND branch_type & 0x100 = 0
      AND branch_type & 0x45 <> 0x45 AND (branch_type & 2 OR source.function_id <> target.id)
    UNION ALL
    SELECT symbol_id, 0, 0, 0, self_time, total_time, off_cpu_time FROM function_totals WHERE (SELECT 1 FROM timed)
),
timed AS (
    SELECT 1 FROM meta
    WHERE key = 'has_time' AND value AND NOT EXISTS (SELECT 1 FROM meta WHERE key = 'shard_count' AND value > 1)
)
SELECT sum(instructions) AS instructions, sum(branches) AS branches, sum(entries) AS entries,
       (SELECT 1 FROM timed) * sum(self) AS self, (SELECT 1 FROM timed) * sum(total) AS total,
       (SELECT 1 FROM timed) * sum(off_cpu) AS off_cpu, d.short_name AS dso, f.name AS function
FROM parts
JOIN symbols AS s ON s.id = parts.symbol_id
JOIN symbols AS f ON f.id = s.function_id
JOIN dsos AS d ON d.id = f.dso_id
GROUP BY d.short_name, f.name
HAVING max(instructions + branches + entries + total) > 0
ORDER BY 1 DESC, 2 DESC, 3 DESC, 7, 8
LIMIT coalesce(:limit, 20);
