-- Holes, and all else that was lost.

CREATE TABLE error_kinds (
    kind TEXT NOT NULL,
    meaning TEXT NOT NULL,
    remedy TEXT NOT NULL
);

CREATE TABLE _error_causes (
    id INTEGER PRIMARY KEY,
    kind TEXT,
    message TEXT,
    remedy TEXT
);

CREATE TABLE _errors (
    cause_id INTEGER DEFAULT 0,
    count INTEGER DEFAULT 0,
    time INTEGER DEFAULT 0,
    cpu INTEGER DEFAULT 0,
    thread_id INTEGER DEFAULT 0,
    sample_id INTEGER DEFAULT 0,
    ip INTEGER DEFAULT 0,
    dso_id INTEGER DEFAULT 0,
    file_offset INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

-- `cause` is the message without the place in the recording, for grouping.
CREATE VIEW errors AS
SELECT e.id AS id, c.kind AS kind, e.time AS time, e.cpu AS cpu, e.thread_id AS thread_id, e.sample_id AS sample_id,
       e.ip AS ip, e.dso_id AS dso_id, e.count AS count,
       c.message || CASE e.file_offset WHEN 0 THEN '' ELSE printf(' (at offset 0x%x of the recording)', e.file_offset) END
           AS message,
       c.message AS cause, c.remedy AS remedy
FROM _errors AS e
JOIN _error_causes AS c ON c.id = e.cause_id;
