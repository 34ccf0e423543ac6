-- A survey lacks the short calls that wake a thread, but has the tracepoints.
SELECT printf('this survey has only calls of %s or more, which cannot tell who woke a thread; convert the call whole and '
              || 'ask there: pt2db zoom %s %s detail.db', duration, :_database, coalesce(:call, 'CALL'))
FROM survey
WHERE EXISTS (SELECT 1 FROM unstored_calls)
  AND NOT EXISTS (SELECT 1 FROM selected_events WHERE name GLOB 'sched:sched_wak*');
