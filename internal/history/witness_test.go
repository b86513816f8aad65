package history

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func tracedBy(source event.Source, tenant string, r event.Record) event.Record {
	return altered(r, func(r *event.Record) {
		r.Session.Tenant, r.Session.Agent, r.Source = tenant, event.Traced, source
		if source == event.SourceReport {
			r.Span = &event.Span{ID: r.ID}
		}
		if r.Call != nil {
			r.Call.LocalID = source == event.SourceReport
		}
	})
}

func TestSpanIDsCountOnlyWithinTheirTrace(t *testing.T) {
	spans := []event.Record{
		tracedBy(event.SourceReport, "a", callOf("t", "1", noon, 1)),
		tracedBy(event.SourceReport, "a", callOf("u", "1", noon, 10)),
		tracedBy(event.SourceReport, "b", callOf("t", "1", noon, 100)),
	}
	s := storeWith(t, spans...)
	mustWrite(t, s, Batch{Records: spans})
	wantTotals(t, s, 3, 111)
}

func TestSpansAndTheProxyCountEachCallOnceInAnyOrder(t *testing.T) {
	records := []event.Record{
		tracedBy(event.SourceReport, "", callOf("t", "unproxied", noon.Add(-time.Minute), 1)),
		tracedBy(event.SourceProxy, "", callOf("t", "msg1", noon, 10)),
		tracedBy(event.SourceReport, "", callOf("t", "1", noon.Add(time.Second), 10)),
		tracedBy(event.SourceProxy, "", callOf("t", "msg2", noon.Add(time.Minute), 100)),
		tracedBy(event.SourceReport, "", callOf("t", "2", noon.Add(time.Hour), 100)),
		tracedBy(event.SourceProxy, "", recordOf(event.KindToolCall, "t", "toolu", noon)),
		tracedBy(event.SourceReport, "", recordOf(event.KindToolCall, "t", "3", noon)),
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 12 {
		random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		s := storeWith(t)
		for _, r := range records {
			mustWrite(t, s, Batch{Records: []event.Record{r}})
		}
		wantTotals(t, s, 3, 111)
		same(t, "tool calls", sessionsOf(t, s, SessionQuery{})[0].ToolCalls, 1)
	}
}

func TestEvidenceListsNoSessionAndMovesNoTime(t *testing.T) {
	note := func(session string, at time.Time) event.Record {
		return altered(recordOf(event.KindNote, session, at.String(), at), func(r *event.Record) { r.Name = event.NoteConnection })
	}
	call := callOf("s", "1", noon, 1)
	want := sessionsOf(t, storeWith(t, call), SessionQuery{})[0]
	got := sessionsOf(t, storeWith(t, call, note("s", noon.Add(-time.Hour)), note("s", time.Now()), note("unused", noon)), SessionQuery{})
	same(t, "sessions", len(got), 1)
	same(t, "start", got[0].StartedAt, want.StartedAt)
	same(t, "end", got[0].EndedAt, want.EndedAt)
	same(t, "status", got[0].Status, want.Status)
}
