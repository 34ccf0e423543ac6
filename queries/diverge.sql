-- Where did two calls of a function first go different ways?
--
-- Their branches are compared in order, with those of all that they called, passing over interrupts, faults and signal
-- handlers. blame gives the id of a typical call to compare with. Of a suspended call only the row that you name is read.
--
-- Needs: calls, code
-- SQLite: 3.39
-- Refusals: no-branches, unlike-calls
-- Layout: records
-- Brief: function, inlined_in, call_went, other_went
-- If empty: both took the same branches, for as long as the trace shows them
--
-- Parameters:
--   call [call, required] an id in `calls`
--   other_call [call, required] another, of the same function
--
-- Columns:
--   function [text] whose text the branch is in
--   file [text] NULL if it is not known
--   line [id] likewise
--   inlined_in [text] the function whose code holds it; NULL unless it was inlined
--   address [address] of the branch, in the first call
--   instruction [text] in AT&T syntax
--   call_went [text] `straight on`, or where it jumped to: a function, with +OFFSET unless that is 0
--   other_went [text] the same for the other call
--   same_branches [count] that both took before it
--   after [ns] from the first call's beginning to its next branch
WITH RECURSIVE
sides AS MATERIALIZED (
    SELECT c.id, c.thread_id, c.call_time, c.call_id, min(c.branch_count) OVER () AS most,
           coalesce(nullif(c.return_id, 0),
                    (SELECT min(sample_id) FROM errors WHERE thread_id = c.thread_id AND sample_id >= c.call_id),
                    1 << 62) AS last_sample
    FROM calls AS c
    WHERE c.id IN (:call, :other_call) AND c.call_id AND (SELECT value FROM meta WHERE key = 'stored_branches') = 'all'
),
-- From an interrupt (flag 32, but no abort) it goes on to the return or the trace's beginning (flags 4 and 256) that leads
-- back to the same instruction. Those count as no branch, nor does any other beginning.
walk (side_id, number, id, is_counted, interrupted_ip) AS (
    SELECT id, 0, call_id, 0, NULL FROM sides
    UNION ALL
    SELECT side_id, number + (interrupted_ip IS NULL AND s.flags & 160 <> 32 AND NOT s.flags & 256), s.id,
           interrupted_ip IS NULL AND s.flags & 160 <> 32 AND NOT s.flags & 256, iif(s.flags & 160 = 32, s.ip, NULL)
    FROM walk
    CROSS JOIN sides ON sides.id = side_id
    CROSS JOIN samples AS s ON s.id = (
        SELECT id FROM samples
        WHERE id BETWEEN walk.id + 1 AND last_sample AND +thread_id = sides.thread_id AND +branch_type <> 0
          AND (interrupted_ip IS NULL OR +to_ip = interrupted_ip AND +branch_type & 260)
        ORDER BY id LIMIT 1)
    WHERE number < most
),
steps AS MATERIALIZED (
    SELECT side_id, number, s.id, s.time, s.ip, s.symbol_id, s.sym_offset, s.to_symbol_id, s.to_sym_offset
    FROM walk CROSS JOIN samples AS s ON s.id = walk.id
    WHERE is_counted
),
-- Both came along the same straight code. So the one with the earlier branch took what the other passed.
parting AS MATERIALIZED (
    SELECT a.number, a.id AS own_id, b.id AS other_id, a.time,
           iif(a.symbol_id = b.symbol_id, a.sym_offset - b.sym_offset, a.ip - b.ip) AS lead
    FROM steps AS a
    CROSS JOIN steps AS b ON b.number = +a.number AND b.side_id = :other_call
    WHERE a.side_id = :call
      AND ((a.symbol_id, a.sym_offset) <> (b.symbol_id, b.sym_offset)
           OR (a.to_symbol_id, a.to_sym_offset) <> (b.to_symbol_id, b.to_sym_offset)
              AND a.id NOT IN (SELECT last_sample FROM sides))
    ORDER BY a.number
    LIMIT 1
),
targets AS MATERIALIZED (
    SELECT s.id, f.name || iif(s.to_sym_offset, printf('+0x%x', s.to_sym_offset), '') AS target
    FROM parting
    CROSS JOIN samples AS s ON s.id IN (own_id, other_id)
    CROSS JOIN symbols AS f ON f.id = s.to_symbol_id
),
branch AS MATERIALIZED (
    SELECT parting.*, host.name AS host,
           (SELECT id FROM instructions WHERE symbol_id = s.symbol_id AND sym_offset = s.sym_offset) AS instruction_id
    FROM parting
    CROSS JOIN samples AS s ON s.id = iif(lead > 0, other_id, own_id)
    CROSS JOIN symbols AS host ON host.id = s.symbol_id
),
line AS MATERIALIZED (
    SELECT * FROM source_lines
    WHERE id = (SELECT source_line_id FROM branch CROSS JOIN instructions AS i ON i.id = instruction_id)
)
SELECT iif(line.inlined_at_id, line.function, host) AS function, nullif(line.file, '') AS file,
       nullif(line.line, 0) AS line, iif(line.inlined_at_id, host, NULL) AS inlined_in,
       (SELECT ip FROM samples WHERE id = own_id) - max(lead, 0) AS address,
       (SELECT text FROM instructions WHERE id = instruction_id) AS instruction,
       iif(lead > 0, 'straight on', (SELECT target FROM targets WHERE id = own_id)) AS call_went,
       iif(lead < 0, 'straight on', (SELECT target FROM targets WHERE id = other_id)) AS other_went,
       number - 1 AS same_branches, time - (SELECT call_time FROM sides WHERE id = :call) AS after
FROM branch
LEFT JOIN line;
