-- Why two calls cannot be compared branch by branch.
SELECT CASE WHEN count(DISTINCT p.symbol_id) > 1
                THEN printf('calls %d and %d are of different functions', :call, :other_call)
            WHEN NOT min(c.call_id)
                THEN printf('no branch enters call %d: it was resumed, or the trace lacks its beginning',
                            min(c.id) FILTER (WHERE NOT c.call_id)) END AS reason
FROM calls AS c
CROSS JOIN call_paths AS p ON p.id = c.call_path_id
WHERE c.id IN (:call, :other_call)
GROUP BY NULL
HAVING reason IS NOT NULL;
