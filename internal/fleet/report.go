package fleet

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// The limits of a [Report].
const (
	MaxInstances = 1000
	MaxEvents    = 1000
	maxIDBytes   = 16 << 10
	// maxUSD keeps every sum of costs a number that JSON can hold.
	maxUSD = 1e12
)

// ErrNoHistory means that this amp has nowhere to store a report.
var ErrNoHistory = errors.New("this amp keeps no history")

// ErrBadReport is wrapped by the refusal of a report that no amp would send.
var ErrBadReport = errors.New("bad report")

// A Report is all of one machine's instances, and the events that led there.
type Report struct {
	// Host names the machine, and Machine is its random id.
	Host    string `json:"host"`
	Machine string `json:"machine"`
	// Run is random for each process, and Serial rises with each of its reports.
	// A new run is taken only if Replaces names the one that the hub has, so
	// that a late report of an earlier process cannot pass for news.
	Run      string `json:"run"`
	Serial   int64  `json:"serial"`
	Replaces string `json:"replaces,omitempty"`

	Standing
	// Events are those after Since, up to Seq, in the machine's own numbers.
	Since  uint64        `json:"since"`
	Events []event.Event `json:"events,omitempty"`
}

// A Standing is how a machine stood after its event Seq.
type Standing struct {
	Seq uint64 `json:"seq"`
	// SentAt is by the clock that all its other times are by.
	SentAt  event.Millis `json:"sentAt"`
	Version string       `json:"version,omitempty"`
	// Leaving is true in the last report of an amp that stops.
	Leaving   bool             `json:"leaving,omitempty"`
	Instances []event.Instance `json:"instances"`
	Summary   event.Summary    `json:"summary"`
}

// A Receipt answers a [Report].
type Receipt struct {
	// Run is the one whose report the hub now has. If it is another's, nothing was stored.
	Run string `json:"run"`
}

// A batch is the events of one report, as they are stored.
type batch struct {
	Run    string        `json:"run"`
	Since  uint64        `json:"since"`
	Seq    uint64        `json:"seq"`
	Events []event.Event `json:"events"`
}

func (r Report) check() error {
	switch {
	case len(r.Instances) > MaxInstances || len(r.Events) > MaxEvents:
		return fmt.Errorf("it has more than %d instances or %d events", MaxInstances, MaxEvents)
	case r.SentAt <= 0:
		return errors.New("sentAt is missing")
	case r.Since > r.Seq:
		return errors.New("since is past seq")
	}
	faults := []error{checkCost(r.Summary.Usage)}
	ids := map[string]bool{}
	for _, i := range r.Instances {
		if ids[i.ID] {
			return fmt.Errorf("instance %.80q is listed twice", i.ID)
		}
		ids[i.ID] = true
		faults = append(faults, checkID(i.ID), checkState(i.State), checkCost(i.Stats.Usage))
	}
	for _, e := range r.Events {
		faults = append(faults, checkEvent(e))
	}
	for _, fault := range faults {
		if fault != nil {
			return fault
		}
	}
	return nil
}

func checkEvent(e event.Event) error {
	switch data := e.Data.(type) {
	case event.InstanceDiscovered:
		if data.ID != e.InstanceID {
			return fmt.Errorf("an event of %.80q discovers another instance", e.InstanceID)
		}
		return errors.Join(checkID(data.ID), checkState(data.State), checkCost(data.Stats.Usage))
	case event.InstanceLost:
		return checkCost(data.Stats.Usage)
	case event.StateChange:
		return checkState(data.NewState)
	case event.TokenUsage:
		return checkCost(data.Usage)
	}
	return nil
}

func checkID(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return fmt.Errorf("an instance's id must be 1 to %d bytes", maxIDBytes)
	}
	return nil
}

func checkState(state event.State) error {
	if !slices.Contains(event.States(), state) {
		return fmt.Errorf("state %.80q is unknown: the states are %v", state, event.States())
	}
	return nil
}

func checkCost(u event.Usage) error {
	if u.CostUSD != nil && math.Abs(*u.CostUSD) > maxUSD {
		return fmt.Errorf("a cost is over %g dollars", maxUSD)
	}
	return nil
}
