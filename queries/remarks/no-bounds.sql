-- Without timestamps, only a branch that enters or leaves a call tells which of its thread's are its own.
SELECT printf('the trace lacks both ends of call %d and has no timestamps, so its branches cannot be told from others; '
              || 'ask about a call within it', :call)
FROM calls AS c
WHERE c.id = :call AND NOT c.call_id AND NOT c.return_id AND NOT c.return_time
  AND EXISTS (SELECT 1 FROM calls WHERE parent_id = 0 AND +thread_id = c.thread_id AND id <> c.id);
