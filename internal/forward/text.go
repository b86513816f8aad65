package forward

import (
	"cmp"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/pipeline"
)

// The values of forward.text.
const (
	TextNone    = "none"
	TextPreview = "preview"
	TextFull    = "full"
)

// outgoing returns a change as it may leave the machine.
func outgoing(c history.Change, text string) history.Change {
	// A hub has one tenant for all that a key sends, and the sessions of this machine's must stay apart there.
	if s := &c.Record.Session; s.Tenant != "" {
		s.ID, s.Tenant = s.ID+"@"+s.Tenant, ""
	}
	switch {
	case c.Withdrawn, text == TextFull:
	case text == TextPreview:
		c.Record = pipeline.ForStore([]event.Record{c.Record}, text)[0]
	case c.Record.IsEvidence():
		// It is nothing but its attributes, which tell where the agent went.
		return c.Withdrawal()
	default:
		c.Record = textless(c.Record)
	}
	return c
}

// textless names each field that it keeps, so that a new one stays at home.
func textless(r event.Record) event.Record {
	kept := event.Record{
		Kind: r.Kind, ID: r.ID, Parent: r.Parent, Session: r.Session, Subagent: r.Subagent,
		Copied: r.Copied, Fallback: r.Fallback, Source: r.Source, Start: r.Start, End: r.End,
		Name: nameOf(r), Outcome: r.Outcome,
	}
	if i := r.Info; i != nil {
		kept.Info = &event.SessionInfo{
			Project: i.Project, Branch: i.Branch, Model: i.Model, Version: i.Version, Identity: i.Identity,
			ContextWindow: i.ContextWindow, ContextWindowGuessed: i.ContextWindowGuessed,
			ForkedFrom: i.ForkedFrom, Role: identifier(i.Role), ParentSubagent: i.ParentSubagent,
		}
	}
	if c := r.Call; c != nil {
		kept.Call = &event.ModelCall{
			RequestID: c.RequestID, Provider: c.Provider, Model: c.Model, Tokens: c.Tokens, Purpose: identifier(c.Purpose), Branch: c.Branch,
			LocalID: c.LocalID, FirstToken: c.FirstToken, ServiceTier: c.ServiceTier, Speed: c.Speed, Region: c.Region, WebSearches: c.WebSearches,
		}
	}
	if r.Tool != nil {
		kept.Tool = &event.ToolUse{ExitCode: r.Tool.ExitCode}
	}
	if s := r.Span; s != nil {
		kept.Span = &event.Span{ID: s.ID, Parent: s.Parent, Name: kept.Name, Open: s.Open, EndGuessed: s.EndGuessed}
	}
	if a := r.Audit; a != nil {
		kept.Audit = &event.Audit{ID: a.ID, Kind: identifier(a.Kind), Seq: a.Seq, Time: a.Time, Derived: a.Derived, Basis: identifier(a.Basis)}
	}
	return kept
}

func nameOf(r event.Record) string {
	switch {
	case r.Kind == event.KindSpan:
		return "span" // Its own may be a query or an address.
	case r.Kind == event.KindToolCall && r.Audit != nil:
		return "activity" // Its own may be a command.
	case r.Kind == event.KindToolCall && r.Name != "":
		return cmp.Or(identifier(r.Name), "tool")
	}
	return identifier(r.Name)
}

// identifier returns a name if it is one that a program would have, and no sentence, path or address.
func identifier(name string) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:"
	if len(name) > MaxName || strings.Trim(name, allowed) != "" {
		return ""
	}
	return name
}
