package geminicli

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
)

// peek is how much of each end of a file a scan reads.
const peek = 8 << 10

// Sessions implements [follow.Agent]. A new session whose process may not have
// been listed yet waits for the next scan, lest it be given to a neighbour.
func (a *agent) Sessions(_ context.Context, host adapter.Host, p follow.Process) ([]follow.Session, error) {
	sessions, err := a.changedSessions(host, p)
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(sessions, func(s follow.Session) bool {
		return !s.Created.Before(a.listedUntil) && time.Since(s.Created).Abs() < follow.StartError
	}), err
}

func (a *agent) changedSessions(host adapter.Host, p follow.Process) ([]follow.Session, error) {
	var sessions []follow.Session
	var failures error
	for _, folder := range chatFolders(a.options.roots(host), p.Folder) {
		files, err := follow.Entries(folder)
		failures = errors.Join(failures, err)
		for _, file := range files {
			if file.ModTime().Before(p.StartedAt.Add(-follow.StartError)) {
				break
			}
			if s, ok := describe(filepath.Join(folder, file.Name()), file); ok {
				sessions = append(sessions, s)
			}
		}
	}
	// A resumed session can have a second file. The last written is in use.
	slices.SortStableFunc(sessions, func(a, b follow.Session) int {
		if a.ID != b.ID {
			return strings.Compare(a.ID, b.ID)
		}
		return b.Modified.Compare(a.Modified)
	})
	return slices.CompactFunc(sessions, func(a, b follow.Session) bool { return a.ID == b.ID }), failures
}

func describe(path string, file fs.FileInfo) (follow.Session, bool) {
	if !file.Mode().IsRegular() || !isTranscript(path) {
		return follow.Session{}, false
	}
	head, _ := readPart(path, 0, peek)
	header := gjson.GetManyBytes(head, "sessionId", "startTime", "kind")
	s := follow.Session{ID: header[0].Str, Path: path, Created: header[1].Time(), Modified: lastUsed(path, file)}
	return s, s.ID != "" && header[2].Str != subagentKind
}

// lastUsed is when a session's own process last wrote to it. A process that
// starts later adds a summary to it, which does not make it that one's session.
func lastUsed(path string, file fs.FileInfo) time.Time {
	end, _ := readPart(path, max(0, file.Size()-peek), peek)
	summarized := false
	for _, line := range slices.Backward(bytes.Split(bytes.TrimSpace(end), []byte("\n"))) {
		switch {
		case bytes.HasPrefix(line, []byte(`{"$set":{"summary"`)), bytes.HasPrefix(line, []byte(`{"$set":{"memoryScratchpad"`)):
			summarized = true
		case !summarized:
			return file.ModTime()
		case bytes.HasPrefix(line, []byte(`{"$set":{"lastUpdated"`)):
			return gjson.GetBytes(line, "$set.lastUpdated").Time()
		}
	}
	return time.Time{}
}

// isTranscript holds for chats/session-*, and for chats/<session>/* of subagents.
func isTranscript(path string) bool {
	if !isSnapshot(path) && filepath.Ext(path) != ".jsonl" {
		return false
	}
	_, parent := locate(path)
	return parent != "" || filepath.Base(filepath.Dir(path)) == chatsFolder && strings.HasPrefix(filepath.Base(path), "session-")
}

// locate gives a transcript's store and, for a subagent's, the session that it is part of.
func locate(path string) (store, parent string) {
	folder := filepath.Dir(path)
	if above := filepath.Dir(folder); filepath.Base(folder) != chatsFolder && filepath.Base(above) == chatsFolder {
		return filepath.Dir(above), filepath.Base(folder)
	}
	return filepath.Dir(folder), ""
}
