-- +goose Up
CREATE TABLE raw_inputs (
    session  BIGINT NOT NULL,
    name     TEXT COLLATE "C" NOT NULL,
    began_at BIGINT NOT NULL,
    content  TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (session, name)
);

CREATE TABLE import_sets (
    id      TEXT COLLATE "C" PRIMARY KEY,
    session BIGINT NOT NULL UNIQUE
);
