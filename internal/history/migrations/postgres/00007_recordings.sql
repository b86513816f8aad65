-- +goose Up
CREATE TABLE recordings (
    tenant  TEXT COLLATE "C" NOT NULL,
    keyed   BOOLEAN NOT NULL,
    session TEXT COLLATE "C" NOT NULL,
    client  TEXT COLLATE "C" NOT NULL,
    active  BOOLEAN NOT NULL,
    since   BIGINT NOT NULL,
    PRIMARY KEY (tenant, keyed, session, client)
);
CREATE INDEX recordings_by_client ON recordings (tenant, keyed, client, active);
CREATE INDEX recordings_by_age ON recordings (tenant, keyed, since);
