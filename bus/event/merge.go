package event

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Key identifies a fact. Sightings with equal keys are of the same fact.
type Key struct {
	// Scope is the tenant alone for a model call, whose id is the provider's
	// and so holds across forks and files. For other facts, and a call that
	// [Record.IsSelfNamed], it is the session.
	Scope Session
	Kind  Kind
	ID    string
}

// kindRequest keeps request ids apart from response ids.
const kindRequest Kind = "request"

// Key returns the record's natural key, if it has an ID.
func (r Record) Key() (Key, bool) {
	scope := r.Session
	if r.Kind == KindModelCall && !r.IsSelfNamed() {
		scope = Session{Tenant: r.Session.Tenant}
	}
	return Key{Scope: scope, Kind: r.Kind, ID: r.ID}, r.ID != ""
}

// IsSelfNamed reports whether r is a model call that a program has reported
// under an id of its own, such as a span's.
func (r Record) IsSelfNamed() bool {
	return r.Source&SourceReport != 0 && r.ID != "" && r.Call != nil && r.Call.LocalID
}

// RequestKey returns the second key of a model call, if it has a request id.
// It joins a sighting that has no ID to one that has. It never joins two
// different IDs, since one request can be billed as several calls.
func (r Record) RequestKey() (Key, bool) {
	if r.Call == nil || r.Call.RequestID == "" {
		return Key{}, false
	}
	return Key{Scope: Session{Tenant: r.Session.Tenant}, Kind: kindRequest, ID: r.Call.RequestID}, true
}

// Merge joins two sightings of one fact, and changes neither. Any number of
// sightings give the same result in any order and grouping, repeats included.
//
// What is known beats what is not, the fuller text and the larger count win,
// and the fact belongs to the session that did not merely copy it. Info,
// Status and Quota belong to records with no key, and are not merged.
func Merge(a, b Record) Record {
	if a.ID != "" || b.ID != "" {
		a, b = a.identified(), b.identified()
	}
	owner := a
	if compareOwners(b, a) < 0 {
		owner = b
	}
	end, guessed := mergeEnds(a, b)
	return Record{
		Kind:     max(a.Kind, b.Kind),
		ID:       fuller(a.ID, b.ID),
		Parent:   fuller(a.Parent, b.Parent),
		Session:  owner.Session,
		Copied:   owner.Copied,
		Subagent: fuller(a.Subagent, b.Subagent),
		Replay:   a.Replay || b.Replay,
		Fallback: a.Fallback && b.Fallback,
		Source:   a.Source | b.Source,
		Start:    earlier(a.Start, b.Start),
		End:      end,
		Name:     fuller(a.Name, b.Name),
		Text:     fuller(a.Text, b.Text),
		Outcome:  graver(a.Outcome, b.Outcome),
		Call:     mergeKnown(a.Call, b.Call, mergeCalls),
		Tool:     mergeKnown(a.Tool, b.Tool, mergeTools),
		Span:     mergeKnown(a.Span, b.Span, mergeSpans).withEndGuessed(guessed),
		Audit:    mergeKnown(a.Audit, b.Audit, mergeAudits),
		Attrs:    mergeAttrs(a.Attrs, b.Attrs),
	}
}

// identified returns a sighting as it stands once its fact has an ID. A call that
// was known by a made-up request id alone is then no longer local.
func (r Record) identified() Record {
	if r.ID == "" && r.Call != nil {
		call := *r.Call
		call.LocalID, call.Superseded = false, false
		r.Call = &call
	}
	return r
}

// compareOwners puts first the sighting with the better claim to the fact.
func compareOwners(a, b Record) int {
	return cmp.Or(
		falseFirst(a.Session.ID == "", b.Session.ID == ""),
		falseFirst(a.Copied, b.Copied),
		falseFirst(a.Session.Agent != Traced, b.Session.Agent != Traced),
		cmp.Compare(a.Session.ID, b.Session.ID),
		cmp.Compare(b.Session.Agent, a.Session.Agent),
		cmp.Compare(a.Session.Host, b.Session.Host),
		cmp.Compare(a.Session.Tenant, b.Session.Tenant),
	)
}

func mergeCalls(a, b ModelCall) ModelCall {
	return ModelCall{
		RequestID:   fuller(a.RequestID, b.RequestID),
		Provider:    fuller(a.Provider, b.Provider),
		Model:       fuller(a.Model, b.Model),
		Tokens:      mergeKnown(a.Tokens, b.Tokens, mergeTokens),
		Purpose:     fuller(a.Purpose, b.Purpose),
		Branch:      fuller(a.Branch, b.Branch),
		LocalID:     a.LocalID || b.LocalID,
		Superseded:  a.Superseded || b.Superseded,
		FirstToken:  max(a.FirstToken, b.FirstToken),
		ServiceTier: fuller(a.ServiceTier, b.ServiceTier),
		Speed:       fuller(a.Speed, b.Speed),
		Region:      fuller(a.Region, b.Region),
		WebSearches: max(a.WebSearches, b.WebSearches),
	}
}

// mergeTokens takes the prompt whole from one sighting. The maximum of each
// bucket would count twice what one source calls cached and another does not.
func mergeTokens(a, b Tokens) Tokens {
	merged := a
	if cmp.Or(
		cmp.Compare(b.Prompt(), a.Prompt()),
		cmp.Compare(b.CacheRead, a.CacheRead),
		cmp.Compare(b.CacheWrite, a.CacheWrite),
		cmp.Compare(b.CacheWrite1h, a.CacheWrite1h),
	) > 0 {
		merged = b
	}
	merged.Output = max(a.Output, b.Output)
	merged.Reasoning = max(a.Reasoning, b.Reasoning)
	return merged
}

func mergeTools(a, b ToolUse) ToolUse {
	return ToolUse{
		Input:    fuller(a.Input, b.Input),
		Summary:  fuller(a.Summary, b.Summary),
		Output:   fuller(a.Output, b.Output),
		ExitCode: mergeKnown(a.ExitCode, b.ExitCode, func(a, b int) int { return max(a, b) }),
	}
}

func mergeAttrs(a, b map[string]string) map[string]string {
	if len(a)+len(b) == 0 {
		return nil
	}
	merged := make(map[string]string, len(a)+len(b))
	maps.Copy(merged, a)
	for name, value := range b {
		merged[name] = fuller(merged[name], value)
	}
	return merged
}

func mergeKnown[T any](a, b *T, merge func(a, b T) T) *T {
	if a == nil || b == nil || a == b {
		return cmp.Or(a, b)
	}
	return new(merge(*a, *b))
}

func fuller(a, b string) string {
	if cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) < 0 {
		return b
	}
	return a
}

func graver(a, b Outcome) Outcome {
	order := []Outcome{Succeeded, Failed, Interrupted, Denied}
	if cmp.Or(cmp.Compare(slices.Index(order, a), slices.Index(order, b)), cmp.Compare(a, b)) < 0 {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}
