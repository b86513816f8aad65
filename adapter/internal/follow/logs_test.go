package follow_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A stampParser reads lines of a second and a word.
type stampParser struct{}

func (*stampParser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	stamp, word, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	second, err := strconv.ParseInt(stamp, 10, 64)
	return append(records, event.Record{Text: word, Start: time.Unix(second, 0)}), err
}

func TestSubagentsWorkComesBetweenItsCallAndTheResult(t *testing.T) {
	files := []string{saved(t, "2 call\n6 result\n1 backdated\n"), saved(t, "2 a1\n5 a2\n"), saved(t, "3 b1\n")}
	logs := follow.Logs{
		List:      func() ([]string, []string) { return files, nil },
		NewParser: func(string) tail.Parser { return new(stampParser) },
	}
	out := newToy(t)
	if err := logs.Read(t.Context(), out); err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, r := range out.emitted {
		words = append(words, r.Text)
	}
	if got, want := strings.Join(words, " "), "call a1 b1 a2 result backdated"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
