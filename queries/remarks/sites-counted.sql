-- What `callers by=line` can tell without the branches.
SELECT 'the branches are not all stored, so the lines have no times, and calls through a retpoline are left out'
WHERE :by = 'line' AND :event IS NULL AND EXISTS (SELECT 1 FROM function_totals)
  AND (SELECT value FROM meta WHERE key = 'stored_branches') <> 'all'
UNION ALL
SELECT 'call chains are stored by function, so samples have no line of a call'
WHERE :by = 'line' AND (:event IS NOT NULL OR NOT EXISTS (SELECT 1 FROM function_totals));
