-- Why two calls are no span.
SELECT CASE WHEN NOT (SELECT value FROM meta WHERE key = 'has_time') THEN 'a span needs timestamps, and the trace has none'
            WHEN last.thread_id <> first.thread_id THEN printf('calls %d and %d are in different threads', :call, :until)
            WHEN last.id < first.id THEN printf('call %d begins before call %d, so it cannot end its span', :until, :call)
            WHEN EXISTS (SELECT 1 FROM trace_gaps WHERE call_id > first.id AND call_id <= last.id)
                THEN printf('the trace lacks some of the time between calls %d and %d', :call, :until) END AS reason
FROM calls AS first, calls AS last
WHERE first.id = :call AND last.id = :until AND reason IS NOT NULL;
