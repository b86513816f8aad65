package analytics

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus"
	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/keeper"
	"github.com/agent-monitor-proxy/amp/internal/price"
	"github.com/agent-monitor-proxy/amp/internal/report"
	"github.com/agent-monitor-proxy/amp/server"
)

const (
	ownerToken = "owner"
	// pricedModel costs $3 for a million tokens in, and $15 out.
	pricedModel = "claude-sonnet-4-5"
)

// A client is the owner or a tenant of a server with a real store.
type client struct {
	*testing.T
	keeper      *keeper.Keeper
	store       *history.Store
	server      http.Handler
	tenant, key string
}

func newOwner(t *testing.T) client {
	book, err := price.Load(price.Options{})
	check(t, err)
	c := client{T: t, key: ownerToken, keeper: keeper.New(keeper.Options{Dir: t.TempDir(), Prices: book, Privacy: "full"})}
	t.Cleanup(func() { check(t, c.keeper.Close()) })
	c.store, err = c.keeper.Store(t.Context())
	check(t, err)
	c.server = server.New(server.Options{
		Bus: bus.New(), Token: ownerToken, Routes: Routes(Options{Keeper: c.keeper, LoopThreshold: 3}),
		Tenant: func(ctx context.Context, key string) (server.Caller, error) {
			grant, err := c.store.GrantOf(ctx, key)
			if errors.Is(err, history.ErrNoTenant) {
				err = server.ErrWrongKey
			}
			return server.Caller{Verified: true, Tenant: grant.Tenant}, err
		},
	})
	return c
}

func (c client) project(name string) client {
	tenant, key, err := c.store.CreateTenant(c.Context(), history.Tenant{Name: name})
	check(c, err)
	c.tenant, c.key = tenant.ID, key
	return c
}

func (c client) write(session event.Session, source event.Source, records ...event.Record) {
	c.Helper()
	for i := range records {
		records[i].Session, records[i].Source = session, source
	}
	check(c, c.keeper.Write(c.Context(), records))
}

func (c client) session(trace string) event.Session {
	return report.Sender{Tenant: c.tenant}.Session(trace)
}

// report stores a trace's spans as the ingest route reads them. The identity may be empty.
func (c client) report(trace, identity string, spans ...report.Span) {
	c.Helper()
	for i := range spans {
		spans[i].TraceID = trace
	}
	submissions, err := report.Spans(report.Sender{Tenant: c.tenant}, spans, map[string]any{"agentId": identity}, time.Now())
	check(c, err)
	c.write(c.session(trace), event.SourceReport, submissions[0].Records...)
}

func (c client) watch(id string, records ...event.Record) {
	c.Helper()
	c.write(event.Session{Agent: "watched", ID: id}, event.SourceFile, records...)
}

// flagLoop only queues its note, as the guard does.
func (c client) flagLoop(trace string, at time.Time) {
	c.keeper.Keep([]event.Record{{
		Kind: event.KindNote, ID: "loop", Session: c.session(trace), Source: event.SourceGuard, Name: string(event.TypeLoopDetected), Start: at,
	}})
}

func (c client) request(ctx context.Context, path string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://localhost/v1/analytics/"+path, nil)
	r.Header.Set("X-API-Key", c.key)
	return r
}

func (c client) get(path string) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	c.server.ServeHTTP(reply, c.request(c.Context(), path))
	return reply
}

func ask[T any](c client, path string) (body T) {
	c.Helper()
	reply := c.get(path)
	if err := json.Unmarshal(reply.Body.Bytes(), &body); err != nil || reply.Code != http.StatusOK {
		c.Fatalf("%s: %d %s (%v)", path, reply.Code, reply.Body, err)
	}
	return body
}

func (c client) refused(path string, status int, cause string) {
	c.Helper()
	if reply := c.get(path); reply.Code != status || !strings.Contains(reply.Body.String(), cause) || !strings.Contains(reply.Body.String(), "statusCode") {
		c.Errorf("%.80s: got %d %.200s, want %d and %q", path, reply.Code, reply.Body, status, cause)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// equal compares as JSON, with numbers to nine places.
func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if got, want := plain(t, got), plain(t, want); !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func plain(t testing.TB, value any) (decoded any) {
	text, err := json.Marshal(value)
	check(t, errors.Join(err, json.Unmarshal(text, &decoded)))
	return rounded(decoded)
}

func rounded(value any) any {
	switch v := value.(type) {
	case float64:
		return math.Round(v*1e9) / 1e9
	case []any:
		for i := range v {
			v[i] = rounded(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = rounded(v[name])
		}
	}
	return value
}

// day is noon on a day of March 2026.
func day(n int) time.Time { return time.Date(2026, 3, n, 12, 0, 0, 0, time.UTC) }

func iso(at time.Time) string { return at.Format(time.RFC3339Nano) }

func llm(id string, at time.Time, model string, in, out int64) report.Span {
	return report.Span{SpanID: id, Type: report.TypeLLM, StartedAt: iso(at), Model: model, InputTokens: &in, OutputTokens: &out}
}

func tool(id string, at time.Time, name, status string, ms float64) report.Span {
	return report.Span{SpanID: id, Type: report.TypeTool, StartedAt: iso(at), ToolName: name, ToolOutputStatus: status, DurationMs: &ms}
}

func ending(status string, at time.Time) report.Span {
	return report.Span{SpanID: "end", Type: report.TypeSystem, Name: "trace." + status, StartedAt: iso(at), EndedAt: iso(at)}
}

func prompt(id string, at time.Time) event.Record {
	return event.Record{Kind: event.KindPrompt, ID: id, Start: at, Text: "do " + id}
}

func turnEnd(at time.Time, outcome event.Outcome) event.Record {
	return event.Record{Kind: event.KindTurnEnd, ID: iso(at), Start: at, Outcome: outcome}
}
