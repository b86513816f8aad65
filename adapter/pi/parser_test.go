package pi

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/adaptertest"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	prompt = `"role":"user","content":"go"`
	counts = `"input":70,"output":7,"cacheRead":30,"cacheWrite":5`
	busy   = `"role":"assistant","stopReason":"error","errorMessage":"Connection error."`
)

func reply(id, usage string) string {
	return `"role":"assistant","stopReason":"stop","responseId":"chatcmpl-` + id + `","usage":{` + usage + `}`
}

func save(t *testing.T, path string, lines ...string) {
	t.Helper()
	if err := appendLine(path, strings.Join(lines, "\n")); err != nil {
		t.Fatal(err)
	}
}

// session writes a message a second, from the time at which synctest's clock starts.
func session(t *testing.T, home, id, origin string, created int, messages ...string) (path string) {
	t.Helper()
	path = filepath.Join(home, ".pi", "agent", "sessions", "--p--", "t_"+id+".jsonl")
	save(t, path, fmt.Sprintf(`{"type":"session","id":%q,"timestamp":"2000-01-01T00:00:%02dZ","cwd":"/p","parentSession":%q}`, id, created, origin))
	for n, m := range messages {
		save(t, path, fmt.Sprintf(`{"type":"message","id":"m%d","timestamp":"2000-01-01T00:00:%02[1]dZ","message":{%s}}`, n, m))
	}
	return path
}

// outcomes is a sink that lists the notes, and all that has ended.
type outcomes []string

func (o *outcomes) Skip(_ string, err error) { *o = append(*o, err.Error()) }
func (o *outcomes) String() string           { return strings.Join(*o, " ") }

func (o *outcomes) Emit(records ...event.Record) {
	for _, r := range records {
		if r.Kind == event.KindNote {
			*o = append(*o, r.Name)
		} else if r.Outcome != "" {
			*o = append(*o, fmt.Sprint(r.Kind, ":", r.Outcome))
		}
	}
}

func TestTurnFailsOnlyWhenNoRetryIsDue(t *testing.T) {
	const result = `"role":"toolResult","toolCallId":"c","isError":true,"content":`
	for name, c := range map[string]struct {
		messages []string
		want     string
	}{
		"refused":         {[]string{`"role":"assistant","stopReason":"error","errorMessage":"400 no"`}, "turn_end:failed"},
		"retried":         {[]string{busy, reply("a", counts)}, "error turn_end:succeeded"},
		"last retry":      {[]string{busy, busy, busy, busy}, "error error error turn_end:failed"},
		"next turn":       {[]string{busy, busy, busy, prompt, busy}, "error error error error"},
		"interrupted":     {[]string{`"role":"assistant","stopReason":"aborted"`}, "turn_end:interrupted"},
		"failed command":  {[]string{result + `"no\nCommand exited with code 2"`}, "tool_call:failed"},
		"aborted command": {[]string{result + `"Command aborted"`}, "tool_call:interrupted"},
	} {
		home, got := t.TempDir(), new(outcomes)
		session(t, home, "s", "", 0, append([]string{prompt}, c.messages...)...)
		if got.Emit(adaptertest.Records(t, New(Options{}), home)...); got.String() != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRetryThatNeverComesFailsTheTurnOnce(t *testing.T) {
	for _, exits := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			r, got := new(agent).Open(follow.Session{Path: session(t, t.TempDir(), "s", "", 0, prompt, busy)}), new(outcomes)
			if err := r.Read(t.Context(), got); err != nil {
				t.Fatal(err)
			}
			settle := r.(follow.Settler).Settle
			wait := settle(got, false)
			if got.String() != "error" {
				t.Errorf("at first got %q", got)
			}
			if !exits {
				time.Sleep(wait)
			}
			settle(got, exits)
			if settle(got, exits); got.String() != "error turn_end:failed" {
				t.Errorf("exit %t: got %q", exits, got)
			}
		})
	}
}

func TestTokensAreExactOrUnknown(t *testing.T) {
	for usage, want := range map[string]*event.Tokens{
		counts: {Input: 70, Output: 7, CacheRead: 30, CacheWrite: 5},
		counts + `,"cacheWrite1h":2,"reasoning":3`: {Input: 70, Output: 7, CacheRead: 30, CacheWrite: 5, CacheWrite1h: 2, Reasoning: 3},
		`"input":null,"output":7`:                  nil,
		`"input":70,"output":null`:                 nil,
		`"input":0,"output":0`:                     nil,
	} {
		home := t.TempDir()
		session(t, home, "s", "", 0, reply("a", usage))
		if got := adaptertest.Records(t, New(Options{}), home)[1].Call.Tokens; fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", usage, got, want)
		}
	}
}

func TestForkCountsOnlyWhatItAdds(t *testing.T) {
	home := t.TempDir()
	origin := session(t, home, "s", "", 0, prompt, reply("a", counts))
	session(t, home, "f", origin, 2, prompt, reply("a", counts), prompt, reply("b", counts))
	records := adaptertest.Records(t, New(Options{}), home)
	want := adaptertest.Tally{Requests: 2, Input: 140, Output: 14, CacheRead: 60, CacheWrite: 10, UserPrompts: 2}
	if got := adaptertest.Count(records); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if !slices.ContainsFunc(records, func(r event.Record) bool { return r.Copied && r.Session.ID == "s" }) {
		t.Error("the copied call is not marked as its maker's")
	}
	if !slices.ContainsFunc(records, func(r event.Record) bool { return r.Session.ID == "f" && r.Info != nil && r.Info.ForkedFrom == "s" }) {
		t.Error("the fork does not name its origin")
	}
}

func TestCallsWithAnIDThatRecursCountApart(t *testing.T) {
	home := t.TempDir()
	session(t, home, "s", "", 0, reply("7", counts), reply("7", counts))
	records := adaptertest.Records(t, New(Options{}), home)
	if got := adaptertest.Count(records); got.Requests != 2 || got.Output != 14 || !records[1].Call.LocalID {
		t.Errorf("got %+v, the first being %+v", got, records[1].Call)
	}
}

func TestSummaryWithUsageCountsUnderTheModelInUse(t *testing.T) {
	home := t.TempDir()
	save(t, session(t, home, "s", "", 0, reply("a", counts)+`,"model":"m"`),
		`{"type":"compaction","id":"bare","timestamp":"2000-01-01T00:01:00Z"}`,
		`{"type":"compaction","id":"billed","timestamp":"2000-01-01T00:02:00Z","usage":{`+counts+`}}`)
	records := adaptertest.Records(t, New(Options{}), home)
	last := records[len(records)-1].Call
	if got := adaptertest.Count(records); got.Requests != 2 || got.Output != 14 || last.Model != "m" || last.Purpose != "compaction" {
		t.Errorf("got %+v, the last being %+v", got, last)
	}
}
