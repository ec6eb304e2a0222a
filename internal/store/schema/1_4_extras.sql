
CREATE TABLE webhooks (
    tenant      TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    id          TEXT NOT NULL,
    name        TEXT NOT NULL,
    url         TEXT NOT NULL,
    event_types TEXT NOT NULL, -- with commas between them
    active      INTEGER NOT NULL,
    secret      BLOB NOT NULL,
    created_at  INTEGER NOT NULL,
    updated_at  INTEGER NOT NULL,
    PRIMARY KEY (tenant, id)
) WITHOUT ROWID;

CREATE TABLE profile_settings (
    tenant       TEXT PRIMARY KEY REFERENCES tenants ON DELETE CASCADE,
    enabled      INTEGER NOT NULL,
    shape        BLOB NOT NULL, -- a JSON Schema, or empty
    instructions BLOB NOT NULL
) WITHOUT ROWID;

-- An object that a model filled from memories: a profile, whose id and part are
-- its user's partition, or a structured export, which has a UUID and no part.
CREATE TABLE fillings (
    tenant      TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    id          TEXT NOT NULL,
    part        TEXT,
    maker       INTEGER NOT NULL, -- a keyed hash of the scope that asked for an export
    recipe      INTEGER NOT NULL, -- a hash of a profile's settings, or of an export's owners
    status      TEXT NOT NULL,
    error       TEXT NOT NULL,
    generations INTEGER NOT NULL,
    unread      INTEGER NOT NULL, -- messages since a refresh was last queued
    updated_at  INTEGER NOT NULL,
    body        BLOB NOT NULL,
    PRIMARY KEY (tenant, id),
    FOREIGN KEY (tenant, part) REFERENCES partitions ON DELETE CASCADE
);
CREATE INDEX fillings_by_part ON fillings (tenant, part, updated_at);

-- The memories that a filling's model has read, so that it goes when one of them does.
CREATE TABLE filling_sources (
    tenant  TEXT NOT NULL,
    filling TEXT NOT NULL,
    memory  TEXT NOT NULL,
    digest  INTEGER NOT NULL, -- of the text that was read
    PRIMARY KEY (tenant, filling, memory),
    FOREIGN KEY (tenant, filling) REFERENCES fillings ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX filling_sources_by_memory ON filling_sources (tenant, memory);

-- One user's share of a request for profiles.
CREATE TABLE profile_tasks (
    tenant     TEXT NOT NULL,
    part       TEXT NOT NULL,
    request    TEXT NOT NULL,
    job        TEXT NOT NULL,
    operation  TEXT NOT NULL,
    status     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (tenant, part, request),
    FOREIGN KEY (tenant, part) REFERENCES partitions ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX profile_tasks_by_request ON profile_tasks (tenant, request);
CREATE INDEX profile_tasks_by_time ON profile_tasks (tenant, operation, created_at);

CREATE TABLE feedback (
    tenant     TEXT NOT NULL,
    part       TEXT NOT NULL,
    seq        INTEGER NOT NULL,
    rating     TEXT NOT NULL,
    reason     BLOB NOT NULL,
    PRIMARY KEY (tenant, part, seq),
    FOREIGN KEY (tenant, part, seq) REFERENCES memories ON DELETE CASCADE
) WITHOUT ROWID;
