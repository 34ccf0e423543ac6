-- What a survey leaves out of `stack-at`. The command takes the threshold on both sides, so no frame is cut.
SELECT printf('this survey has only calls of %s or more, so the innermost may be missing; for those: pt2db zoom %s '
              || '--time %d.%09d,%d.%09d detail.db', duration, :_database,
              max(:time - threshold, 0) / 1000000000, max(:time - threshold, 0) % 1000000000,
              (:time + threshold) / 1000000000, (:time + threshold) % 1000000000)
FROM survey
WHERE EXISTS (SELECT 1 FROM unstored_calls);
