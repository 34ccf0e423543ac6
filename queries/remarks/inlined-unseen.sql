-- Why `blame` names no inlined function.
SELECT 'the branches are not stored, so the time of inlined functions goes to those that hold them; convert with all '
       || 'branches, or with --inlines'
WHERE (SELECT value FROM meta WHERE key = 'stored_branches') <> 'all'
  AND (SELECT value FROM meta WHERE key = 'inlines') IS NOT '' AND EXISTS (SELECT 1 FROM source_lines WHERE inlined_at_id);
