package cursor

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/internal/livedb"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/jsonlist"
	"github.com/agent-monitor-proxy/amp/internal/timing"
)

// This file has every query of the IDE's store. None reads ItemTable, which holds
// the user's credentials, and none scans cursorDiskKV, which can near a gigabyte.

const composerPrefix = "composerData:"

// A header is what the store says of a conversation, messages aside.
type header struct {
	id, parent       string
	info             event.SessionInfo
	created, updated time.Time
	// hidden is a draft, an archived conversation or a subagent.
	hidden  bool
	working bool
	wait    event.Reason
}

func parseHeader(id string, value gjson.Result) header {
	h := header{
		id: id, parent: value.Get("subagentInfo.parentComposerId").Str,
		info: event.SessionInfo{
			Title: value.Get("name").Str, Branch: value.Get("createdOnBranch").Str, Role: value.Get("subagentInfo.subagentTypeName").Str,
			Project: cmp.Or(value.Get("workspaceIdentifier.uri.fsPath").Str, value.Get("workspaceIdentifier.uri.path").Str),
		},
		created: timeOf(value.Get("createdAt")),
		updated: timing.Latest(timeOf(value.Get("createdAt")), timeOf(value.Get("lastUpdatedAt")), timeOf(value.Get("conversationCheckpointLastUpdatedAt"))),
		working: value.Get("unfinishedRunAt").Int() > 0 || value.Get("generatingBubbleIds.#").Int() > 0 || value.Get("status").Str == "generating",
	}
	h.hidden = h.parent != "" || value.Get("isDraft").Bool() || value.Get("isArchived").Bool()
	// Under Auto the model is called "default".
	if model := value.Get("modelConfig.modelName").Str; model != "default" {
		h.info.Model = model
	}
	if value.Get("hasBlockingPendingActions").Bool() {
		h.wait = event.ReasonPermission
	} else if value.Get("hasPendingPlan").Bool() {
		h.wait = event.ReasonQuestion
	}
	return h
}

// timeOf reads milliseconds or RFC 3339, and gives zero for anything else.
func timeOf(value gjson.Result) time.Time {
	if value.Num > 0 {
		return time.UnixMilli(value.Int())
	}
	return value.Time()
}

// readHeaders lists the conversations that have been used since a time.
func readHeaders(ctx context.Context, store string, since time.Time) (headers []header, err error) {
	err = livedb.Read(ctx, store, func(tx *sql.Tx) error {
		headers, err = queryHeaders(ctx, tx, "lastUpdatedAt >= ?", since.UnixMilli())
		return err
	})
	return headers, err
}

func queryHeaders(ctx context.Context, tx *sql.Tx, where string, arg any) ([]header, error) {
	rows, err := tx.QueryContext(ctx, `SELECT composerId, coalesce(lastUpdatedAt, 0), coalesce(isSubagent, 0),
		CASE WHEN octet_length(value) <= ? THEN value ELSE '' END FROM composerHeaders WHERE `+where, tail.MaxLine, arg)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var headers []header
	for rows.Next() {
		var id, value string
		var updated int64
		var subagent bool
		if err := rows.Scan(&id, &updated, &subagent, &value); err != nil {
			return nil, err
		}
		h := parseHeader(id, parseValue(value))
		h.updated, h.hidden = timing.Latest(h.updated, time.UnixMilli(updated)), h.hidden || subagent
		headers = append(headers, h)
	}
	return headers, rows.Err()
}

// readIDs lists every conversation, from the index of keys alone.
func readIDs(ctx context.Context, store string) (ids []string, err error) {
	err = livedb.Read(ctx, store, func(tx *sql.Tx) error {
		rows, err := tx.QueryContext(ctx, `SELECT key FROM cursorDiskKV WHERE key > 'composerData:' AND key < 'composerData;'`)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		for ids = nil; rows.Next(); {
			var key string
			if err := rows.Scan(&key); err != nil {
				return err
			}
			ids = append(ids, key[len(composerPrefix):])
		}
		return rows.Err()
	})
	return ids, err
}

// queryValue gives nothing for a key that is missing, or whose value is past the limits of a line.
func queryValue(ctx context.Context, tx *sql.Tx, key string) (gjson.Result, error) {
	var value string
	err := tx.QueryRowContext(ctx, `SELECT value FROM cursorDiskKV WHERE key = ? AND octet_length(value) <= ?`, key, tail.MaxLine).Scan(&value)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return parseValue(value), err
}

func parseValue(value string) gjson.Result {
	if jsonlist.CheckForGJSON([]byte(value)) != nil {
		return gjson.Result{}
	}
	return gjson.Parse(value)
}
