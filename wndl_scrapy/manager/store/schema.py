"""The tables of the manager's database."""

# The database's version is the number of these that it has had. Add to the end, and never edit one.
MIGRATIONS = [
    """
    CREATE TABLE fleet (project TEXT NOT NULL);
    INSERT INTO fleet VALUES ('wndl_' || lower(hex(randomblob(6))));

    CREATE TABLE agents (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        is_listed INTEGER NOT NULL DEFAULT 1,    -- It is in the agents file.
        is_paused INTEGER NOT NULL DEFAULT 0,
        problem TEXT,                            -- Why it cannot run.
        edition TEXT,                            -- A digest of its script and inputs.
        collection TEXT,
        timed_by TEXT,
        due REAL,
        stagger REAL,                            -- How long after its schedule's time it starts.
        broken_since REAL,
        cause TEXT,
        last_complete REAL,
        doubt TEXT,                              -- Why that run may be wrong all the same.
        rows INTEGER NOT NULL DEFAULT 0,
        columns TEXT NOT NULL DEFAULT '[]',      -- All that its rows have had.
        hosts TEXT NOT NULL DEFAULT '[]',        -- Those that its last run asked.
        repair TEXT
    );

    CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        agent INTEGER NOT NULL REFERENCES agents,
        state TEXT NOT NULL DEFAULT 'queued',    -- Then running, then complete, failed or cancelled.
        is_cancelled INTEGER NOT NULL DEFAULT 0,
        queued REAL NOT NULL,
        last_turn REAL,                          -- When it last had a job sent out.
        started REAL,
        finished REAL,
        last_old_row INTEGER NOT NULL,           -- The agent's later rows are new in this run.
        status INTEGER,
        rows INTEGER,
        new_rows INTEGER,
        held_back INTEGER,                       -- Rows that were not added to the agent's.
        has_drifted INTEGER NOT NULL DEFAULT 0,
        cpu_seconds REAL
    );
    CREATE INDEX runs_by_agent ON runs (agent, id);
    CREATE UNIQUE INDEX no_overlap ON runs (agent) WHERE finished IS NULL;

    CREATE TABLE jobs (
        run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
        shard INTEGER NOT NULL,
        work TEXT NOT NULL,                      -- Its order's name in the egg.
        hosts TEXT NOT NULL,
        state TEXT NOT NULL DEFAULT 'waiting',   -- Then out, then done or waiting again.
        node TEXT,
        attempt INTEGER,                         -- Scrapyd's ID for it.
        egg TEXT,
        lanes TEXT,
        deadline REAL,
        crashes INTEGER NOT NULL DEFAULT 0,
        rows INTEGER NOT NULL DEFAULT 0,
        held_back INTEGER NOT NULL DEFAULT 0,
        outcome TEXT,
        PRIMARY KEY (run, shard)
    );
    CREATE INDEX jobs_by_state ON jobs (state);

    CREATE TABLE rows (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        agent INTEGER NOT NULL REFERENCES agents,
        digest BLOB NOT NULL,
        first_seen REAL NOT NULL,
        last_seen REAL NOT NULL,
        data TEXT NOT NULL,
        UNIQUE (agent, digest)
    );
    CREATE INDEX rows_by_agent ON rows (agent, id);
    CREATE VIRTUAL TABLE words USING fts5 (scope, text, tokenize = 'ascii');

    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        body TEXT NOT NULL,
        agent INTEGER NOT NULL REFERENCES agents,
        first_row INTEGER,
        last_row INTEGER
    );
    """,
    """
    ALTER TABLE rows ADD COLUMN key BLOB;            -- A digest of its values in the Key, if it has any.
    ALTER TABLE rows ADD COLUMN is_standing          -- It was reported, and not since as changed or removed.
        INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE rows ADD COLUMN has_gaps             -- Its nulls may stand for values that the site has.
        INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE rows ADD COLUMN twin_of INTEGER;     -- The same row with its gaps filled, which hides it.
    CREATE INDEX standing_rows ON rows (agent, key) WHERE is_standing;
    CREATE INDEX rows_with_gaps ON rows (agent) WHERE has_gaps;
    CREATE TRIGGER count_no_twins AFTER UPDATE OF twin_of ON rows
    WHEN (new.twin_of IS NULL) != (old.twin_of IS NULL) BEGIN
        UPDATE agents SET rows = rows + (new.twin_of IS NULL) - (old.twin_of IS NULL) WHERE id = new.agent;
    END;

    -- Each row that a run gave, equal ones included. Only current runs and those under way are here.
    CREATE TABLE run_rows (id INTEGER PRIMARY KEY, run INTEGER NOT NULL, shard INTEGER NOT NULL, row INTEGER NOT NULL);
    CREATE INDEX run_rows_by_run ON run_rows (run);
    CREATE INDEX run_rows_by_shard ON run_rows (run, shard);
    CREATE INDEX run_rows_by_row ON run_rows (row, run);

    CREATE TABLE changes (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        agent INTEGER NOT NULL REFERENCES agents,
        run INTEGER,                                 -- Changes outlive their run.
        time REAL NOT NULL,
        kind TEXT NOT NULL,                          -- added, changed or removed; seen for a row of version 1.
        key BLOB,
        row INTEGER NOT NULL,                        -- One that was removed may have expired since.
        old TEXT
    );
    INSERT INTO changes (agent, time, kind, row) SELECT agent, first_seen, 'seen', id FROM rows ORDER BY id;
    CREATE INDEX changes_by_run ON changes (agent, run);
    CREATE INDEX changes_by_key ON changes (agent, key) WHERE key NOT NULL;
    CREATE INDEX changes_by_row ON changes (row);

    ALTER TABLE agents ADD COLUMN shape TEXT;        -- The columns of its latest rows.
    ALTER TABLE agents ADD COLUMN keyed_by TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE agents ADD COLUMN current_run INTEGER;
    ALTER TABLE agents ADD COLUMN previous_run INTEGER;
    ALTER TABLE agents ADD COLUMN current_at REAL;
    ALTER TABLE agents ADD COLUMN current_rows INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE agents ADD COLUMN current_columns TEXT NOT NULL DEFAULT '[]';
    ALTER TABLE agents ADD COLUMN is_current_sure INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE agents ADD COLUMN accepted_at REAL;  -- Since then, a complete run is taken as right.
    ALTER TABLE agents ADD COLUMN failing_look TEXT; -- A digest of the pages on which it fails.
    ALTER TABLE agents ADD COLUMN failures           -- How many runs in a row have failed on them.
        INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE agents ADD COLUMN fed TEXT;          -- A digest of the run and the address last written to its feed.

    ALTER TABLE runs ADD COLUMN added INTEGER;
    ALTER TABLE runs ADD COLUMN changed INTEGER;
    ALTER TABLE runs ADD COLUMN removed INTEGER;
    ALTER TABLE runs ADD COLUMN note TEXT;           -- Why it reports no removal.
    ALTER TABLE runs ADD COLUMN may_expire INTEGER NOT NULL DEFAULT 0;

    CREATE TABLE snapshots (
        agent INTEGER PRIMARY KEY REFERENCES agents,
        taken REAL NOT NULL,
        script TEXT NOT NULL,                        -- A digest of the script that took it.
        rows_digest TEXT NOT NULL,
        unfilled TEXT NOT NULL,
        baseline BLOB NOT NULL                       -- What a job needs of it.
    );

    CREATE TABLE sessions (digest TEXT PRIMARY KEY, expires REAL NOT NULL);

    -- The shards that a run under way has done are in no run_rows, so they are done again.
    UPDATE jobs SET state = 'waiting', outcome = NULL WHERE run IN (SELECT id FROM runs WHERE finished IS NULL);
    """,
]
