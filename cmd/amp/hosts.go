package main

import (
	"context"
	"net/url"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

const hostFlagHelp = "on a hub, only the machine with this `name`; " + history.LocalHost + " is the hub itself"

// isOn reports whether a value of --host lets host through.
func isOn(wanted, host string) bool { return wanted == "" || wanted == history.HostName(host) }

// addHostColumn adds one only if some row was forwarded.
func addHostColumn[T any](table *display.Table[T], host func(T) string) {
	if slices.ContainsFunc(table.Items, func(item T) bool { return host(item) != "" }) {
		table.Add("HOST", display.Column{CutTo: 12, DropOrder: 8}, func(item T) string { return history.HostName(host(item)) })
	}
}

// hostsInHistory names those that have usage, in order.
func hostsInHistory(ctx context.Context, h *client.History) (hosts []string, err error) {
	report, err := fetchUsage(ctx, h, url.Values{"by": {"host"}, "wait": {"false"}})
	for _, row := range report.Rows {
		hosts = append(hosts, row.Key)
	}
	slices.Sort(hosts)
	return hosts, err
}

// sessionOf names an instance's session. Another host may have one with its id.
func sessionOf(i event.Instance) string {
	if i.Host == "" {
		return i.SessionID
	}
	return history.UUID(event.Session{Tenant: i.Tenant, Host: i.Host, Agent: i.Type, ID: i.SessionID})
}

// whyNoText is empty unless a session has prompts or replies, and the text of none.
func whyNoText(s history.Session, records []history.TimelineRecord) (why string) {
	for _, r := range records {
		switch {
		case r.Kind != event.KindPrompt && r.Kind != event.KindReply:
		case r.Text != "":
			return ""
		case s.Host != "":
			why = "none here: " + s.Host + " sends it only if its forward.text is set, and privacy.store decides what is kept"
		default:
			why = "none stored: privacy.store decides what is kept"
		}
	}
	return why
}
