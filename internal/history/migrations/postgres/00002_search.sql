-- +goose Up
CREATE TABLE search (
    id    BIGINT PRIMARY KEY,
    words TSVECTOR NOT NULL
);
CREATE INDEX search_by_words ON search USING gin (words);
-- A search for common words walks back from the newest record, and so need not sort all that have them.
CREATE INDEX records_with_text ON records (at, id) WHERE kind IN ('prompt', 'reply', 'tool_call', 'note');

CREATE TABLE search_state (
    change  BIGINT NOT NULL,
    id      BIGINT NOT NULL,
    deleted BIGINT NOT NULL -- always 0: autovacuum clears the index's pages
);
INSERT INTO search_state VALUES (0, 0, 0);

-- +goose StatementBegin
CREATE FUNCTION leave_search() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM search WHERE id = old.id;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER records_leave_search AFTER DELETE ON records FOR EACH ROW
    WHEN (old.kind IN ('prompt', 'reply', 'tool_call', 'note')) EXECUTE FUNCTION leave_search();
