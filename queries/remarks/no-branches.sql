-- Why a call's own branches cannot be read.
SELECT iif(EXISTS (SELECT 1 FROM survey),
           printf('a survey stores no branch; convert the call whole and ask there: pt2db zoom %s %d detail.db',
                  :_database, :call),
           'the branches are not all stored; convert without --calls-only and --itrace')
WHERE (SELECT value FROM meta WHERE key = 'stored_branches') <> 'all'
UNION ALL
SELECT printf('call %d is a run of an inlined function, which no branch enters or leaves; ask about the call around it, %d',
              id, parent_id)
FROM calls
WHERE id = :call AND kind = 'inline';
