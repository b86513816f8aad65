package runs

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/history"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	maxMatched = 3
	// leadRunes is how much of a long value is shown before a match.
	leadRunes = 100
)

// A Match is a span, and the values in it that have what was looked for.
type Match struct {
	Ref
	Name       string   `json:"name"`
	DurationMs *float64 `json:"duration_ms"`
	Matched    []string `json:"matched"`
}

// Search ignores case. It looks at redacted text, so it cannot confirm a guess at a secret.
func Search(ctx context.Context, store *history.Store, scope history.Scope, needle string, limit int) ([]Match, error) {
	matches, folded := []Match{}, strings.ToLower(needle)
	err := store.EachMentioning(ctx, scope, needle, func(step history.Step) bool {
		matched := []string{}
		for _, value := range valuesOf(step.Record) {
			if shown, found := excerpt(value, folded); found && len(matched) < maxMatched && !slices.Contains(matched, shown) {
				matched = append(matched, shown)
			}
		}
		if _, named := excerpt(sent(step.Record).Name, folded); named || len(matched) > 0 {
			matches = append(matches, Match{refOf(step.Record), nameOf(step.Record), durationOf(step.Record), matched})
		}
		return len(matches) < limit
	})
	return matches, err
}

// valuesOf returns a span's attributes, and then what amp has of the step apart from them.
func valuesOf(r event.Record) (values []string) {
	attrs := sent(r).Attrs
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		values = append(values, attrs.Text(name))
	}
	if r.Call != nil {
		values = append(values, r.Call.Model)
	}
	if r.Kind == event.KindToolCall {
		values = append(values, r.Name, toolUse(r).Summary, toolUse(r).Input, toolUse(r).Output)
	}
	return append(values, r.Text)
}

func excerpt(value, folded string) (shown string, found bool) {
	if !strings.Contains(strings.ToLower(value), folded) {
		return "", false
	}
	value = redact.Text(value)
	before, _, found := strings.Cut(strings.ToLower(value), folded)
	// Lower case has as many runes, though not always as many bytes.
	if at := utf8.RuneCountInString(before); found && at+utf8.RuneCountInString(folded) > maxTextRunes {
		value = string([]rune(value)[max(0, at-leadRunes):])
	}
	return text(value), found
}
