-- For the user's own SQL, if it reads `calls` or `samples`.
SELECT printf('this is a survey: `calls` has only those of %s or more%s, and `samples` no branch. The totals are '
              || 'whole; for all rows of a part: pt2db zoom %s CALL detail.db', duration,
              (SELECT ' and those of ' || value FROM meta WHERE key = 'survey_functions' AND value <> ''), :_database)
FROM survey;
