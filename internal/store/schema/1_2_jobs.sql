
-- Background work. Jobs of one lane run in order of seq, and a finished one is deleted.
-- Payloads hold ids, never memories' words. A tenant's own job has no part and no owner.
CREATE TABLE jobs (
    tenant     TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    part       TEXT NOT NULL,
    id         TEXT NOT NULL,
    owner      INTEGER,
    kind       TEXT NOT NULL,
    lane       INTEGER NOT NULL,
    seq        INTEGER NOT NULL,
    failed     INTEGER NOT NULL,
    attempts   INTEGER NOT NULL,
    error      TEXT NOT NULL,
    lease      TEXT NOT NULL,    -- the token of the worker that holds it, or empty
    run_at     INTEGER NOT NULL, -- when it is due, or when its lease runs out
    created_at INTEGER NOT NULL,
    payload    BLOB NOT NULL,
    PRIMARY KEY (tenant, part, id),
    FOREIGN KEY (tenant, part, owner) REFERENCES owners ON DELETE CASCADE
);
CREATE INDEX jobs_by_lane ON jobs (tenant, part, lane, failed, seq);
CREATE INDEX jobs_by_owner ON jobs (tenant, part, owner);
CREATE INDEX jobs_by_time ON jobs (kind, failed, run_at);

-- What an owner's model calls cost, by UTC day.
CREATE TABLE usage (
    tenant  TEXT NOT NULL,
    part    TEXT NOT NULL,
    owner   INTEGER NOT NULL,
    day     TEXT NOT NULL,
    purpose TEXT NOT NULL,
    calls   INTEGER NOT NULL,
    input   INTEGER NOT NULL,
    cached  INTEGER NOT NULL,
    output  INTEGER NOT NULL,
    cost    REAL NOT NULL,
    PRIMARY KEY (tenant, part, owner, day, purpose),
    FOREIGN KEY (tenant, part, owner) REFERENCES owners ON DELETE CASCADE
) WITHOUT ROWID;

-- The same for a whole tenant, with no ids, so that it outlives erased owners.
-- Shards keep concurrent calls off each other's row.
CREATE TABLE spending (
    tenant  TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    day     TEXT NOT NULL,
    purpose TEXT NOT NULL,
    shard   INTEGER NOT NULL,
    calls   INTEGER NOT NULL,
    input   INTEGER NOT NULL,
    cached  INTEGER NOT NULL,
    output  INTEGER NOT NULL,
    cost    REAL NOT NULL,
    PRIMARY KEY (tenant, day, purpose, shard)
) WITHOUT ROWID;

-- How each recent extraction ended.
CREATE TABLE extractions (
    tenant  TEXT NOT NULL,
    part    TEXT NOT NULL,
    owner   INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    adds    INTEGER NOT NULL, -- that it finished
    facts   INTEGER NOT NULL, -- new or repeated
    dropped INTEGER NOT NULL,
    PRIMARY KEY (tenant, part, owner, at),
    FOREIGN KEY (tenant, part, owner) REFERENCES owners ON DELETE CASCADE
) WITHOUT ROWID;
