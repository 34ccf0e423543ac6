-- What samples and calls refer to. Each table has a row with id 0, for "unknown".

CREATE TABLE selected_events (
    id INTEGER PRIMARY KEY,
    name TEXT
);

CREATE TABLE machines (
    id INTEGER PRIMARY KEY,
    pid INTEGER, -- -1 for the host; for a guest, its hypervisor's
    root_dir TEXT
);

CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    machine_id INTEGER DEFAULT 0,
    process_id INTEGER DEFAULT 0, -- the main thread's id
    pid INTEGER DEFAULT 0,
    tid INTEGER DEFAULT 0
);

-- Every name that a thread has had. Samples and calls refer to the one that their process was started under.
CREATE TABLE comms (
    id INTEGER PRIMARY KEY,
    comm TEXT,
    c_thread_id INTEGER,
    c_time INTEGER,
    exec_flag INTEGER,
    has_calls INTEGER
);

CREATE TABLE comm_threads (
    id INTEGER PRIMARY KEY,
    comm_id INTEGER DEFAULT 0,
    thread_id INTEGER DEFAULT 0
);

CREATE TABLE dsos (
    id INTEGER PRIMARY KEY,
    machine_id INTEGER,
    short_name TEXT,
    long_name TEXT,
    build_id TEXT,
    found_at TEXT -- the file that was read; empty if there was none
);

CREATE TABLE symbols (
    id INTEGER PRIMARY KEY,
    dso_id INTEGER,
    sym_start INTEGER, -- file offsets
    sym_end INTEGER,
    binding INTEGER,
    name TEXT, -- demangled
    raw_name TEXT,
    function_id INTEGER -- its own id; for a part such as foo.cold, its function's
);

CREATE INDEX _symbols_by_name ON symbols (name);

-- Further names of a function: those of the indirect functions (IFUNCs), such as memcpy, that it implements.
CREATE TABLE _symbol_aliases (
    symbol_id INTEGER,
    name TEXT -- a mangled name has two rows: raw and demangled
);

-- The id is a mask of perf's branch flags.
CREATE TABLE branch_types (
    id INTEGER PRIMARY KEY,
    name TEXT
);

INSERT INTO branch_types VALUES
    (0x0001, 'unconditional jump'),
    (0x0003, 'call'),
    (0x0005, 'return'),
    (0x0009, 'conditional jump'),
    (0x0013, 'system call'),
    (0x0015, 'return from system call'),
    (0x0021, 'asynchronous branch'),
    (0x0043, 'software interrupt'),
    (0x0045, 'return from interrupt'),
    (0x0063, 'hardware interrupt'),
    (0x0081, 'transaction abort'),
    (0x0803, 'vm entry'),
    (0x1023, 'vm exit');

INSERT INTO branch_types
SELECT id | 0x200, CASE id WHEN 1 THEN '' ELSE name || ' / ' END || 'trace end' FROM branch_types
UNION ALL VALUES (0, 'no branch'), (0x101, 'trace begin');
