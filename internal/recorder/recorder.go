// Package recorder lets an agent record its own work as an audit log.
//
// Its tools are made from one table of kinds, and are the same over MCP and
// HTTP. History holds which session each client records in, and the log itself
// holds the rest, so a recording goes on after a restart.
package recorder

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/arguments"
	"github.com/agent-monitor-proxy/amp/internal/canonical"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/logbook"
)

// The limits of one call.
const (
	MaxArgumentBytes = 1 << 20
	// MaxNameBytes bounds a client's name, and each id among the arguments.
	MaxNameBytes = 128
)

// A Refusal is a fault of the call. Nothing was recorded.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Auto describes a session that gateway_act opens by itself.
type Auto struct{ Goal, UserPrompt, Repo, Branch string }

// AutoHeader carries a client's own [Auto], as [Auto.Encode] writes it.
const AutoHeader = "X-Amp-Auto"

// Encode writes what is set, as a URL's query.
func (a Auto) Encode() string {
	query := url.Values{}
	for name, value := range a.byName() {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query.Encode()
}

// DecodeAuto reads what [Auto.Encode] wrote, and leaves out what it cannot.
func DecodeAuto(header string) Auto {
	query, _ := url.ParseQuery(header)
	return Auto{Goal: query.Get("goal"), UserPrompt: query.Get("user_prompt"), Repo: query.Get("repo"), Branch: query.Get("branch")}
}

func (a Auto) byName() map[string]string {
	return map[string]string{"goal": a.Goal, "user_prompt": a.UserPrompt, "repo": a.Repo, "branch": a.Branch}
}

// payload is that of the session's start, with the client's values before the daemon's.
func (a Auto) payload(daemon Auto) event.Attributes {
	values, fallback := map[string]any{"auto_created": true, "goal": "Agent task execution"}, daemon.byName()
	for name, own := range a.byName() {
		if value := cmp.Or(own, fallback[name]); value != "" {
			values[name] = value
		}
	}
	return canonical.Payload(values)
}

// A Client is who makes a call.
type Client struct {
	logbook.Writer
	// Name is the client's own word, and counts only among those with the same key.
	// A client with none has no active session, and names one in each call.
	Name string
	Auto Auto
}

func (c Client) inHistory() history.Recorder {
	return history.Recorder{Tenant: c.Tenant, Keyed: c.Verified, Client: c.Name}
}

// A Recorder is safe for concurrent use. A history in a file must have only one.
type Recorder struct {
	book *logbook.Book
	auto Auto
	// A call takes its client's turn, and then its session's.
	clients  turns[history.Recorder, struct{}]
	sessions turns[event.Session, progress]
}

// New returns a recorder that writes to book.
func New(book *logbook.Book, auto Auto) *Recorder { return &Recorder{book: book, auto: auto} }

// A Tool is one way to record.
type Tool struct {
	Name, Description string
	schema            *jsonschema.Resolved
	use               func(context.Context, *call, event.Attributes) (Result, error)
}

// Schema describes the tool's arguments. It must not be changed.
func (t Tool) Schema() *jsonschema.Schema { return t.schema.Schema() }

// A Result is a tool's answer, to be written as JSON.
type Result map[string]any

// Use makes one call, and returns once history has all its events. If the call
// itself is at fault, the error is a [Refusal].
func (r *Recorder) Use(ctx context.Context, tool Tool, client Client, given json.RawMessage) (Result, error) {
	if len(given) > MaxArgumentBytes {
		return nil, refusef("the arguments are over the limit of %d bytes", MaxArgumentBytes)
	}
	if len(client.Name) > MaxNameBytes {
		return nil, refusef("the client's name is over the limit of %d bytes", MaxNameBytes)
	}
	var args event.Attributes
	if err := arguments.Decode(tool.schema, given, &args); err != nil {
		return nil, Refusal(err.Error())
	}
	c := &call{recorder: r, client: client}
	if err := c.takeIDs(args); err != nil {
		return nil, err
	}
	var err error
	if c.store, err = r.book.Store(ctx); err != nil {
		return nil, err
	}
	// Else two first calls at once would open a session each.
	if client.Name != "" {
		_, release, err := r.clients.take(ctx, client.inHistory())
		if err != nil {
			return nil, err
		}
		defer release()
	}
	defer c.leave()
	return tool.use(ctx, c, args)
}
