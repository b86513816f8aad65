package forward

import (
	"errors"

	"github.com/agent-monitor-proxy/amp/internal/history"
)

// MaxChanges is the most changes in one request.
const MaxChanges = 1000

// Records is what is posted to [RecordsPath]: the changes of a [history.Delivery].
// One that has come no further than After only asks where the stream stands.
type Records struct {
	Sender
	Stream  string           `json:"stream"`
	Follows string           `json:"follows,omitempty"`
	After   history.Position `json:"after"`
	Through history.Position `json:"through"`
	Changes []history.Change `json:"changes,omitempty"`
}

// Check says why a hub would take none of it.
func (r Records) Check() error {
	problems := []error{r.Sender.Check(), CheckName("stream", r.Stream)}
	if r.Follows != "" {
		problems = append(problems, CheckName("follows", r.Follows))
	}
	if order := r.Through.Compare(r.After); order < 0 || order == 0 && len(r.Changes) > 0 {
		problems = append(problems, errors.New("through must come later than after"))
	}
	return errors.Join(problems...)
}

// A Receipt answers [Records].
type Receipt struct {
	// Reached is where to go on from. Unless it is the request's Through, the request was not taken.
	Reached history.Position `json:"reached"`
	// Hubs are the machine ids of the hub and of those that it forwards to.
	Hubs []string `json:"hubs"`
	// Refused counts the changes that were left out for good, and Reason is the first one's.
	Refused int    `json:"refused,omitempty"`
	Reason  string `json:"reason,omitempty"`
}
