package geminicli

import (
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The silences after which an ending stands. A reply's calls follow it within a
// few milliseconds, but an error only once the terminal has shown it.
const (
	replySettleTime   = 200 * time.Millisecond
	failureSettleTime = time.Second
)

// An ending is how the turn has ended, unless the next lines say otherwise. A
// reply is written first without its tool calls, and a failed prompt is taken
// back before its error is written.
type ending struct {
	ID      string
	At      time.Time
	Outcome event.Outcome
}

// doubt is how much longer the lines that would change it are waited for.
func (e ending) doubt() time.Duration {
	wait := replySettleTime
	if e.Outcome == event.Failed {
		wait = failureSettleTime
	}
	return min(max(time.Until(e.At.Add(wait)), 0), wait)
}

// settle returns the end of the turn, once silence has shown that it stands.
func (p *parser) settle() []event.Record {
	p.confirmEnding()
	records := p.records
	p.records = nil
	return records
}

func (p *parser) confirmEnding() {
	switch p.Ending.Outcome {
	case event.Succeeded:
		p.endTurn(p.Ending, "")
	case event.Failed:
		p.endTurn(p.Ending, "The request failed or was aborted.")
	default:
	}
}

func (p *parser) endTurn(e ending, text string) {
	p.emit(event.Record{Kind: event.KindTurnEnd, ID: e.ID, Start: e.At, Outcome: e.Outcome, Text: text})
	p.Turn, p.Ending = "", ending{}
}

// notice takes what the terminal told the user.
func (p *parser) notice(id, kind, text string, at time.Time) {
	if p.Ending.Outcome == event.Succeeded {
		p.confirmEnding()
	}
	switch {
	case strings.HasPrefix(id, "import-"):
		p.Imported = true
	case p.Turn == "":
	case kind == "error":
		p.endTurn(ending{id, at, event.Failed}, text)
	case hasPrefix(text, "Request cancelled.", "User cancelled the request.", "Agent execution stopped"):
		p.endTurn(ending{id, at, event.Interrupted}, "")
	}
}
