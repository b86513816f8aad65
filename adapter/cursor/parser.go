package cursor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter/tail"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// A parser reads a transcript. It dates a turn by the minute that its prompt
// names, or else by the file's last change.
type parser struct {
	teller
	// Closed is how many tool calls of the turn are over.
	Closed int
	Dated  bool
	Begun  bool

	place    place
	modified time.Time
}

func newParser(path string) tail.Parser {
	p := &parser{place: placeOf(path), modified: time.Now()}
	p.Session, p.Subagent = p.place.session, p.place.subagent
	if info, err := os.Stat(path); err == nil {
		p.modified = info.ModTime()
	}
	return p
}

func (p *parser) Parse(line []byte, records []event.Record) ([]event.Record, error) {
	entry := gjson.ParseBytes(line)
	if !entry.IsObject() || !gjson.ValidBytes(line) {
		return records, errors.New("not a JSON object")
	}
	if !p.Dated {
		p.At = p.modified
	}
	switch cmp.Or(entry.Get("role").Str, entry.Get("type").Str) {
	case "user":
		return p.user(textOf(entry.Get("message.content")), records), nil
	case "assistant":
		return p.assistant(entry.Get("message.content"), records), nil
	case "turn_ended":
		return p.turnEnded(entry, records), nil
	}
	return records, nil
}

func (p *parser) user(text string, records []event.Record) []event.Record {
	records = p.closeTools(event.Succeeded, records)
	preamble, query, tagged := strings.Cut(text, "<user_query>")
	if end := strings.LastIndex(query, "</user_query>"); end >= 0 {
		query = query[:end]
	}
	_, stamp, _ := strings.Cut(preamble, "<timestamp>")
	stamp, rest, stamped := strings.Cut(stamp, "</timestamp>")
	switch {
	case strings.Contains(preamble, "<system_notification>"), strings.TrimSpace(text) == "":
		return records
	case !tagged && stamped:
		query = rest
	case !tagged:
		query = text
	}
	if p.At, p.Dated = parseStamp(stamp); !p.Dated {
		p.At = p.modified
	}
	if !p.Begun {
		info := &event.SessionInfo{}
		if p.Subagent == "" {
			info = p.place.describe()
		}
		p.Begun, records = true, append(records, p.describe(info))
	}
	p.Closed = 0
	return append(records, p.prompt(strings.TrimSpace(query)))
}

func (p *parser) assistant(content gjson.Result, records []event.Record) []event.Record {
	records = append(p.closeTools(event.Succeeded, records), p.call(""))
	// The mark stands for the model's reasoning.
	if text := strings.TrimSpace(strings.TrimSuffix(textOf(content), "[REDACTED]")); text != "" {
		records = append(records, p.reply(text))
	}
	for _, block := range content.Array() {
		if block.Get("type").Str == "tool_use" {
			input := block.Get("input")
			records = append(records, p.tool(block.Get("name").Str, cmp.Or(input.Str, input.Raw)))
		}
	}
	return records
}

func (p *parser) turnEnded(entry gjson.Result, records []event.Record) []event.Record {
	switch entry.Get("status").Str {
	case "aborted":
		return append(p.closeTools(event.Interrupted, records), p.end(event.Interrupted))
	case "error":
		end := p.end(event.Failed)
		end.Text = entry.Get("error").String()
		return append(p.closeTools(event.Succeeded, records), end)
	}
	return append(p.closeTools(event.Succeeded, records), p.end(event.Succeeded))
}

// closeTools ends the open calls. No result is written: that the agent goes on is
// all that shows.
func (p *parser) closeTools(outcome event.Outcome, records []event.Record) []event.Record {
	for p.Closed < p.Tools {
		p.Closed++
		r := p.record(event.KindToolCall, p.id("tool", p.Closed))
		r.Outcome = outcome
		records = append(records, r)
	}
	return records
}

func textOf(content gjson.Result) string {
	var texts []string
	for _, block := range content.Array() {
		if text := cmp.Or(block.Str, block.Get("text").Str); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

// parseStamp reads a time such as "Monday, Mar 2, 2026, 9:05 PM (UTC+5:30)".
func parseStamp(stamp string) (time.Time, bool) {
	clock, zone, _ := strings.Cut(stamp, " (UTC")
	at, err := time.Parse("Monday, Jan 2, 2006, 3:04 PM", clock)
	if err != nil {
		return time.Time{}, false
	}
	var hours, minutes int
	_, _ = fmt.Sscanf(zone, "%d:%d", &hours, &minutes) // Either may be missing.
	if strings.HasPrefix(zone, "-") {
		minutes = -minutes
	}
	return at.Add(-time.Duration(hours*60+minutes) * time.Minute), true
}
