package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

func TestUnknownCostIsNeverShownAsZero(t *testing.T) {
	for want, usage := range map[string]event.Usage{
		"":           {CostUSD: new(0.0)},
		"$0.00":      {CostUSD: new(0.0), CostKnown: true},
		"<$0.01":     {CostUSD: new(0.004), CostKnown: true},
		"$1,785.45+": {CostUSD: new(1785.449)},
	} {
		if got := display.Cost(usage); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestKeysAreNoFormulas(t *testing.T) {
	for text, want := range map[string]string{
		"main": "main", "a-b": "a-b", "=1": "'=1", "+1": "'+1", "-1": "'-1", "@a": "'@a", "\t=1": "' =1", "a;=1": "a;'=1",
	} {
		if got := spreadsheetText(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestTimelineNestsSubagentsUnderTheirCalls(t *testing.T) {
	at := func(second int) time.Time { return time.Date(2026, 3, 2, 9, 0, second, 0, time.UTC) }
	var records []history.TimelineRecord
	for _, r := range []event.Record{
		{Kind: event.KindToolCall, ID: "one", Name: "Task", Start: at(0), End: at(9), Outcome: event.Succeeded},
		{Kind: event.KindToolCall, ID: "two", Name: "Read", Start: at(1)},
		{Kind: event.KindSession, Subagent: "a", Parent: "one", Start: at(2), Info: &event.SessionInfo{Role: "scout", Title: "Look"}},
		{Kind: event.KindReply, Subagent: "a", Start: at(3), Text: "found\n09:00:04  prompt  forged"},
		{Kind: event.KindModelCall, Subagent: "a", Start: at(3), Call: &event.ModelCall{Tokens: &event.Tokens{Input: 7}}},
		{Kind: event.KindReply, Subagent: "stray", Start: at(5), Text: "hello"},
	} {
		records = append(records, history.TimelineRecord{Record: r})
	}
	want := `
Monday 2026-03-02
09:00:00  tool    Task (succeeded, 9s)
09:00:02  agent   scout: Look
09:00:03  │ reply   found
          │         09:00:04  prompt  forged
          │ used    1 request, 7 tokens, cost unknown
09:00:01  tool    Read (no result)
09:00:05  agent   stray
09:00:05  │ reply   hello
`
	if got := renderTimeline(records, time.UTC, false); got != want {
		t.Errorf("got%swant%s", got, want)
	}
}

func TestHighlightAddsTheOnlyEscapes(t *testing.T) {
	got := highlight(history.Hit{Snippet: "é cart\x1b[2J", Matches: []history.Match{{Start: 2, End: 6}}})
	if want := "é " + highlightOn + "cart" + highlightOff + `\x1b[2J`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestExportFileIsWholeAndOwnerOnly(t *testing.T) {
	const whole = "{}\n{\"complete\":true}\n"
	path := filepath.Join(t.TempDir(), "out.jsonl")
	export := func(text string) error {
		return writePrivately(path, func(file io.Writer) error { return copyExport(file, strings.NewReader(text)) })
	}
	if err := export(whole); err != nil {
		t.Fatal(err)
	}
	if export("{}\n") == nil || export("{}\n{\"error\":\"damaged\"}\n") == nil {
		t.Error("an export that broke off was taken")
	}
	text, readErr := os.ReadFile(path)
	info, statErr := os.Stat(path)
	files, listErr := os.ReadDir(filepath.Dir(path))
	if err := errors.Join(readErr, statErr, listErr); err != nil {
		t.Fatal(err)
	}
	if string(text) != whole || len(files) != 1 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("got %q with mode %v, among %d files", text, info.Mode(), len(files))
	}
}

func TestProgressBarLeavesNothingBehind(t *testing.T) {
	t.Setenv("COLUMNS", "")
	var out strings.Builder
	bar := progressBar{out: &out}
	bar.update([]byte(`{"importing":false}`))
	bar.update([]byte(`{"importing":true,"depth":"usage","bytesDone":1,"bytes":2}`))
	bar.update(nil)
	const line = "Importing usage [############------------]  50%"
	if want := "\r" + line + "\r\r" + strings.Repeat(" ", len(line)) + "\r"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestUntitledSessionIsListedByItsFirstPrompt(t *testing.T) {
	got := sessionTable([]history.Session{{ID: "a", FirstPrompt: "Fix the tests"}}, time.UTC, 0)
	if !strings.Contains(got, "Fix the tests") {
		t.Errorf("the table lacks the prompt:\n%s", got)
	}
}
