
-- A key is kept as its SHA-256. A revoked one stays, so that the server does not make a "first" key again.
CREATE TABLE api_keys (
    hash       BLOB PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    tenant     TEXT NOT NULL REFERENCES tenants ON DELETE CASCADE,
    name       TEXT NOT NULL,
    user_id    TEXT NOT NULL,
    read_only  INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    revoked_at INTEGER
) WITHOUT ROWID;
CREATE INDEX api_keys_by_tenant ON api_keys (tenant);
