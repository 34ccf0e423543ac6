-- The instructions of every function that ran, and their source lines.

CREATE TABLE _source_files (
    id INTEGER PRIMARY KEY,
    path TEXT
);

CREATE TABLE _source_functions (
    id INTEGER PRIMARY KEY,
    name TEXT
);

CREATE TABLE _source_lines (
    file_id INTEGER DEFAULT 0,
    line INTEGER DEFAULT 0,
    function_id INTEGER DEFAULT 0,
    inlined_at_id INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

-- If `function` was inlined, inlined_at_id leads to the line that calls it, and so on outwards.
CREATE VIEW source_lines AS
SELECT l.id AS id, f.path AS file, l.line AS line, n.name AS function, l.inlined_at_id AS inlined_at_id
FROM _source_lines AS l
JOIN _source_files AS f ON f.id = l.file_id
JOIN _source_functions AS n ON n.id = l.function_id;

-- A symbol's instructions have consecutive ids.
CREATE TABLE _listings (
    dso_id INTEGER DEFAULT 0,
    ip INTEGER DEFAULT 0, -- of the symbol, where it was first seen to run
    first_id INTEGER DEFAULT 0,
    last_id INTEGER DEFAULT 0,
    symbol_id INTEGER PRIMARY KEY
);

CREATE TABLE _instructions (
    symbol_id INTEGER,
    sym_offset INTEGER,
    bytes BLOB,
    text TEXT,
    branch_type INTEGER DEFAULT 0,
    run_count INTEGER DEFAULT 0,
    taken_count INTEGER DEFAULT 0,
    source_line_id INTEGER DEFAULT 0,
    id INTEGER PRIMARY KEY
);

CREATE VIEW instructions AS
SELECT i.id AS id, l.dso_id AS dso_id, l.symbol_id AS symbol_id, i.sym_offset AS sym_offset,
       l.ip + i.sym_offset AS ip, i.bytes AS bytes, i.text AS text, i.branch_type AS branch_type,
       i.run_count AS run_count, i.taken_count AS taken_count, i.source_line_id AS source_line_id,
       (SELECT file FROM source_lines WHERE id = i.source_line_id) AS file,
       (SELECT line FROM _source_lines WHERE id = i.source_line_id) AS line
FROM _instructions AS i
JOIN _listings AS l ON l.symbol_id = i.symbol_id AND i.id BETWEEN l.first_id AND l.last_id;
