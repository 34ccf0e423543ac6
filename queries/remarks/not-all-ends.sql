-- A survey that lacks some calls of either function would pair the wrong ones.
SELECT printf('this survey has only calls of %s or more, and spans need all of both functions. To store them: pt2db '
              || '--survey=%d%s %s all.db', duration, threshold,
              (SELECT group_concat(' --function '
                                   || iif(name GLOB '*[^A-Za-z0-9_:.]*', '''' || replace(name, '''', '''\''''') || '''', name),
                                   '')
               FROM (SELECT :from AS name UNION SELECT :to)),
              arguments)
FROM survey
WHERE EXISTS (SELECT 1 FROM unstored_calls AS u CROSS JOIN call_paths AS p ON p.id = u.call_path_id
              WHERE p.symbol_id IN (SELECT symbol_id FROM function_names WHERE name IN (:from, :to)));
