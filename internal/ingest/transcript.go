package ingest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
	"github.com/agent-monitor-proxy/amp/internal/rawlog"
)

// A transcript is what an agent's own parser read from a copy of its file.
type transcript struct {
	agent   adapter.Identity
	format  string
	records []event.Record
	bad     rawlog.BadLines
}

// formats lists the names that a request may give as its adapter.
func (in *Ingester) formats() []string {
	names := rawlog.Formats()
	for _, a := range in.options.Adapters {
		if reader, ok := a.(adapter.CopyReader); ok && !slices.Contains(names, reader.CopyFormat()) {
			names = append(names, reader.CopyFormat())
		}
	}
	return names
}

// readTranscript reads content if an agent wrote it, in the named format or in any.
func (in *Ingester) readTranscript(format, content string) (transcript, bool) {
	if !rawlog.IsJSON(content) {
		return transcript{}, false
	}
	var good strings.Builder
	faults := map[int]error{}
	for number, line := range rawlog.Lines(content) {
		if faults[number] = rawlog.CheckLine(line); faults[number] == nil {
			good.WriteString(line)
			good.WriteByte('\n')
		}
	}
	for _, a := range in.options.Adapters {
		reader, ok := a.(adapter.CopyReader)
		if !ok || format != "" && format != reader.CopyFormat() {
			continue
		}
		parse := reader.CopyParser(good.String())
		if parse == nil {
			continue
		}
		t := transcript{agent: a.Identity(), format: reader.CopyFormat()}
		for number, line := range rawlog.Lines(content) {
			if err := faults[number]; err != nil {
				t.bad.Add(rawlog.BadLine{Line: number, Error: err.Error()})
			} else if records, err := parse([]byte(line), t.records); err != nil {
				t.bad.Add(rawlog.BadLine{Line: number, Error: err.Error()})
			} else {
				t.records = records
			}
		}
		return t, true
	}
	return transcript{}, false
}

// takeTranscript stores an agent's file as its own session, where it meets the
// import of the same file by its keys. A target gets its events as well.
func (j job) takeTranscript(ctx context.Context, t transcript) (Result, error) {
	name, own := j.claim(t.records)
	told := canonical.FromRecords(name, joined(pipeline.ForStore(own, j.options.Privacy)))
	if len(told.Events) == 0 {
		return Result{}, badInput("the log has nothing that %s can read%s", t.format, t.bad.First())
	}
	if len(told.Events) > logbook.MaxRecords {
		return Result{}, badInput("the log is over the limit of %d events", logbook.MaxRecords)
	}
	before, err := j.logOf(ctx, name)
	if err != nil {
		return Result{}, err
	}
	news := lacking(before, told.Events)
	closed := !j.from.Verified && slices.ContainsFunc(before.Events, func(e canonical.Event) bool { return e.Basis != canonical.SelfReported })
	switch {
	case closed && len(news) > 0:
		err = logbook.ErrForbidden
	case closed:
	case j.from.Verified:
		err = j.options.StoreTranscript(ctx, t.records)
	default:
		err = j.options.Ingest(ctx, pipeline.Submission{From: adapter.Origin{Agent: t.agent, SessionID: name.ID, Unverified: true}, Records: own})
	}
	if err != nil {
		return Result{}, err
	}
	after, err := j.logOf(ctx, name)
	if err != nil {
		return Result{}, err
	}
	if len(after.Events) == 0 {
		return Result{}, errPruned
	}
	result := Result{Adapter: t.format, BadLines: t.bad, MergeStrategy: newSession}
	result.Inserted, result.SkippedDuplicates = len(news)-len(lacking(after, news)), len(told.Events)-len(news)
	if len(before.Events) > 0 {
		result.MergeStrategy = adaptedSessionID
	}
	if j.locate(name, &result); !closed {
		if err := j.keepRaw(ctx, name, told.StartedAt.Time, &result); err != nil {
			return Result{}, err
		}
	}
	if j.target == nil {
		return result, nil
	}
	if result.MergeStrategy = explicitMerge; j.target.Name() == name {
		return result, nil
	}
	return result, j.copyToTarget(ctx, told, &result)
}

// claim makes records the caller's, and returns the file's session and the records that are of it.
func (j job) claim(records []event.Record) (name event.Session, own []event.Record) {
	sum := sha256.Sum256([]byte(j.raw))
	nameless := fmt.Sprintf("log_%x", sum[:8])
	for i := range records {
		r := &records[i]
		r.Session.Tenant, r.Session.ID, r.Replay = j.from.Tenant, cmp.Or(r.Session.ID, nameless), true
		if !r.Copied && r.Kind != event.KindStatus && r.Kind != event.KindQuota {
			name, own = r.Session, append(own, *r)
		}
	}
	return name, own
}

// joined merges the sightings of each fact, and orders the facts as history does.
func joined(sightings []event.Record) []canonical.Priced {
	var records []canonical.Priced
	places := map[event.Key]int{}
	for _, r := range sightings {
		key, keyed := r.Key()
		if place, seen := places[key]; keyed && seen {
			records[place].Record = event.Merge(records[place].Record, r)
			continue
		}
		places[key], records = len(records), append(records, canonical.Priced{Record: r})
	}
	began := func(r canonical.Priced) time.Time { return cmp.Or(r.Start, r.End) }
	slices.SortStableFunc(records, func(a, b canonical.Priced) int { return began(a).Compare(began(b)) })
	return records
}

// copyToTarget merges an agent's log into the session that the caller named. Its usage counts in its own.
func (j job) copyToTarget(ctx context.Context, log canonical.Log, result *Result) error {
	events := make([]canonical.Event, len(log.Events))
	for i, e := range log.Events {
		if e.SessionID = j.target.ID; e.Payload["source"] == nil {
			e = with(e, "source", result.Adapter)
		}
		events[i] = countedIn(e, log.SessionID)
	}
	result.OwnSessionID = log.SessionID
	j.locate(j.target.Name(), result)
	_, err := j.mergeInto(ctx, j.target.Name(), events, true, result)
	return err
}
