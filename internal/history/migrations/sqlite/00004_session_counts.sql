-- +goose Up
-- How many sessions are listed, so that a page knows its total without counting.
CREATE TABLE session_counts (
    tenant   TEXT NOT NULL,
    ending   TEXT NOT NULL,    -- the status, or empty while a turn is open
    looped   INTEGER NOT NULL, -- 1 for sessions with a loop
    sessions BIGINT NOT NULL,
    PRIMARY KEY (tenant, ending, looped)
) WITHOUT ROWID;
CREATE INDEX sessions_with_open_turn ON sessions (touched_at) WHERE outcome = '' OR outcome_at < prompted_at;
