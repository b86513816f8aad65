package web

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/httpio"
)

const (
	ticketLife = 2 * time.Minute
	// maxTickets are kept, and one more ends the oldest.
	maxTickets     = 64
	maxRedeemBytes = 1 << 10
)

// A ticket stands for the token in a link. A link is left in a browser's
// history and a process's arguments, where a used ticket is worth nothing.
type ticket struct {
	secret  string
	expires time.Time
}

type ticketOffice struct {
	token string

	mu      sync.Mutex
	tickets []ticket
}

func (o *ticketOffice) issue() ticket {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.tickets) == maxTickets {
		o.tickets = o.tickets[1:]
	}
	issued := ticket{secret: rand.Text(), expires: time.Now().Add(ticketLife)}
	o.tickets = append(o.tickets, issued)
	return issued
}

// redeem uses a ticket up, and reports whether it was good.
func (o *ticketOffice) redeem(secret string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, held := range o.tickets {
		if subtle.ConstantTimeCompare([]byte(held.secret), []byte(secret)) == 1 {
			o.tickets = slices.Delete(o.tickets, i, i+1)
			return time.Now().Before(held.expires)
		}
	}
	return false
}

func (o *ticketOffice) serveIssue(w http.ResponseWriter, _ *http.Request) {
	issued := o.issue()
	httpio.Reply(w, http.StatusOK, map[string]any{"ticket": issued.secret, "expiresAt": event.MillisOf(issued.expires)})
}

func (o *ticketOffice) serveRedeem(w http.ResponseWriter, r *http.Request) {
	var body struct{ Ticket string }
	switch err := json.NewDecoder(r.Body).Decode(&body); {
	case err != nil:
		httpio.Refuse(w, http.StatusBadRequest, `The body must be {"ticket": "..."}: `+err.Error())
	case !o.redeem(body.Ticket):
		httpio.Refuse(w, http.StatusGone, "This sign-in link is used or has expired: `amp open` makes a new one")
	default:
		httpio.Reply(w, http.StatusOK, map[string]any{"token": o.token})
	}
}
