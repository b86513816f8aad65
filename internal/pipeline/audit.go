package pipeline

import "github.com/agent-monitor-proxy/amp/bus/event"

// namesItself holds for the agent types whose sessions a program names and reports, and no process has.
func namesItself(agentType string) bool {
	return agentType == event.Traced || agentType == event.Recorded
}

// setAside takes out the audit events that are only stored: an attachment's, and those
// added to a session that is no recorded one. The latter become notes, so that what an
// agent says of itself never adds to the prompts, tool calls and usage that were observed.
func setAside(records []event.Record) (shown, stored []event.Record) {
	shown = records[:0]
	for _, r := range records {
		switch recorded := r.Session.Agent == event.Recorded; {
		case r.IsForensic():
			stored = append(stored, r)
		case recorded, r.Audit == nil && r.Name != event.AuditPart:
			shown = append(shown, r)
		case r.Audit != nil:
			stored = append(stored, event.Record{
				Kind: event.KindNote, ID: r.ID, Name: event.AuditNote + r.Audit.Kind, Text: r.Text,
				Session: r.Session, Source: r.Source, Start: r.Start, Audit: r.Audit,
			})
		}
	}
	return shown, stored
}
