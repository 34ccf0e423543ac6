-- For the user's own SQL, if it reads `calls` or `samples`.
SELECT printf('this is a survey: `calls` has only those of %s or more, and `samples` no branch. The totals are whole; '
              || 'for all rows of a part: pt2db zoom %s CALL detail.db', duration, :_database)
FROM survey;
