-- +goose Up
-- The open sessions that clients record in. The events themselves are records.
CREATE TABLE recordings (
    tenant  TEXT NOT NULL,
    keyed   BOOLEAN NOT NULL, -- whether the client had the token or a key
    session TEXT NOT NULL,
    client  TEXT NOT NULL,
    active  BOOLEAN NOT NULL, -- of one row for a client, at most
    since   BIGINT NOT NULL,
    PRIMARY KEY (tenant, keyed, session, client)
) WITHOUT ROWID;
CREATE INDEX recordings_by_client ON recordings (tenant, keyed, client, active);
CREATE INDEX recordings_by_age ON recordings (tenant, keyed, since);
