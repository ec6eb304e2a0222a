-- Files are named FORMAT_ORDER_topic.sql and run in that order; a released one never changes.
-- They are written for SQLite, and the PostgreSQL dialect translates the types.
-- Times are microseconds since 1970, and flags are 0 or 1.

-- The one model whose vectors count. Each change of model is a new generation.
CREATE TABLE model (
    one         INTEGER PRIMARY KEY CHECK (one = 1),
    generation  INTEGER NOT NULL,
    name        TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    unreadable  INTEGER NOT NULL -- it has been given a script that it cannot read
) WITHOUT ROWID;

CREATE TABLE tenants (
    tenant     TEXT PRIMARY KEY CHECK (tenant <> '' AND tenant <> '*'),
    secret     BLOB NOT NULL,
    settings   BLOB NOT NULL,
    created_at INTEGER NOT NULL
) WITHOUT ROWID;

-- Every write locks its partition's row, so that counters commit in order.
CREATE TABLE partitions (
    tenant            TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    part              TEXT NOT NULL,
    epoch             INTEGER NOT NULL,
    counter           INTEGER NOT NULL,
    last_seq          INTEGER NOT NULL,
    oldest_generation INTEGER NOT NULL,
    PRIMARY KEY (tenant, part)
) WITHOUT ROWID;

-- The memories that each recent commit touched, for indexes to catch up from.
CREATE TABLE changes (
    tenant  TEXT NOT NULL,
    part    TEXT NOT NULL,
    counter INTEGER NOT NULL,
    seqs    BLOB NOT NULL,
    PRIMARY KEY (tenant, part, counter),
    FOREIGN KEY (tenant, part) REFERENCES partitions ON DELETE CASCADE
) WITHOUT ROWID;

-- One row for each combination of ids. Deleting it deletes all that it owns.
CREATE TABLE owners (
    tenant     TEXT NOT NULL,
    part       TEXT NOT NULL,
    owner      INTEGER NOT NULL,
    user_id    TEXT NOT NULL,
    agent_id   TEXT NOT NULL,
    app_id     TEXT NOT NULL,
    run_id     TEXT NOT NULL,
    memories   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    PRIMARY KEY (tenant, part, owner),
    FOREIGN KEY (tenant, part) REFERENCES partitions ON DELETE CASCADE,
    CHECK (user_id || agent_id || app_id || run_id <> ''),
    CHECK (part = CASE
        WHEN user_id <> '' THEN 'u:' || user_id
        WHEN app_id <> '' THEN 'p:' || app_id
        WHEN agent_id <> '' THEN 'a:' || agent_id
        ELSE 'r:' || run_id END)
) WITHOUT ROWID;
CREATE INDEX owners_by_agent ON owners (tenant, agent_id) WHERE agent_id <> '';
CREATE INDEX owners_by_app ON owners (tenant, app_id) WHERE app_id <> '';
CREATE INDEX owners_by_run ON owners (tenant, run_id) WHERE run_id <> '';

-- The packed record is the memory; the other columns only find it.
CREATE TABLE memories (
    tenant         TEXT NOT NULL,
    part           TEXT NOT NULL,
    seq            INTEGER NOT NULL,
    id             TEXT NOT NULL,
    owner          INTEGER NOT NULL,
    fingerprint    INTEGER NOT NULL,
    generation     INTEGER NOT NULL,
    turn_stored_at INTEGER,
    erase_at       INTEGER,
    record         BLOB NOT NULL,
    PRIMARY KEY (tenant, part, seq),
    FOREIGN KEY (tenant, part, owner) REFERENCES owners ON DELETE CASCADE
) WITHOUT ROWID;
CREATE UNIQUE INDEX memories_by_id ON memories (tenant, id);
CREATE INDEX memories_by_owner ON memories (tenant, part, owner, fingerprint);
CREATE INDEX memories_by_turn_age ON memories (tenant, turn_stored_at) WHERE turn_stored_at IS NOT NULL;
CREATE INDEX memories_by_erasure ON memories (erase_at) WHERE erase_at IS NOT NULL;

-- Memory seq names target as a source, a link or its successor.
CREATE TABLE links (
    tenant TEXT NOT NULL,
    part   TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    target TEXT NOT NULL,
    PRIMARY KEY (tenant, part, seq, target),
    FOREIGN KEY (tenant, part, seq) REFERENCES memories ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (tenant, target);

-- A memory's changes and a procedure's whole steps, each as JSON.
CREATE TABLE attachments (
    tenant TEXT NOT NULL,
    part   TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    kind   TEXT NOT NULL CHECK (kind IN ('change', 'step')),
    number INTEGER NOT NULL,
    body   BLOB NOT NULL,
    PRIMARY KEY (tenant, part, seq, kind, number),
    FOREIGN KEY (tenant, part, seq) REFERENCES memories ON DELETE CASCADE
) WITHOUT ROWID;

-- Each conversation's turns as keyed hashes. They outlive the turns, so that a
-- chat sent again does not bring back what was deleted.
CREATE TABLE ledger (
    tenant   TEXT NOT NULL,
    part     TEXT NOT NULL,
    owner    INTEGER NOT NULL,
    seq      INTEGER NOT NULL,
    hash     INTEGER NOT NULL,
    follows  INTEGER NOT NULL,
    said_at  INTEGER NOT NULL,
    own_time INTEGER NOT NULL,
    PRIMARY KEY (tenant, part, owner, seq),
    FOREIGN KEY (tenant, part, owner) REFERENCES owners ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX ledger_by_hash ON ledger (tenant, hash, owner);

-- Event ids are UUIDv7, and so sort by time. Bodies hold ids, never memories' words.
CREATE TABLE events (
    tenant TEXT NOT NULL,
    part   TEXT NOT NULL,
    owner  INTEGER NOT NULL,
    id     TEXT NOT NULL,
    body   BLOB NOT NULL,
    PRIMARY KEY (tenant, part, owner, id),
    FOREIGN KEY (tenant, part, owner) REFERENCES owners ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX events_by_id ON events (tenant, id);

-- What a delete-all leaves. The user is a keyed hash, so that only they can read it.
CREATE TABLE receipts (
    tenant    TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    id        TEXT NOT NULL,
    user_hash INTEGER NOT NULL,
    body      BLOB NOT NULL,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;

-- Which repository, as a keyed hash, first used a project id.
CREATE TABLE projects (
    tenant     TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    project    TEXT NOT NULL,
    repository INTEGER NOT NULL,
    PRIMARY KEY (tenant, project)
) WITHOUT ROWID;
