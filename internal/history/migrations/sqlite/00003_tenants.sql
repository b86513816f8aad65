-- +goose Up
CREATE TABLE tenants (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    key_hash    TEXT NOT NULL UNIQUE, -- SHA-256, in hex
    key_prefix  TEXT NOT NULL,
    on_loop     TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    revoked_at  BIGINT NOT NULL DEFAULT 0
);
