package forward

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/dustin/go-humanize/english"
	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// StatusPath is where a daemon tells its own [Status].
const StatusPath = "/api/forward"

// maxHubs bounds a chain of hubs that forward on.
const maxHubs = 16

// Status is how forwarding stands.
type Status struct {
	URL  string `json:"url"`
	Host string `json:"host"`
	Text string `json:"text"`
	// Pending counts the stored records that the hub has yet to acknowledge.
	Pending int64 `json:"pending"`
	// HeardAt is when the hub last answered well.
	HeardAt event.Millis `json:"heardAt,omitempty"`
	// Error is why sending has failed since FailingSince.
	Error        string       `json:"error,omitempty"`
	FailingSince event.Millis `json:"failingSince,omitempty"`
	// Refused counts the records that the hub did not take whole since the daemon started, and Reason is the last one's.
	Refused int64  `json:"refused,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func (s Status) String() string {
	text := fmt.Sprintf("Forwarding to %s as %s (text: %s): ", s.URL, s.Host, s.Text)
	switch {
	case s.Error != "":
		since := time.UnixMilli(int64(s.FailingSince)).Format(time.DateTime)
		return text + fmt.Sprintf("%s to send; failing since %s: %s", english.Plural(int(s.Pending), "record", ""), since, s.Error)
	case s.Pending > 0:
		return text + english.Plural(int(s.Pending), "record", "") + " to send"
	case s.HeardAt == 0:
		return text + "the hub has not been asked yet"
	}
	return text + "up to date"
}

// state is what Run tells others.
type state struct {
	Status
	err  error
	hubs []string
}

func (f *Forwarder) noteReceipt(receipt Receipt) {
	f.noteOutcome(nil)
	if receipt.Refused > 0 {
		f.noteRefused(receipt.Refused, printable(receipt.Reason))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.HeardAt, f.state.hubs = event.MillisOf(time.Now()), receipt.Hubs[:min(len(receipt.Hubs), maxHubs)]
}

func (f *Forwarder) noteRefused(count int, reason string) {
	f.options.Log.Warn("the hub refused records", zap.Int("count", count), zap.String("reason", reason))
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.Refused, f.state.Reason = f.state.Refused+int64(count), reason
}

// noteOutcome logs only the first failure of an outage.
func (f *Forwarder) noteOutcome(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.state.err = err; err == nil {
		f.state.Error, f.state.FailingSince = "", 0
		return
	}
	if f.state.Error = err.Error(); f.state.FailingSince == 0 {
		f.state.FailingSince = event.MillisOf(time.Now())
		f.options.Log.Warn("forwarding fails, and is tried again", zap.Error(err))
	}
}

func (f *Forwarder) snapshot() state {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state
}

// Hubs returns the machine ids of those that this machine's records reach, as far as it has heard.
func (f *Forwarder) Hubs() []string { return f.snapshot().hubs }

// Status also works on a forwarder that is not run.
func (f *Forwarder) Status(ctx context.Context) (Status, error) {
	status := f.snapshot().Status
	sender, err := f.Sender(ctx)
	if err != nil {
		return status, err
	}
	status.URL, status.Host, status.Text = f.client.URL(), sender.Host, f.options.Text
	store, err := f.options.Store(ctx)
	if err != nil {
		return status, err
	}
	cursor, err := f.storedCursor(ctx, store)
	if err == nil {
		status.Pending, err = store.ChangesAfter(ctx, cursor.Position)
	}
	return status, err
}

// Diagnose tells how far behind the hub is, and why.
func (f *Forwarder) Diagnose(ctx context.Context) []adapter.Finding {
	status, err := f.Status(ctx)
	if err != nil {
		return []adapter.Finding{{Subject: "forward", Problem: true, Message: "nothing can be forwarded: " + err.Error()}}
	}
	findings := []adapter.Finding{{Subject: "forward", Problem: status.Error != "", Message: status.String(), Advice: adviceFor(f.snapshot().err)}}
	if status.Refused > 0 {
		findings = append(findings, adapter.Finding{
			Subject: "forward", Problem: true,
			Message: fmt.Sprintf("the hub refused %s; the last: %s", english.Plural(int(status.Refused), "record", ""), status.Reason),
			Advice:  "They stay in this machine's history, and the rest are sent.",
		})
	}
	return findings
}

func adviceFor(err error) string {
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case err == nil:
		return ""
	case refused && (refusal.Status == http.StatusUnauthorized || refusal.Status == http.StatusForbidden):
		return "Set forward.key to a key of the hub's that may forward. The records wait in history."
	case errors.Is(err, ErrLoop), refused && (refusal.Status/100 == 3 || refusal.Status == http.StatusNotFound):
		return "Set forward.url to the hub's own address. No redirect is followed."
	}
	return "The records wait in history, and are sent when the hub answers."
}
