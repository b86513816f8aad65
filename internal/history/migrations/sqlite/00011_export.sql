-- +goose Up
-- How far the export of spans has followed the change numbers, and which amp runs it.
CREATE TABLE export_state (
    change     BIGINT NOT NULL,
    holder     TEXT NOT NULL,
    held_until BIGINT NOT NULL
);
INSERT INTO export_state VALUES (0, '', 0);

-- The sessions that may have spans to send, from a time on.
CREATE TABLE export_queue (
    session BIGINT NOT NULL PRIMARY KEY,
    since   BIGINT NOT NULL,
    due_at  BIGINT NOT NULL -- 0 after a change, or else when to stop waiting for one
);
CREATE INDEX export_queue_by_due ON export_queue (due_at);

-- The spans that have been sent.
CREATE TABLE export_sent (
    span     BIGINT NOT NULL PRIMARY KEY,
    ended_at BIGINT NOT NULL
) WITHOUT ROWID;
