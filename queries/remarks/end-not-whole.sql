-- The last calls of a survey are only its last long ones. The command takes the last 100 us of the thread, or of all.
SELECT printf('this survey has only calls of %s or more; convert the end whole and ask there: pt2db zoom %s %s '
              || 'detail.db', duration, :_database,
              iif(time, printf('--time %d.%09d,%d.%09d', (time - 100000) / 1000000000, (time - 100000) % 1000000000,
                               time / 1000000000, time % 1000000000), coalesce(id, 'CALL')))
FROM survey,
     (SELECT max(return_time) AS time, id FROM calls
      WHERE EXISTS (SELECT 1 FROM survey) AND parent_id = 0 AND id > 0
        AND (:tid IS NULL OR +thread_id IN (SELECT id FROM threads WHERE tid = :tid)))
WHERE EXISTS (SELECT 1 FROM unstored_calls);
