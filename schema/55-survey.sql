-- What surveys and zooms add. In other databases these relations are empty.

-- The calls that count in the totals, but are no rows of `calls`.
CREATE VIEW unstored_calls AS
SELECT call_path_id, thread_id, sum(unstored) AS calls
FROM _call_groups
WHERE unstored > 0
GROUP BY call_path_id, thread_id;

-- One row in a survey: its threshold, that in words, and its options and recording as words for a shell.
CREATE VIEW survey AS
SELECT value AS threshold,
       CASE WHEN NOT (SELECT value FROM meta WHERE key = 'has_time') THEN printf('%,d instructions', value)
            WHEN value > 0 AND value % 1000000 = 0 THEN printf('%d ms', value / 1000000)
            WHEN value > 0 AND value % 1000 = 0 THEN printf('%d us', value / 1000)
            ELSE printf('%d ns', value) END AS duration,
       (SELECT group_concat(iif(value GLOB '*[^A-Za-z0-9_./+=-]*', '''' || replace(value, '''', '''\''''') || '''', value), ' ')
        FROM (SELECT value, CAST(substr(key, 8) AS INTEGER) AS place FROM meta WHERE key GLOB 'option_*'
              UNION ALL
              SELECT coalesce((SELECT value FROM meta WHERE key = 'input_path'), 'RECORDING'), 1 << 30
              ORDER BY place LIMIT -1)) AS arguments
FROM meta
WHERE key = 'survey_threshold';

-- Examples of the unstored calls, for each function that has stored ones too.
CREATE TABLE _short_calls (
    symbol_id INTEGER DEFAULT 0,
    time INTEGER DEFAULT 0,
    elapsed INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

-- The stretches of trace in the recording, stream by stream: see `struct extent_note` in src/plan/zoom.h.
CREATE TABLE _extents (
    digest INTEGER DEFAULT 0,
    cut INTEGER DEFAULT 0,
    cut_time INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

-- In a zoom, the calls that the survey has found typical of the zoomed one's function.
CREATE TABLE typical_calls (
    id INTEGER PRIMARY KEY,
    is_example INTEGER DEFAULT 0 -- they were chosen with the help of `_short_calls`
);
