-- +goose Up
CREATE TABLE access_keys (
    id         TEXT COLLATE "C" PRIMARY KEY,
    tenant     TEXT COLLATE "C" NOT NULL,
    name       TEXT COLLATE "C" NOT NULL,
    scope      TEXT NOT NULL,
    per_second BIGINT NOT NULL, -- 0 is the server's limit
    hash       TEXT COLLATE "C" NOT NULL UNIQUE, -- SHA-256, in hex
    prefix     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX access_keys_by_tenant ON access_keys (tenant);
CREATE UNIQUE INDEX access_keys_in_use ON access_keys (tenant, name) WHERE revoked_at = 0;

INSERT INTO access_keys (id, tenant, name, scope, per_second, hash, prefix, created_at, revoked_at)
SELECT id, id, 'default', 'all', 0, key_hash, key_prefix, created_at, revoked_at FROM tenants;

ALTER TABLE tenants DROP COLUMN key_hash, DROP COLUMN key_prefix;
