-- A zoom holds a call and typical ones, which are no fair share of the recording.
SELECT printf('this is a zoom: it has only the time of call %d, and of %,d typical ones; its survey has the whole '
              || 'recording''s figures', value, (SELECT count(*) FROM typical_calls))
FROM meta
WHERE key = 'zoomed_call_id';
