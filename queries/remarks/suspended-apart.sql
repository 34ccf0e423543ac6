-- What `outliers` cannot see.
SELECT 'some calls were suspended, as in a coroutine, and each time that one ran is judged by itself; slowest-calls '
       || 'counts the time between'
WHERE EXISTS (SELECT 1 FROM resumed_calls);
