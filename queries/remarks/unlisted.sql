-- The calls that `slowest-calls` leaves out, and those that it may have ranked too low.
WITH
paths AS (SELECT id FROM call_paths WHERE symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)),
lacking AS (
    SELECT total(calls) AS unstored, coalesce(max(threshold), 0) AS least, max(duration) AS duration
    FROM survey CROSS JOIN unstored_calls
    WHERE call_path_id IN paths
),
counts AS (
    SELECT count(*) + max(unstored) AS calls, total(is_long) AS long, total(is_long AND is_own) AS ranked,
           total(is_long AND is_own AND flags) AS partial
    FROM (SELECT unstored, c.flags, iif(c.return_time, c.return_time - c.call_time, c.insn_count) >= least AS is_long,
                 :tid IS NULL OR c.thread_id IN (SELECT id FROM threads WHERE tid = :tid) AS is_own
          FROM lacking CROSS JOIN paths
          CROSS JOIN logical_calls AS c ON c.call_path_id = paths.id)
)
SELECT printf('left out %,d of %,d calls', calls - listed, calls)
       || coalesce(': ' || nullif(substr(
              iif(ranked > listed, printf(', %,d beyond the limit', ranked - listed), '')
              || iif(long > ranked, printf(', %,d of other threads', long - ranked), '')
              || iif(calls > long, printf(', %,d shorter than this survey''s %s', calls - long, duration), ''),
              3), ''), '')
       || iif(partial, printf('; the trace lacks the beginning or end of %,d, ranked by the part seen', partial), '')
       || iif(calls > long AND (:limit < 0 OR listed < coalesce(:limit, 10)),
              printf('; to list those, survey with --function, or for a part of the time: pt2db zoom %s --time '
                     || 'START,STOP detail.db', :_database), '')
FROM (SELECT coalesce(calls, unstored) AS calls, long, ranked, partial, duration,
             iif(:limit < 0, ranked, min(ranked, coalesce(:limit, 10))) AS listed
      FROM counts, lacking);
