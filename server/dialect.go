package server

import (
	"cmp"
	"fmt"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The names of the dialects.
const (
	dialectOwn    = "amp"
	dialectLegacy = "0.2"
)

// A dialect words amp's state and events for one kind of client. It changes
// nothing that it is given.
type dialect interface {
	instance(event.Instance) event.Instance
	snapshot(event.Snapshot) event.Snapshot
	// events returns what is sent for e, which may be nothing or several events.
	events(e event.Event) []event.Event
	// sources returns the types on the bus that events of type t are made from.
	sources(t event.Type) []event.Type
	// types lists the types of event that a client may ask for.
	types() []event.Type
}

// An audience is the clients of one dialect, who share what is encoded for them.
type audience struct {
	dialect
	frames    frameCache
	snapshots snapshotCache
}

// audienceOf returns the audience of the dialect that a client names, or that
// of the server's default.
func (s *Server) audienceOf(name string) (*audience, error) {
	name = cmp.Or(name, s.opts.Dialect, dialectOwn)
	found, ok := s.audiences[name]
	if !ok {
		return nil, fmt.Errorf("dialect is %q: it must be %s or %s", name, dialectOwn, dialectLegacy)
	}
	return found, nil
}

// own is amp's own dialect, which is the bus's.
type own struct{}

func (own) instance(i event.Instance) event.Instance { return i }
func (own) snapshot(s event.Snapshot) event.Snapshot { return s }
func (own) events(e event.Event) []event.Event       { return []event.Event{e} }
func (own) sources(t event.Type) []event.Type        { return []event.Type{t} }
func (own) types() []event.Type                      { return append(event.Types(), event.TypeInit) }
