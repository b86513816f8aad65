-- +goose Up
-- Which records have which words, by the record's id. It holds neither text nor
-- positions: a search reads each candidate's text from records. Words come
-- already folded and split, so the cheapest tokenizer will do.
CREATE VIRTUAL TABLE search USING fts5(words, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii');

CREATE TABLE search_state (
    change  BIGINT NOT NULL, -- with id, the last record that was indexed
    id      BIGINT NOT NULL,
    deleted INTEGER NOT NULL -- 1 while the words of deleted records are still in the index's pages
);
INSERT INTO search_state VALUES (0, 0, 0);

-- +goose StatementBegin
CREATE TRIGGER records_leave_search AFTER DELETE ON records WHEN old.kind IN ('prompt', 'reply', 'tool_call', 'note')
BEGIN
    DELETE FROM search WHERE rowid = old.id;
    UPDATE search_state SET deleted = 1 WHERE deleted = 0;
END;
-- +goose StatementEnd
