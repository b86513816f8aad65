-- +goose Up
-- The latest report of each machine that forwards its instances.
CREATE TABLE hosts (
    tenant   TEXT NOT NULL,
    machine  TEXT NOT NULL,
    name     TEXT NOT NULL,
    run      TEXT NOT NULL,   -- the process that sent it
    serial   BIGINT NOT NULL, -- its number within that run
    seen_at  BIGINT NOT NULL, -- by the hub's clock
    change   BIGINT NOT NULL,
    snapshot TEXT NOT NULL,   -- JSON
    PRIMARY KEY (tenant, machine, name)
);
CREATE INDEX hosts_by_change ON hosts (change);

-- The events that came with recent reports, for every replica to publish.
CREATE TABLE host_events (
    change  BIGINT PRIMARY KEY,
    tenant  TEXT NOT NULL,
    machine TEXT NOT NULL,
    name    TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    events  TEXT NOT NULL -- JSON
);
CREATE INDEX host_events_by_age ON host_events (seen_at);
