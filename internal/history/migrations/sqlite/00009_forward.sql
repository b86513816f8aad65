-- +goose Up
-- Who this history is to a hub.
CREATE TABLE machine (
    id   TEXT NOT NULL,
    host TEXT NOT NULL -- the hostname when it first forwarded, or empty
);
INSERT INTO machine VALUES (lower(hex(randomblob(16))), '');

-- Records that a mended parser or their sender took back. A hub has to hear of them.
CREATE TABLE withdrawals (
    change  BIGINT NOT NULL,
    id      BIGINT NOT NULL, -- that the record had
    session BIGINT NOT NULL,
    scope   BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    body    TEXT NOT NULL,   -- its kind and ids alone
    PRIMARY KEY (change, id)
);

-- How far this history has been sent to each hub.
CREATE TABLE forward_cursors (
    hub    TEXT PRIMARY KEY,
    text   TEXT NOT NULL, -- the forward.text that it was sent under
    stream TEXT NOT NULL,
    change BIGINT NOT NULL,
    id     BIGINT NOT NULL
);

-- How far each sender's history has been received, by the sender's own numbers.
CREATE TABLE forward_streams (
    tenant TEXT NOT NULL,
    stream TEXT NOT NULL,
    change BIGINT NOT NULL,
    id     BIGINT NOT NULL,
    PRIMARY KEY (tenant, stream)
);
