package report

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/span"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// recordsOf returns the records of a span that arrives at a time.
func recordsOf(t *testing.T, s Span, meta map[string]any, now time.Time) []event.Record {
	t.Helper()
	s.TraceID, s.SpanID = "t", "s"
	submissions, err := Spans(Sender{}, []Span{s}, meta, now)
	if err != nil {
		t.Fatal(err)
	}
	return submissions[0].Records
}

func recordOf(t *testing.T, s Span, now time.Time) event.Record {
	t.Helper()
	records := recordsOf(t, s, nil, now)
	return records[slices.IndexFunc(records, func(r event.Record) bool { return r.Span != nil })]
}

func TestTimesAreWorkedOutFromWhatIsGiven(t *testing.T) {
	const second = time.Second
	for name, c := range map[string]struct {
		span       Span
		start, end time.Time
	}{
		"nothing":            {Span{}, noon, time.Time{}},
		"a duration":         {Span{DurationMs: new(2000.)}, noon.Add(-2 * second), noon},
		"a start and length": {Span{StartedAt: "2026-03-01T13:00:01+01:00", DurationMs: new(1000.)}, noon.Add(second), noon.Add(2 * second)},
		"an end and length":  {Span{EndedAt: "2026-03-01 12:00:05", DurationMs: new(1000.)}, noon.Add(4 * second), noon.Add(5 * second)},
		"a clock set back":   {Span{DurationMs: new(-5.)}, noon, noon},
	} {
		c.span.Type = TypeTool
		if r := recordOf(t, c.span, noon); !r.Start.Equal(c.start) || !r.End.Equal(c.end) {
			t.Errorf("%s: from %v to %v", name, r.Start, r.End)
		}
	}
}

func TestSpanWithNoTimesKeepsItsLengthWhenSentAgain(t *testing.T) {
	s := Span{Type: TypeTool, DurationMs: new(250.)}
	if r := event.Merge(recordOf(t, s, noon.Add(time.Minute)), recordOf(t, s, noon)); r.End.Sub(r.Start) != 250*time.Millisecond {
		t.Errorf("it took %v", r.End.Sub(r.Start))
	}
}

func TestOutcomeFollowsEitherStatus(t *testing.T) {
	for want, spans := range map[event.Outcome][]Span{
		"":              {{StartedAt: "2026-03-01"}, {Status: "ok", ToolOutputStatus: "pending"}},
		event.Succeeded: {{}, {Status: "max_tokens"}, {ToolOutputStatus: "ok"}, {ToolOutputStatus: "pending", DurationMs: new(0.)}},
		event.Failed:    {{Status: "ERROR"}, {Status: "ok", ToolOutputStatus: "timeout"}, {ToolOutputStatus: "hallucination"}},
		event.Denied:    {{Status: "denied"}},
	} {
		for _, s := range spans {
			s.Type = TypeTool
			if r := recordOf(t, s, noon); r.Outcome != want || r.Span.Open != (want == "") {
				t.Errorf("%+v gives %q, open %t", s, r.Outcome, r.Span.Open)
			}
		}
	}
}

func TestOnlyAModelCallCountsAndUnknownUsageIsNotZero(t *testing.T) {
	if r := recordOf(t, Span{Type: TypeSystem, InputTokens: new(int64(9))}, noon); r.Call != nil || r.Attrs["inputTokens"] != "9" {
		t.Errorf("a roll-up gives %+v", r)
	}
	if r := recordOf(t, Span{Type: TypeLLM}, noon); r.Call.Tokens != nil || !r.Call.LocalID {
		t.Errorf("a call with no usage gives %+v", r.Call)
	}
	r := recordOf(t, Span{Type: TypeLLM, ResponseID: "msg_1", InputTokens: new(int64(1)), CacheReadTokens: new(int64(2)), CacheWriteTokens: new(int64(3))}, noon)
	if r.ID != "msg_1" || r.Call.LocalID || *r.Call.Tokens != (event.Tokens{Input: 1, CacheRead: 2, CacheWrite: 3}) {
		t.Errorf("call %s is %+v", r.ID, r.Call)
	}
}

func TestInputIsHashedBeforeItIsScrubbed(t *testing.T) {
	read := func(path string) event.Record {
		return recordOf(t, Span{Type: TypeTool, ToolInputPreview: json.RawMessage(`{ "path": "` + path + `" }`)}, noon)
	}
	a, b := read("/home/ada/a"), read("/home/ada/b")
	if a.Tool.Input != `{"path":"[PATH_REDACTED]"}` || a.Tool.Input != b.Tool.Input || a.Attrs["toolInputHash"] == b.Attrs["toolInputHash"] {
		t.Errorf("%s has hash %s, and %s has %s", a.Tool.Input, a.Attrs["toolInputHash"], b.Tool.Input, b.Attrs["toolInputHash"])
	}
	// The start of the MD5 of "{}".
	if got := recordOf(t, Span{Type: TypeTool, ToolInputPreview: map[string]any{}}, noon).Attrs["toolInputHash"]; got != "99914b932bd37a50" {
		t.Errorf("hash = %s", got)
	}
}

func TestPersonalIdentitiesStayApartAndUnnamed(t *testing.T) {
	identity := func(user string) string {
		records := recordsOf(t, Span{Type: TypeSystem}, map[string]any{"userId": user}, noon)
		if text, _ := json.Marshal(records); strings.Contains(string(text), "@") {
			t.Errorf("the records are %s", text)
		}
		return records[0].Info.Identity
	}
	if a, b, plain := identity("a@example.com"), identity("b@example.com"), identity("bot"); a == b || a == "" || plain != "bot" {
		t.Errorf("identities %q, %q and %q", a, b, plain)
	}
}

func TestIdentityIsTheSameWhicheverWayATraceCame(t *testing.T) {
	for sent, want := range map[string]string{
		`{"agent.identity":"bot","agentId":"other"}`: "bot",
		`{"userId":7,"agentName":"bot"}`:             "bot",
		`{"agent":"","agentId":null,"userId":7}`:     "7",
		`{"auth.subject":"a@example.com"}`:           "anonymous-08168cd80dfd",
		`{"service.name":"unknown_service:node"}`:    "",
	} {
		var (
			given map[string]any
			root  span.Span
		)
		if err := errors.Join(json.Unmarshal([]byte(sent), &given), json.Unmarshal([]byte(sent), &root.Attrs)); err != nil {
			t.Fatal(err)
		}
		for way, records := range map[string][]event.Record{
			"sessionMeta": recordsOf(t, Span{Type: TypeSystem}, given, noon),
			"attributes":  recordsOf(t, Span{Type: TypeSystem, Attributes: given}, map[string]any{"task": "tidy"}, noon),
			"a root span": span.Records(root),
		} {
			if got := records[0].Info.Identity; got != want {
				t.Errorf("%s by %s is %q, want %q", sent, way, got, want)
			}
		}
	}
}

func TestFaultsAreToldUpToALimit(t *testing.T) {
	_, err := Spans(Sender{}, make([]Span, 100), nil, noon)
	if faults, _ := errors.AsType[Invalid](err); len(faults) != MaxProblems || faults[0] != "spans.0.traceId should not be empty" {
		t.Errorf("err = %v", err)
	}
}
