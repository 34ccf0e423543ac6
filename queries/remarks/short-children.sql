-- What a survey leaves out of `call-tree`.
SELECT printf('this survey has only calls of %s or more; for the shorter ones: pt2db zoom %s %s detail.db',
              duration, :_database, coalesce(:call, 'ID'))
FROM survey
WHERE EXISTS (SELECT 1 FROM unstored_calls)
  AND NOT (coalesce(:min_elapsed, 0) >= threshold AND (SELECT value FROM meta WHERE key = 'has_time'));
