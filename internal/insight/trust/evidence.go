package trust

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

const (
	// maxCited bounds the events that one statement names. The index has them all.
	maxCited = 50
	// maxListed bounds a row's paths and data classes.
	maxListed = 32
	// maxExcerpt and maxText bound, in characters, what is quoted from an event.
	maxExcerpt = 180
	maxText    = 2000
)

// bases is in order of firmness.
var bases = []Basis{Unseen, SelfReported, Transcript, Forensic, Observed}

func firmer(a, b Basis) Basis {
	return bases[max(slices.Index(bases, a), slices.Index(bases, b))]
}

// A fact is an event, and how far it can be believed.
type fact struct {
	*canonical.Event
	// stated is the basis that the event names, which decides how it is read.
	// shown is the one that amp vouches for, which is less for an imported event.
	stated, shown Basis
}

func newFact(e *canonical.Event) fact {
	f := fact{Event: e, stated: SelfReported}
	switch e.Basis {
	case canonical.Observed, canonical.Transcript, canonical.Forensic:
		f.stated = Basis(e.Basis)
	}
	f.shown = cmp.Or(Basis(e.VouchedBasis()), SelfReported)
	return f
}

// get reads the payload leniently: a value that is missing or of another type is zero.
func (f fact) get(name string) gjson.Result { return gjson.ParseBytes(f.Payload[name]) }

func (f fact) text(name string) string { return cut(f.get(name).Str, maxExcerpt) }

func (f fact) is(name string) bool { return f.get(name).Bool() }

// denies reports whether name is stated, and false.
func (f fact) denies(name string) bool { return f.get(name).Type == gjson.False }

func (f fact) ref() Ref {
	ref := Ref{ID: f.ID, Source: "canonical", Basis: f.shown, Label: f.Kind}
	if f.stated == Forensic {
		ref.Source = "forensic"
		ref.AttachmentID, ref.AttachmentKind, ref.SourceLabel = f.text("attachment_id"), f.text("attachment_kind"), f.text("source_label")
		ref.Label = cmp.Or(ref.SourceLabel, ref.AttachmentKind, f.Kind)
	}
	return ref
}

// An index has the labels of each event, by its id.
type index map[string][]string

// cite returns facts as the evidence of the statement that label names.
func (x index) cite(label string, facts []fact) Evidence {
	evidence := Evidence{Basis: Unseen, EventIDs: []string{}, Refs: []Ref{}}
	cited := make(map[string]bool, len(facts))
	for _, f := range facts {
		if cited[f.ID] {
			continue
		}
		cited[f.ID] = true
		ref := f.ref()
		x[f.ID] = append(x[f.ID], label, "source:"+ref.Source)
		evidence.Basis = firmer(evidence.Basis, f.shown)
		evidence.Sources = union(evidence.Sources, ref.Source)
		if evidence.EventCount++; evidence.EventCount <= maxCited {
			evidence.EventIDs = append(evidence.EventIDs, f.ID)
			evidence.Refs = append(evidence.Refs, ref)
		}
	}
	evidence.Sources = sorted(evidence.Sources)
	return evidence
}

func (x index) sorted() map[string][]string {
	for id, labels := range x {
		slices.Sort(labels)
		x[id] = slices.Compact(labels)
	}
	return x
}

// cut returns at most the first limit characters of text.
func cut(text string, limit int) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at]
		}
	}
	return text
}

// spaced turns a name such as remote_policy into words.
func spaced(name string) string { return strings.ReplaceAll(name, "_", " ") }
