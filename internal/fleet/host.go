package fleet

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
)

// clockTolerance is how far a host's clock may seem to move before its times are
// corrected anew. Less cannot be told from the time that a report takes.
const clockTolerance event.Millis = 5000

// A host is another machine, as this amp's clients have been told of it. The fleet's lock guards it.
type host struct {
	history.HostKey
	fleet *Fleet
	id    string

	version string
	seenAt  time.Time
	offset  event.Millis
	// leaving is true if its amp said that it stops, and left once its instances were lost for silence.
	leaving, stale, left bool

	// run and seq name the last of its events that the mirrors reflect.
	run     string
	seq     uint64
	mirrors []*mirror
	summary event.Summary
}

func newHost(f *Fleet, key history.HostKey) *host {
	mark := sha256.Sum256([]byte(key.Machine))
	id := fmt.Sprintf("%s.%x", url.QueryEscape(key.Name), mark[:3])
	if key.Tenant != "" {
		id += "@" + key.Tenant
	}
	return &host{HostKey: key, fleet: f, id: id}
}

func (h *host) isOf(tenant string) bool { return tenant == "" || tenant == h.Tenant }

// idOf is the hub's id for what the host calls id.
func (h *host) idOf(id string) string { return id + "@" + h.id }

// take brings the mirrors to a report: by its events as far as they go, and then by its snapshot.
func (h *host) take(r history.HostReport, s Standing, batches []batch, now time.Time) {
	h.version, h.seenAt, h.leaving = s.Version, r.SeenAt, false
	if offset := event.MillisOf(r.SeenAt) - s.SentAt; max(offset-h.offset, h.offset-offset) > clockTolerance {
		h.offset = offset
	}
	if h.age(now); h.left {
		return
	}
	for _, b := range batches {
		h.skipTo(b.Run, b.Since, b.Seq)
		for _, e := range b.Events {
			// A report whose receipt was lost is followed by one with the same events.
			if e.Seq > h.seq {
				h.relay(e, now)
			}
		}
		h.seq = b.Seq
	}
	h.skipTo(r.Run, s.Seq, s.Seq)
	h.match(s.Instances, now)

	h.summary, h.leaving = s.Summary, s.Leaving
	for n, reading := range h.summary.Quota {
		h.summary.Quota[n].Host, h.summary.Quota[n].ReadAt = h.Name, h.onOurClock(reading.ReadAt)
	}
	h.age(now)
}

// skipTo notes a gap, unless the events after since and up to seq go on from the last one.
func (h *host) skipTo(run string, since, seq uint64) {
	if run == h.run && since <= h.seq && h.seq <= seq {
		return
	}
	for _, m := range h.mirrors {
		m.behind = true
		if run != h.run {
			m.born = 0 // A new process discovers the same agents anew.
		}
	}
	h.run, h.seq = run, since
}

func (h *host) relay(e event.Event, now time.Time) {
	at, m := min(h.onOurClock(e.Timestamp), event.MillisOf(now)), h.fleet.shown[h.idOf(e.InstanceID)]
	if found, ok := e.Data.(event.InstanceDiscovered); ok {
		h.meet(found.Instance, at)
	} else if m != nil {
		m.SessionID = sessionOf(e.SessionID, m.ownTenant)
		m.relay(e.Data, at)
	}
}

// match makes the mirrors equal to the host's instances.
func (h *host) match(instances []event.Instance, now time.Time) {
	at, listed := event.MillisOf(now), map[string]bool{}
	for _, i := range instances {
		listed[h.idOf(i.ID)] = true
	}
	for _, m := range slices.Clone(h.mirrors) {
		if !listed[m.ID] {
			m.lose("unlisted", at)
		}
	}
	for _, i := range instances {
		h.meet(i, at)
	}
}

// meet announces an instance, or brings its mirror up to it.
func (h *host) meet(i event.Instance, at event.Millis) {
	born, ownTenant, i := i.DiscoveredAt, i.Tenant, h.adopt(i)
	m := h.fleet.shown[i.ID]
	if m != nil && (m.born != 0 && m.born != born || m.behind && i.Stats.TotalTokens < m.Stats.TotalTokens) {
		// The id has come round again, or its totals have started anew.
		m.lose("unlisted", at)
		m = nil
	}
	if m == nil {
		m = &mirror{Instance: i, host: h, ownTenant: ownTenant}
		h.fleet.shown[i.ID], h.mirrors = m, append(h.mirrors, m)
		m.publish(event.InstanceDiscovered{Instance: i}, at)
	}
	m.born = born
	m.become(i, at)
}

// adopt gives a decoded instance its name and times on this hub.
func (h *host) adopt(i event.Instance) event.Instance {
	i.SessionID, i.Session.ID = sessionOf(i.SessionID, i.Tenant), sessionOf(i.Session.ID, i.Tenant)
	i.ID, i.Host, i.Tenant = h.idOf(i.ID), h.Name, h.Tenant
	h.mark(&i)
	times := []*event.Millis{&i.StateChangedAt, &i.DiscoveredAt, &i.LastActivityAt, &i.Session.StartTime, &i.Session.LastActivity}
	for n := range i.Session.Messages {
		times = append(times, &i.Session.Messages[n].Timestamp)
	}
	for n := range i.Session.ToolCalls {
		times = append(times, &i.Session.ToolCalls[n].Timestamp)
	}
	for n := range i.Subagents {
		times = append(times, &i.Subagents[n].StartedAt)
	}
	if i.Halt != nil {
		times = append(times, &i.Halt.Since)
	}
	for _, t := range times {
		*t = h.onOurClock(*t)
	}
	return i
}

// sessionOf is the id that a hub's history has for a session of one of a host's own tenants.
func sessionOf(id, tenant string) string {
	if id == "" || tenant == "" {
		return id
	}
	return id + "@" + tenant
}

func (h *host) onOurClock(t event.Millis) event.Millis {
	if t == 0 {
		return 0
	}
	return t + h.offset
}

func (h *host) mark(i *event.Instance) {
	if i.Stale, i.StaleSince = h.stale, 0; h.stale {
		i.StaleSince = event.MillisOf(h.seenAt)
	}
}

func (h *host) age(now time.Time) {
	silence, at := now.Sub(h.seenAt), event.MillisOf(now)
	if stale := h.leaving || silence > staleAfter; stale != h.stale {
		h.stale = stale
		for _, m := range h.mirrors {
			h.mark(&m.Instance)
			m.publish(m.changeTo(m.Instance), at)
		}
	}
	if h.left = silence > leaveAfter; h.left {
		h.leave(at)
	}
}

func (h *host) leave(at event.Millis) {
	h.summary = event.Summary{}
	for _, m := range slices.Clone(h.mirrors) {
		m.lose("host_silent", at)
	}
}
