-- What is in here, and how far can I trust it?
--
-- Layout: records
-- Remarks: zoomed
--
-- Columns:
--   command [text] that made the recording; NULL if it does not say
--   trace [text] Intel PT, Intel BTS or none
--   timing [text] what the trace tells of time
--   first_time [time] of the first sample; NULL without timestamps
--   duration [ns] from the first sample to the last
--   threads [count] that have calls
--   functions [count] that were entered
--   calls [count] rows of `calls`, which in a survey are not all
--   branches [count] taken, whether or not each is stored
--   instructions [count] executed within calls
--   samples [count] rows of `samples`
--   context_switches [count] records; one switch may have two
--   markers [count] PTWRITE values
--   stored [text] what the conversion was asked to keep
--   holes [count] rows of `errors`
--   verdict [text] whether anything was lost
--   first_date [text] first_time in UTC, to the millisecond; NULL if the date is not known
--   date_error [ns] how far that may be off, either way; NULL if it was recorded
--   unstored_calls [count] that a survey has only in its totals; NULL if there are none
WITH fact AS (
    SELECT (SELECT value FROM meta WHERE key = 'trace') AS trace,
           (SELECT value FROM meta WHERE key = 'has_time') AS has_time,
           (SELECT value FROM meta WHERE key = 'first_time') AS first_time,
           (SELECT value FROM meta WHERE key = 'wall_clock_offset_ns') AS date_offset,
           (SELECT count(*) FROM errors WHERE id > 0) AS holes
)
SELECT (SELECT value FROM meta WHERE key = 'command_line') AS command,
       trace,
       CASE WHEN NOT has_time THEN 'none'
            WHEN (SELECT value FROM meta WHERE key = 'has_cycles') THEN 'timestamps and cycles'
            ELSE 'timestamps' END AS timing,
       iif(has_time, first_time, NULL) AS first_time,
       iif(has_time, (SELECT value FROM meta WHERE key = 'last_time') - first_time, NULL) AS duration,
       (SELECT count(DISTINCT thread_id) FROM call_path_totals) AS threads,
       (SELECT count(*) FROM function_totals WHERE calls > 0) AS functions,
       (SELECT value FROM meta WHERE key = 'call_count') AS calls,
       (SELECT coalesce(sum(count), 0) FROM branch_totals) AS branches,
       (SELECT coalesce(sum(self_insn_count), 0) FROM function_totals) AS instructions,
       (SELECT value FROM meta WHERE key = 'sample_count') AS samples,
       (SELECT count(*) FROM context_switches WHERE id > 0) AS context_switches,
       (SELECT count(*) FROM ptwrite) AS markers,
       (SELECT value FROM meta WHERE key = 'stored_branches') || ' of the branches'
           || coalesce((SELECT ', and calls of ' || duration || ' or more' FROM survey), '')
           || iif((SELECT value FROM meta WHERE key = 'is_filtered'), ', in a part of the recording', '') AS stored,
       holes,
       CASE WHEN holes THEN 'incomplete (' || (SELECT group_concat(DISTINCT kind) FROM errors WHERE id > 0)
                            || '): see the query `holes`'
            WHEN trace = 'none' THEN 'no trace: record with -e intel_pt//'
            ELSE 'nothing was lost' END AS verdict,
       iif(has_time, strftime('%Y-%m-%dT%H:%M:%fZ', (first_time + date_offset) / 1000000 / 1e3, 'unixepoch'), NULL)
           AS first_date,
       iif(has_time, (SELECT nullif(value, 0) FROM meta WHERE key = 'wall_clock_error_ns'), NULL) AS date_error,
       (SELECT sum(calls) FROM survey CROSS JOIN unstored_calls) AS unstored_calls
FROM fact;
