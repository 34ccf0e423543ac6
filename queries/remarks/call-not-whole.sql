-- A survey lacks the short calls within a call or span, and the typical ones to compare it with.
SELECT printf('this survey has only calls of %s or more, which cannot tell why one was slow; convert it whole and '
              || 'ask there: pt2db zoom %s %d%s detail.db', duration, :_database, :call, iif(:until, ' --until ' || :until, ''))
FROM survey
WHERE EXISTS (SELECT 1 FROM unstored_calls);
