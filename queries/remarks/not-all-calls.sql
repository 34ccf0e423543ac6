-- A survey that lacks some of the function's calls cannot tell how they are spread.
SELECT printf('this survey has only calls of %s or more, and lacks %,d of the %,d of %s; `functions` has their '
              || 'totals. To store them all: pt2db --survey=%d --function %s %s all.db. Or for a part of the time: '
              || 'pt2db zoom %s --time START,STOP detail.db',
              duration, unstored, calls, :function, threshold,
              iif(:function GLOB '*[^A-Za-z0-9_:.]*', '''' || replace(:function, '''', '''\''''') || '''', :function),
              arguments, :_database)
FROM (SELECT *,
             (SELECT sum(u.calls) FROM unstored_calls AS u CROSS JOIN call_paths AS p ON p.id = u.call_path_id
              WHERE p.symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)) AS unstored,
             (SELECT sum(calls) FROM function_totals
              WHERE symbol_id IN (SELECT symbol_id FROM function_names WHERE name = :function)) AS calls
      FROM survey)
WHERE unstored > 0;
