-- Whether the typical calls of a zoom were chosen among only some of the function's.
SELECT 'the typical calls were chosen among examples, since the survey lacks the short ones; one made with '
       || '--function NAME has all calls of that function'
WHERE :call = (SELECT value FROM meta WHERE key = 'zoomed_call_id')
  AND EXISTS (SELECT 1 FROM typical_calls WHERE is_example);
