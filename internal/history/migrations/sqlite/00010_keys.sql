-- +goose Up
CREATE TABLE access_keys (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    name       TEXT NOT NULL,
    scope      TEXT NOT NULL,
    per_second BIGINT NOT NULL, -- 0 is the server's limit
    hash       TEXT NOT NULL UNIQUE, -- SHA-256, in hex
    prefix     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX access_keys_by_tenant ON access_keys (tenant);
CREATE UNIQUE INDEX access_keys_in_use ON access_keys (tenant, name) WHERE revoked_at = 0;

INSERT INTO access_keys (id, tenant, name, scope, per_second, hash, prefix, created_at, revoked_at)
SELECT id, id, 'default', 'all', 0, key_hash, key_prefix, created_at, revoked_at FROM tenants;

-- SQLite cannot drop a unique column.
CREATE TABLE keyless_tenants (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    on_loop     TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    revoked_at  BIGINT NOT NULL DEFAULT 0
);
INSERT INTO keyless_tenants SELECT id, name, description, on_loop, created_at, revoked_at FROM tenants;
DROP TABLE tenants;
ALTER TABLE keyless_tenants RENAME TO tenants;
