-- The event that was asked for has no samples.
SELECT printf('no samples of the event ''%s''; ', :event)
       || coalesce('the database has some of ' || (SELECT group_concat(name, ', ') FROM sampled_events),
                   'the database has totals of none: record with -e, or convert again with this pt2db')
WHERE :event IS NOT NULL AND :event NOT IN (SELECT name FROM sampled_events);
