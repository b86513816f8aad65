-- +goose Up
CREATE TABLE session_counts (
    tenant   TEXT COLLATE "C" NOT NULL,
    ending   TEXT COLLATE "C" NOT NULL,
    looped   BIGINT NOT NULL,
    sessions BIGINT NOT NULL,
    PRIMARY KEY (tenant, ending, looped)
);
CREATE INDEX sessions_with_open_turn ON sessions (touched_at) WHERE outcome = '' OR outcome_at < prompted_at;
