-- What to ask next about a call that was mostly switched out.
SELECT printf('it mostly waited; for who ended that: pt2db query %s woken-by call=%d', :_database, id)
FROM calls
WHERE id = :call AND :until IS NULL AND 2 * off_cpu_time > return_time - call_time;
