package event_test

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// sighting draws from few values, so that ties are common.
var sighting = rapid.Custom(func(t *rapid.T) event.Record {
	word := func() string { return rapid.SampledFrom([]string{"", "a", "b", "ab"}).Draw(t, "word") }
	count := func() int64 { return rapid.Int64Range(0, 2).Draw(t, "count") }
	maybe := func() bool { return rapid.Bool().Draw(t, "maybe") }
	when := func() time.Time {
		if n := count(); n > 0 {
			return time.Unix(n, 0)
		}
		return time.Time{}
	}
	r := event.Record{
		Kind: event.KindModelCall, ID: word(), Parent: word(), Subagent: word(), Name: word(), Text: word(),
		Session: event.Session{Tenant: word(), Host: word(), Agent: word(), ID: word()},
		Copied:  maybe(), Replay: maybe(), Fallback: maybe(), Source: event.Source(count()), Start: when(), End: when(),
		Outcome: rapid.SampledFrom([]event.Outcome{"", "odd", event.Succeeded, event.Failed, event.Interrupted, event.Denied}).Draw(t, "outcome"),
	}
	if maybe() {
		r.Call = &event.ModelCall{
			RequestID: word(), Provider: word(), Model: word(), Purpose: word(), Branch: word(),
			ServiceTier: word(), Speed: word(), Region: word(), WebSearches: count(),
			LocalID: maybe(), Superseded: maybe(), FirstToken: time.Duration(count()),
		}
		if maybe() {
			r.Call.Tokens = &event.Tokens{Input: count(), CacheRead: count(), CacheWrite: count(), CacheWrite1h: count(), Output: count(), Reasoning: count()}
		}
	}
	if maybe() {
		r.Tool = &event.ToolUse{Input: word(), Summary: word(), Output: word()}
		if maybe() {
			r.Tool.ExitCode = new(int(count()))
		}
	}
	if maybe() {
		r.Span = &event.Span{ID: word(), Status: word(), Open: maybe(), EndGuessed: maybe()}
	}
	if maybe() {
		r.Attrs = map[string]string{word(): word()}
	}
	return r
})

func encoded(r event.Record) string {
	text, _ := json.Marshal(r)
	return string(text)
}

func TestMergeIsTheSameInAnyOrderGroupingAndRepetition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 30 {
			a, b, c := sighting.Draw(t, "a"), sighting.Draw(t, "b"), sighting.Draw(t, "c")
			before := encoded(a) + encoded(b)
			for law, pair := range map[string][2]event.Record{
				"order":      {event.Merge(a, b), event.Merge(b, a)},
				"grouping":   {event.Merge(event.Merge(a, b), c), event.Merge(a, event.Merge(b, c))},
				"repetition": {event.Merge(a, a), a},
			} {
				if !reflect.DeepEqual(pair[0], pair[1]) {
					t.Fatalf("%s matters:\n%s\n%s", law, encoded(pair[0]), encoded(pair[1]))
				}
			}
			if encoded(a)+encoded(b) != before {
				t.Fatal("Merge changed an argument")
			}
		}
	})
}

func call(tokens event.Tokens) event.Record {
	return event.Record{Kind: event.KindModelCall, ID: "msg_1", Call: &event.ModelCall{Tokens: &tokens}}
}

func TestMergeNeverCountsATokenTwice(t *testing.T) {
	for name, c := range map[string]struct{ a, b, want event.Tokens }{
		"output grows":             {event.Tokens{Input: 5, Output: 9}, event.Tokens{Input: 5, Output: 159}, event.Tokens{Input: 5, Output: 159}},
		"one knows of the cache":   {event.Tokens{Input: 1000}, event.Tokens{Input: 500, CacheRead: 500}, event.Tokens{Input: 500, CacheRead: 500}},
		"one knows of the 1h part": {event.Tokens{CacheWrite: 70}, event.Tokens{CacheWrite: 70, CacheWrite1h: 30}, event.Tokens{CacheWrite: 70, CacheWrite1h: 30}},
	} {
		if got := *event.Merge(call(c.a), call(c.b)).Call.Tokens; got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestCopiedCallBelongsToTheSessionThatMadeIt(t *testing.T) {
	original, copied := call(event.Tokens{Output: 1}), call(event.Tokens{Output: 1})
	original.Session.ID = "z-parent"
	copied.Session.ID, copied.Copied = "a-fork", true
	if got := event.Merge(copied, original); got.Session.ID != "z-parent" || got.Copied {
		t.Errorf("merged call is in %q, copied %v", got.Session.ID, got.Copied)
	}
}

func TestKeysReachAcrossSessionsOnlyForModelCallsAndNeverAcrossTenants(t *testing.T) {
	key := func(kind event.Kind, tenant, session string) event.Key {
		k, _ := event.Record{Kind: kind, ID: "1", Session: event.Session{Tenant: tenant, ID: session}}.Key()
		return k
	}
	if key(event.KindModelCall, "", "a") != key(event.KindModelCall, "", "b") {
		t.Error("a model call has another key in a fork")
	}
	if key(event.KindToolCall, "", "a") == key(event.KindToolCall, "", "b") {
		t.Error("tool calls of two sessions share a key")
	}
	if key(event.KindModelCall, "x", "a") == key(event.KindModelCall, "y", "a") {
		t.Error("a key crosses tenants")
	}
	byRequest, _ := event.Record{Kind: event.KindModelCall, Call: &event.ModelCall{RequestID: "1"}}.RequestKey()
	if byRequest == key(event.KindModelCall, "", "") {
		t.Error("a request id is taken for a response id")
	}
}
