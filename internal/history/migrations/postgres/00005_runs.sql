-- +goose Up
CREATE INDEX records_that_failed ON records (at) WHERE failed = 1;
CREATE INDEX records_by_duration ON records (took) WHERE took IS NOT NULL AND (kind = 'model_call' OR kind = 'tool_call');
CREATE INDEX records_with_decision ON records (at) WHERE decided = 1;
