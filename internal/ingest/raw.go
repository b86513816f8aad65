package ingest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// MaxBytes is the size of the largest request, as JSON.
const MaxBytes = 128 << 20

// maxLines bounds the time that a raw log takes, and the memory of its longest message.
const maxLines = 2_000_000

// maxIDBytes bounds the id that a log gives its session, which is part of each event's.
const maxIDBytes = 256

// The ways in which a log's session is chosen, in the order in which they are tried.
const (
	explicitMerge    = "explicit_merge"
	adaptedSessionID = "adapted_session_id"
	fingerprintMatch = "fingerprint_match"
	newSession       = "new_session"
)

// An InputError is the fault of what was sent. Nothing was stored.
type InputError struct{ error }

func badInput(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

// ErrCanonical refuses a log of canonical events, which is for an import.
var ErrCanonical = badInput("this log is canonical already: import it with /api/import/mcp")

var errPruned = badInput("nothing was stored: history has been pruned of this log's session or time")

// A Request is a raw log to ingest.
type Request struct {
	Raw string `json:"raw"`
	// Adapter is a format's name. Empty or "auto" goes by the content.
	Adapter        string `json:"adapter,omitempty"`
	MergeSessionID string `json:"merge_session_id,omitempty"`
	// Dedupe is true unless it is set.
	Dedupe *bool `json:"dedupe,omitempty"`
}

// A Result tells what became of a raw log.
type Result struct {
	SessionID         string `json:"session_id"`
	Adapter           string `json:"adapter"`
	Inserted          int    `json:"inserted"`
	SkippedDuplicates int    `json:"skipped_duplicates"`
	FilteredOut       int    `json:"filtered_out_by_time_window,omitempty"`
	// SessionPath is the session's file, or its route if it has none.
	SessionPath string `json:"session_path"`
	// RawPath is the route of the raw input, or empty if that was not kept.
	RawPath         string  `json:"raw_path"`
	MergeStrategy   string  `json:"merge_strategy"`
	MergeConfidence float64 `json:"merge_confidence,omitempty"`
	// OwnSessionID is the session of an agent's own file that was also merged into another.
	OwnSessionID string `json:"own_session_id,omitempty"`
	rawlog.BadLines
}

// IsCanonical reports whether content begins as a canonical event does, even a faulty one, or is mostly such events.
func IsCanonical(content string) bool {
	content = rawlog.Clean(content)
	if first, _, _ := strings.Cut(strings.TrimSpace(content), "\n"); strings.HasPrefix(first, "{") && gjson.Get(first, "[session_id,kind,ts]|#").Int() == 3 {
		return true
	}
	events, bad, _ := canonical.Parse([]byte(content)) // With an error there are no events.
	return len(events) > len(bad)
}

// Ingest reads a raw log, and returns once history has what was new in it.
func (in *Ingester) Ingest(ctx context.Context, from logbook.Writer, request Request) (Result, error) {
	if request.MergeSessionID == "" {
		return in.ingest(ctx, from, request, nil)
	}
	target, err := in.findTarget(ctx, from, request.MergeSessionID)
	if err != nil {
		return Result{}, err
	}
	return in.ingest(ctx, from, request, &target)
}

// MergeIntoSet is [Ingester.Ingest] into a session of an import set.
func (in *Ingester) MergeIntoSet(ctx context.Context, from logbook.Writer, importSetID string, request Request) (Result, error) {
	sessions, err := in.SessionsOf(ctx, from.Tenant, importSetID)
	if err != nil {
		return Result{}, err
	}
	i := slices.IndexFunc(sessions, func(s history.Session) bool { return s.ID == request.MergeSessionID })
	if i < 0 {
		return Result{}, badInput("target_session_id is not a session of this import set")
	}
	return in.ingest(ctx, from, request, &sessions[i])
}

func (in *Ingester) ingest(ctx context.Context, from logbook.Writer, request Request, target *history.Session) (Result, error) {
	job := job{Ingester: in, from: from, raw: rawlog.Clean(request.Raw), dedupe: request.Dedupe == nil || *request.Dedupe, target: target}
	format := request.Adapter
	if format == "auto" {
		format = ""
	}
	if known := in.formats(); format != "" && !slices.Contains(known, format) {
		return Result{}, badInput("there is no such adapter: name auto or one of %s", strings.Join(known, ", "))
	}
	if strings.TrimSpace(job.raw) == "" {
		return Result{}, badInput("the raw log is empty")
	}
	if strings.Count(strings.TrimSuffix(job.raw, "\n"), "\n") >= maxLines {
		return Result{}, badInput("the raw log is over the limit of %d lines", maxLines)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if transcript, ok := in.readTranscript(format, job.raw); ok {
		return job.takeTranscript(ctx, transcript)
	}
	if IsCanonical(job.raw) {
		return Result{}, ErrCanonical
	}
	log, err := rawlog.Read(format, job.raw)
	if err != nil {
		return Result{}, InputError{err}
	}
	return job.takeLog(ctx, log)
}

// A job is one raw log on its way in.
type job struct {
	*Ingester
	from   logbook.Writer
	raw    string
	dedupe bool
	// target is nil unless the caller named one.
	target *history.Session
}

func (j job) takeLog(ctx context.Context, log rawlog.Log) (Result, error) {
	if len(log.SessionID) > maxIDBytes {
		return Result{}, badInput("the log's session id is longer than %d bytes", maxIDBytes)
	}
	now, result := time.Now(), Result{Adapter: log.Format, BadLines: log.Bad}
	name, err := j.choose(ctx, log, now, &result)
	if err != nil {
		return Result{}, err
	}
	began, err := j.mergeInto(ctx, name, log.Events(name.ID, now), log.Timed, &result)
	if err != nil {
		return Result{}, err
	}
	return result, j.keepRaw(ctx, name, began, &result)
}

// choose returns the session that a log goes to, and notes why.
func (j job) choose(ctx context.Context, log rawlog.Log, now time.Time, result *Result) (event.Session, error) {
	if j.target != nil {
		result.MergeStrategy = explicitMerge
		return j.target.Name(), nil
	}
	own := event.Session{Tenant: j.from.Tenant, Agent: event.Recorded, ID: log.SessionID}
	if _, exists, err := j.lookUp(ctx, own); err != nil || exists {
		result.MergeStrategy = adaptedSessionID
		return own, err
	}
	if j.mayRead(j.from) {
		if match, confidence, err := j.match(ctx, log, now); err != nil || confidence > 0 {
			result.MergeStrategy, result.MergeConfidence = fingerprintMatch, confidence
			return match, err
		}
	}
	result.MergeStrategy = newSession
	return own, nil
}

// mergeInto stores the events that a session lacks, and returns the earliest time that they tell of.
func (j job) mergeInto(ctx context.Context, name event.Session, events []canonical.Event, timed bool, result *Result) (time.Time, error) {
	before, err := j.logOf(ctx, name)
	if err != nil {
		return time.Time{}, err
	}
	m := merger{existing: before, stored: j.storedPayloads(events), dedupe: j.dedupe, confined: j.target != nil, timed: timed}
	fresh := m.merge(events)
	result.SkippedDuplicates, result.FilteredOut = m.duplicates, m.filtered
	if result.Inserted, err = j.add(ctx, j.from, name, before, fresh); err != nil {
		return time.Time{}, err
	}
	if !timed && len(before.Events) > 0 {
		return before.StartedAt.Time, nil
	}
	return slices.MinFunc(events, func(a, b canonical.Event) int { return a.Time.Compare(b.Time.Time) }).Time.Time, nil
}

// keepRaw stores the raw input if history may have whole texts, and tells where all is.
func (j job) keepRaw(ctx context.Context, name event.Session, began time.Time, result *Result) error {
	j.locate(name, result)
	session, exists, err := j.lookUp(ctx, name)
	if err != nil || !exists || j.options.Privacy != "full" {
		return err
	}
	store, err := j.options.Book.Store(ctx)
	if err != nil {
		return err
	}
	content := redact.Text(j.raw)
	sum := sha256.Sum256([]byte(content))
	raw := history.RawInput{Name: fmt.Sprintf("%s.%x", result.Adapter, sum[:8]), BeganAt: began, Content: content}
	kept, err := store.KeepRawInput(ctx, session, raw)
	if kept {
		result.RawPath = routeOf(session.UUID) + "/raw/" + raw.Name
	}
	return err
}

func (j job) locate(name event.Session, result *Result) {
	if result.SessionID, result.SessionPath = name.ID, j.options.Book.Path(name); result.SessionPath == "" {
		result.SessionPath = routeOf(name.ID)
	}
}

func routeOf(key string) string { return "/api/sessions/" + url.PathEscape(key) }

// RawInput returns a raw input of a session. It fails with [history.ErrNoRawInput].
func (in *Ingester) RawInput(ctx context.Context, session history.Session, name string) (string, error) {
	store, err := in.options.Book.Store(ctx)
	if err != nil {
		return "", err
	}
	return store.RawInput(ctx, session, name)
}

// findTarget makes a caller who may not read name a recorded session by its whole id.
func (in *Ingester) findTarget(ctx context.Context, from logbook.Writer, key string) (history.Session, error) {
	if in.mayRead(from) {
		return in.options.Book.Find(ctx, from.Tenant, key)
	}
	session, exists, err := in.lookUp(ctx, event.Session{Agent: event.Recorded, ID: key})
	if err == nil && !exists {
		err = history.ErrNotFound
	}
	return session, err
}
