-- +goose Up
-- SQLite's migrations say what the columns mean. Text is ordered by its bytes, as there.
CREATE TABLE state (
    last_change   BIGINT NOT NULL,
    last_id       BIGINT NOT NULL,
    pruned_before BIGINT NOT NULL,
    unswept       BIGINT NOT NULL,
    price_version TEXT COLLATE "C" NOT NULL
);
INSERT INTO state VALUES (0, 0, 0, 0, '');

CREATE TABLE sessions (
    id            BIGINT PRIMARY KEY,
    tenant        TEXT COLLATE "C" NOT NULL,
    host          TEXT COLLATE "C" NOT NULL,
    agent         TEXT COLLATE "C" NOT NULL,
    name          TEXT COLLATE "C" NOT NULL,
    title         TEXT COLLATE "C" NOT NULL DEFAULT '',
    folder        TEXT COLLATE "C" NOT NULL DEFAULT '',
    project       TEXT COLLATE "C" NOT NULL DEFAULT '',
    branch        TEXT COLLATE "C" NOT NULL DEFAULT '',
    model         TEXT COLLATE "C" NOT NULL DEFAULT '',
    version       TEXT COLLATE "C" NOT NULL DEFAULT '',
    forked_from   TEXT COLLATE "C" NOT NULL DEFAULT '',
    started_at    BIGINT NOT NULL DEFAULT 0,
    ended_at      BIGINT NOT NULL DEFAULT 0,
    activity      BIGINT NOT NULL DEFAULT 0,
    prompts       BIGINT NOT NULL DEFAULT 0,
    tool_calls    BIGINT NOT NULL DEFAULT 0,
    tool_errors   BIGINT NOT NULL DEFAULT 0,
    filed         BIGINT NOT NULL DEFAULT 0,
    proxied_at    BIGINT NOT NULL DEFAULT 0,
    tool_spans    BIGINT NOT NULL DEFAULT 0,
    pruned_before BIGINT NOT NULL DEFAULT 0,
    uuid          TEXT COLLATE "C" NOT NULL,
    identity      TEXT COLLATE "C" NOT NULL DEFAULT '',
    loops         BIGINT NOT NULL DEFAULT 0,
    outcome       TEXT COLLATE "C" NOT NULL DEFAULT '',
    outcome_at    BIGINT NOT NULL DEFAULT 0,
    prompted_at   BIGINT NOT NULL DEFAULT 0,
    reached_at    BIGINT NOT NULL DEFAULT 0,
    touched_at    BIGINT NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
-- A B-tree cannot hold the longest names and paths.
CREATE INDEX sessions_by_name ON sessions USING spgist (name);
CREATE UNIQUE INDEX sessions_by_uuid ON sessions (uuid);
CREATE INDEX sessions_by_start ON sessions (started_at, id);
CREATE INDEX sessions_by_end ON sessions (ended_at, id);
CREATE INDEX sessions_by_tenant ON sessions (tenant, started_at, id);

CREATE TABLE records (
    id      BIGINT PRIMARY KEY,
    change  BIGINT NOT NULL,
    session BIGINT NOT NULL,
    kind    TEXT COLLATE "C" NOT NULL,
    at      BIGINT NOT NULL,
    hidden  BIGINT NOT NULL,
    label   TEXT COLLATE "C" NOT NULL,
    failed  BIGINT NOT NULL,
    decided BIGINT NOT NULL,
    took    BIGINT,
    cost    BIGINT,
    scope   BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    file    BIGINT NOT NULL,
    parser  BIGINT NOT NULL,
    body    TEXT COLLATE "C" NOT NULL,
    parts   TEXT COLLATE "C"
);
CREATE UNIQUE INDEX records_by_key ON records (scope, hash);
CREATE INDEX records_by_session ON records (session, at, id);
CREATE INDEX records_by_change ON records (change, id);

CREATE TABLE requests (
    request BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    PRIMARY KEY (request, hash)
);

CREATE TABLE rollups (
    quarter     BIGINT NOT NULL,
    session     BIGINT NOT NULL,
    model       TEXT COLLATE "C" NOT NULL,
    branch      TEXT COLLATE "C" NOT NULL,
    requests    BIGINT NOT NULL,
    measured    BIGINT NOT NULL,
    priced      BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    reasoning   BIGINT NOT NULL,
    cost        BIGINT NOT NULL,
    PRIMARY KEY (quarter, session, model, branch)
);
CREATE INDEX rollups_by_session ON rollups (session);

CREATE TABLE files (
    id           BIGINT PRIMARY KEY,
    pass         BIGINT NOT NULL,
    agent        TEXT COLLATE "C" NOT NULL,
    path         TEXT COLLATE "C" NOT NULL,
    parser       BIGINT NOT NULL,
    size         BIGINT NOT NULL,
    modified_ns  BIGINT NOT NULL,
    first_id     BIGINT NOT NULL,
    last_id      BIGINT NOT NULL,
    whole_parser BIGINT NOT NULL,
    whole_size   BIGINT NOT NULL,
    state        BYTEA,
    machine      TEXT COLLATE "C" NOT NULL
);
CREATE INDEX files_by_path ON files USING hash (path);

CREATE TABLE tombstones (
    scope BIGINT NOT NULL,
    hash  BIGINT NOT NULL,
    PRIMARY KEY (scope, hash)
);

-- +goose StatementBegin
CREATE FUNCTION announce_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NOTIFY amp_changed;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER state_changes AFTER UPDATE OF last_change ON state EXECUTE FUNCTION announce_change();

-- Bodies stay text, byte for byte, and these operators read them as SQLite's do.
-- PostgreSQL's own refuse a document with NUL or half a surrogate pair anywhere in it.
CREATE FUNCTION readable_json(body text) RETURNS json LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN CAST(
    CASE WHEN body !~ '\\u(0000|[dD])' THEN body ELSE regexp_replace(
        replace(replace(body, '\\', '\u005c'), '\u0000', U&'\FDD0' || '00'),
        '(?<!\\ud[89ab]..)\\ud[c-f]..|\\ud[89ab]..(?!\\ud[c-f])', '\\ufffd', 'gi') END AS json);
CREATE FUNCTION member_json(body text, name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN CAST(readable_json(body) -> name AS text);
CREATE FUNCTION member_text(body text, name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN readable_json(body) ->> name;
CREATE OPERATOR -> (LEFTARG = text, RIGHTARG = text, FUNCTION = member_json);
CREATE OPERATOR ->> (LEFTARG = text, RIGHTARG = text, FUNCTION = member_text);
