package otlpexport

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/otlpwire"
	received "github.com/agent-monitor-proxy/amp/internal/span"
)

const conversationSpans = 9

func (r *rig) expect(spans []received.Span, want ...string) {
	r.Helper()
	var names []string
	for _, s := range spans {
		names = append(names, s.Name)
	}
	if !slices.Equal(names, want) {
		r.Fatalf("got %q, want %q", names, want)
	}
}

// paths names each span by its ancestors within its trace.
func paths(spans []received.Span) (all []string) {
	byID := map[string]received.Span{}
	for _, s := range spans {
		byID[s.TraceID+s.ID] = s
	}
	for _, s := range spans {
		path := s.Name
		for s.Parent != "" {
			s = byID[s.TraceID+s.Parent]
			path = s.Name + " > " + path
		}
		all = append(all, path)
	}
	slices.Sort(all)
	return all
}

func identities(spans []received.Span) (all []string) {
	for _, s := range spans {
		all = append(all, fmt.Sprint(s.TraceID, s.ID, s.Parent, s.Name, s.Start, s.End, s.Attrs))
	}
	slices.Sort(all)
	return all
}

func TestTurnIsATraceWithSubagentsBelowTheirCalls(t *testing.T) {
	r := newRig(t)
	r.write("a", conversation()...)
	spans := r.settle(r.exporter("none"))
	const root, sub = "invoke_agent codex", "invoke_agent codex > execute_tool Task > invoke_agent explorer"
	want := []string{root, root, root + " > chat m1", root + " > chat m3", root + " > chat m4", root + " > execute_tool Task", sub, sub + " > chat m2", sub + " > execute_tool Grep"}
	if got := paths(spans); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if first := spans[0]; first.End.Sub(first.Start) != 10*time.Second || first.TraceID == spans[len(spans)-1].TraceID {
		t.Errorf("the first turn: %+v", first)
	}
	chat := spans[1]
	if got := chat.Attrs.Text("gen_ai.usage.input_tokens") + chat.Attrs.Text("gen_ai.provider.name"); got != "321gcp.gen_ai" {
		t.Errorf("input and provider: %s", got)
	}
	if got := received.Records(chat)[0].Call.Tokens; *got != *call("", 0, 5).Call.Tokens {
		t.Errorf("read back as %+v", got)
	}
	for _, s := range spans {
		if failed := s.Status == "ERROR" && s.Attrs.Text("error.type") == "failed"; failed != (s.Name == "execute_tool Grep") {
			t.Errorf("%s has the status %q", s.Name, s.Status)
		}
	}
}

func TestTextLeavesOnlyWhenAsked(t *testing.T) {
	for text, want := range map[Text][2]bool{"none": {false, false}, "preview": {true, false}, "full": {true, true}} {
		r := newRig(t)
		records := conversation()
		records[2].Text += strings.Repeat(" é", previewRunes) + " TAIL"
		r.write("a", records...)
		sent, err := json.Marshal(r.settle(r.exporter(text)))
		check(t, err)
		if got := [2]bool{strings.Contains(string(sent), "SECRET"), strings.Contains(string(sent), "TAIL")}; got != want {
			t.Errorf("%s: %v in %s", text, got, sent)
		}
	}
}

func TestSpanGoesOnceItCanGrowNoMore(t *testing.T) {
	onBothStores(t, func(r *rig) {
		e := r.exporter("none")
		r.write("a", fact(event.KindPrompt, "p", 0), call("m1", 1, 1), tool("Bash", 2, 0, ""))
		r.expect(r.settle(e))
		r.write("a", call("m1", 1, 90), tool("Bash", 2, 3, event.Succeeded), call("m2", 4, 5))
		spans := r.settle(e)
		r.expect(spans, "chat m1", "execute_tool Bash")
		if got := spans[0].Attrs.Text("gen_ai.usage.output_tokens"); got != "90" {
			r.Errorf("output: %s", got)
		}
		r.write("a", end("e", 5), call("m1", 1, 91))
		r.expect(r.settle(e), "invoke_agent codex", "chat m2")

		r.write("a", fact(event.KindPrompt, "p2", 10), tool("Stuck", 11, 0, ""))
		r.expect(r.settle(e))
		r.now = r.now.Add(silence)
		spans = r.settle(e)
		r.expect(spans, "invoke_agent codex", "execute_tool Stuck")
		if spans[1].Attrs.Text("amp.unfinished") != "true" {
			r.Errorf("not marked: %+v", spans[1])
		}
	})
}

func TestOutageAndReplicasNeitherLoseNorRepeat(t *testing.T) {
	onBothStores(t, func(r *rig) {
		first, second := r.exporter("none"), r.exporter("none")
		r.write("a", conversation()...)
		r.answerWith(func(w http.ResponseWriter, _ []received.Span) bool {
			w.Header().Set("Retry-After", "120")
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		})
		check(r.T, first.round(r.Context()))
		if err := first.round(r.Context()); first.pause(time.Second, err) != 2*time.Minute {
			r.Fatalf("after %v it waits %v", err, first.pause(time.Second, err))
		}
		r.answerWith(nil)
		r.expect(r.settle(second))
		r.now = r.now.Add(holdTerm) // The first has died.
		if spans := r.settle(second); len(spans) != conversationSpans {
			r.Fatalf("the second sent %d", len(spans))
		}
		second.stop(r.Context())
		r.write("a", fact(event.KindPrompt, "p3", 30), end("e3", 31))
		r.expect(r.settle(first), "invoke_agent codex")
		r.expect(r.settle(second))
	})
}

func TestRefusedSessionWaitsAndBlocksNoOther(t *testing.T) {
	r := newRig(t)
	e := r.exporter("none")
	r.write("bad", fact(event.KindPrompt, "p", 0), end("e", 1))
	r.write("good", conversation()...)
	r.answerWith(func(w http.ResponseWriter, spans []received.Span) bool {
		switch {
		case spans[0].Attrs.Text("gen_ai.conversation.id") == "bad":
			w.WriteHeader(http.StatusBadRequest)
		case len(spans) > 2:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		default:
			return false
		}
		return true
	})
	if spans := r.settle(e); len(spans) != conversationSpans || len(e.Diagnose()) != 2 {
		t.Fatalf("%d spans, %v", len(spans), e.Diagnose())
	}
	r.answerWith(func(w http.ResponseWriter, _ []received.Span) bool {
		_, _ = w.Write([]byte{0x0a, 2, 0x08, 1}) // A partial success with one rejected span.
		return false
	})
	r.now = r.now.Add(silence)
	r.expect(r.settle(e), "invoke_agent codex")
	if s := e.Status(); s.Sent != conversationSpans || s.Rejected != 1 {
		t.Errorf("status: %+v", s)
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	r := newRig(t)
	e := r.exporter("none")
	r.write("a", conversation()...)
	r.answerWith(func(w http.ResponseWriter, _ []received.Span) bool {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(http.StatusTemporaryRedirect)
		return true
	})
	check(t, e.round(t.Context()))
	if err := e.round(t.Context()); !refusedWith(err, http.StatusTemporaryRedirect) {
		t.Errorf("error: %v", err)
	}
}

func TestMaxAgeLeavesOutOldSpans(t *testing.T) {
	r := newRig(t)
	e := r.exporter("none")
	r.write("a", conversation()...)
	e.MaxAge, r.now = 2*time.Hour, epoch.Add(2*time.Hour+15*time.Second)
	r.expect(r.settle(e), "invoke_agent codex", "chat m4")
}

func TestReportedTraceKeepsItsIdsAndAnExportedOneStops(t *testing.T) {
	r := newRig(t)
	e := r.exporter("full")
	root := received.Span{TraceID: strings.Repeat("ab", 16), Span: event.Span{ID: strings.Repeat("01", 8), Name: "plan"}, Start: epoch, End: epoch}
	child := root
	child.Span = event.Span{ID: "not hex", Parent: root.ID, Name: "step"}
	r.write("", slices.Concat(received.Records(root), received.Records(child))...)
	spans := r.settle(e)
	if !slices.Equal(paths(spans), []string{"plan", "plan > step"}) || spans[0].TraceID != root.TraceID || spans[0].ID != root.ID {
		t.Fatalf("got %+v", spans)
	}
	for _, s := range spans {
		s.TraceID = strings.Repeat("cd", 16)
		r.write("", received.Records(s)...)
	}
	r.expect(r.settle(e))
}

func TestSpansAreThoseOfTheWholeSessionHoweverItArrives(t *testing.T) {
	rounds := rapid.SliceOfN(rapid.IntRange(0, 2), len(conversation()), len(conversation()))
	for seed := range 15 {
		r := newRig(t)
		e := r.exporter("full")
		for i, n := range rounds.Example(seed) {
			r.write("a", conversation()[i])
			for range n {
				check(t, e.round(t.Context()))
			}
		}
		streamed := r.settle(e)

		session, err := r.store.FindSession(t.Context(), "", "a")
		check(t, err)
		page, err := r.store.Timeline(t.Context(), session, "", 0)
		check(t, err)
		document, err := JSON(session, page.Records, "full")
		check(t, err)
		whole, err := otlpwire.TracesJSON(document)
		check(t, err)
		if got, want := identities(streamed), identities(whole); !slices.Equal(got, want) {
			t.Fatalf("seed %d: streamed\n%q\nwhole\n%q", seed, paths(streamed), paths(whole))
		}
	}
}

func TestBadEndpointIsRefusedWithoutItsSecret(t *testing.T) {
	for _, bad := range [][]string{{"SECRET:4318"}, {"grpc://SECRET"}, {"http://h", "SECRET"}, {"http://h", "A=SECRET\nB"}} {
		if _, err := ParseEndpoint(bad[0], bad[1:]); err == nil || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: %v", bad, err)
		}
	}
}
