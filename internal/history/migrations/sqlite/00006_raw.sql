-- +goose Up
-- The logs that were ingested, redacted.
CREATE TABLE raw_inputs (
    session  BIGINT NOT NULL,
    name     TEXT NOT NULL,
    began_at BIGINT NOT NULL, -- the earliest time of the records that it gave
    content  TEXT NOT NULL,
    PRIMARY KEY (session, name)
);

CREATE TABLE import_sets (
    id      TEXT PRIMARY KEY,
    session BIGINT NOT NULL UNIQUE
);
