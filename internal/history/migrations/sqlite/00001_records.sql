-- +goose Up
-- Times are Unix milliseconds, and costs are billionths of a dollar.
CREATE TABLE state (
    last_change   BIGINT NOT NULL,
    last_id       BIGINT NOT NULL,
    pruned_before BIGINT NOT NULL,
    unswept       INTEGER NOT NULL, -- 1 while the file may hold traces of pruned records
    price_version TEXT NOT NULL     -- of every stored cost, or empty if they are of several
);
INSERT INTO state VALUES (0, 0, 0, 0, '');

CREATE TABLE sessions (
    id            INTEGER PRIMARY KEY,
    tenant        TEXT NOT NULL,
    host          TEXT NOT NULL,
    agent         TEXT NOT NULL,
    name          TEXT NOT NULL, -- the agent's own id of the session
    title         TEXT NOT NULL DEFAULT '',
    folder        TEXT NOT NULL DEFAULT '',
    project       TEXT NOT NULL DEFAULT '', -- folder, with a worktree replaced by its repository
    branch        TEXT NOT NULL DEFAULT '',
    model         TEXT NOT NULL DEFAULT '',
    version       TEXT NOT NULL DEFAULT '',
    forked_from   TEXT NOT NULL DEFAULT '',
    started_at    BIGINT NOT NULL DEFAULT 0,
    ended_at      BIGINT NOT NULL DEFAULT 0,
    activity      BIGINT NOT NULL DEFAULT 0, -- prompts, replies and calls; with none it is not listed
    prompts       BIGINT NOT NULL DEFAULT 0,
    tool_calls    BIGINT NOT NULL DEFAULT 0,
    tool_errors   BIGINT NOT NULL DEFAULT 0,
    filed         INTEGER NOT NULL DEFAULT 0, -- 1 once a file has told of its conversation
    proxied_at    BIGINT NOT NULL DEFAULT 0,  -- when the first model call that the proxy saw began
    tool_spans    INTEGER NOT NULL DEFAULT 0, -- 1 once a span has told of a tool call
    pruned_before BIGINT NOT NULL DEFAULT 0,
    uuid          TEXT NOT NULL,
    identity      TEXT NOT NULL DEFAULT '',
    loops         BIGINT NOT NULL DEFAULT 0,
    outcome       TEXT NOT NULL DEFAULT '',  -- of the last turn that ended, at outcome_at
    outcome_at    BIGINT NOT NULL DEFAULT 0,
    prompted_at   BIGINT NOT NULL DEFAULT 0,
    reached_at    BIGINT NOT NULL DEFAULT 0, -- the latest time that a record speaks of
    touched_at    BIGINT NOT NULL DEFAULT 0, -- or, if later, when a report last arrived
    UNIQUE (name, agent, host, tenant)
);
CREATE UNIQUE INDEX sessions_by_uuid ON sessions (uuid);
CREATE INDEX sessions_by_start ON sessions (started_at);
CREATE INDEX sessions_by_tenant ON sessions (tenant, started_at);

CREATE TABLE records (
    id      INTEGER PRIMARY KEY, -- never used twice
    change  BIGINT NOT NULL,     -- the write that last changed the row
    session BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    at      BIGINT NOT NULL,     -- when it began, or 0 if no source told
    hidden  INTEGER NOT NULL,    -- 1 if it counts for nothing, and is shown nowhere
    label   TEXT NOT NULL,       -- the name of a tool or a note
    failed  INTEGER NOT NULL,    -- 1 if it ended badly
    decided INTEGER NOT NULL,    -- 1 if it was denied, or reports a hitl.decision
    took    BIGINT,              -- nanoseconds, if both its times are known
    cost    BIGINT,              -- of a model call that has a price
    scope   BIGINT NOT NULL,     -- with hash, the natural key
    hash    BIGINT NOT NULL,
    file    BIGINT NOT NULL,     -- the file that it was read from, or 0
    parser  INTEGER NOT NULL,    -- the version of the parser that read it, or -1
    body    TEXT NOT NULL,       -- the merged event.Record as JSON, without its session
    parts   TEXT                 -- what body was merged from, if from more than one part
);
CREATE UNIQUE INDEX records_by_key ON records (scope, hash);
CREATE INDEX records_by_session ON records (session, at);
CREATE INDEX records_by_change ON records (change);

-- The request ids of the model calls that have a response id, both as hashes.
CREATE TABLE requests (
    request BIGINT NOT NULL,
    hash    BIGINT NOT NULL,
    PRIMARY KEY (request, hash)
) WITHOUT ROWID;

-- The model calls that count, summed by the quarter of an hour.
CREATE TABLE rollups (
    quarter     BIGINT NOT NULL,
    session     BIGINT NOT NULL,
    model       TEXT NOT NULL,
    branch      TEXT NOT NULL,
    requests    BIGINT NOT NULL,
    measured    BIGINT NOT NULL, -- requests whose tokens are known
    priced      BIGINT NOT NULL,
    input       BIGINT NOT NULL,
    cache_read  BIGINT NOT NULL,
    cache_write BIGINT NOT NULL,
    output      BIGINT NOT NULL,
    reasoning   BIGINT NOT NULL,
    cost        BIGINT NOT NULL,
    PRIMARY KEY (quarter, session, model, branch)
) WITHOUT ROWID;
CREATE INDEX rollups_by_session ON rollups (session);

CREATE TABLE files (
    id           INTEGER PRIMARY KEY,
    pass         INTEGER NOT NULL,
    agent        TEXT NOT NULL,
    path         TEXT NOT NULL,
    parser       INTEGER NOT NULL,
    size         BIGINT NOT NULL,
    modified_ns  BIGINT NOT NULL,
    first_id     BIGINT NOT NULL,  -- the file's records lie between these ids
    last_id      BIGINT NOT NULL,
    whole_parser INTEGER NOT NULL, -- parser and size of the last reading that reached the end
    whole_size   BIGINT NOT NULL,
    state        BLOB,
    machine      TEXT NOT NULL,    -- whose file it is, where several share the database
    UNIQUE (path, agent, pass, machine)
);

-- Pruned records that their time alone would not keep out.
CREATE TABLE tombstones (
    scope BIGINT NOT NULL,
    hash  BIGINT NOT NULL,
    PRIMARY KEY (scope, hash)
) WITHOUT ROWID;
