package price

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxNameLength = 512
	// maxRemembered bounds the cache of names. Others are worked out each time.
	maxRemembered = 4096
)

// An edition is the three tables at one moment. A book replaces it whole.
type edition struct {
	builtIn, updates, overrides table
	version                     string

	histories  sync.Map // of servedModel to history
	remembered atomic.Int64
}

type servedModel struct{ provider, model string }

// A history is the rows that may price a model, best first. Each is oldest first.
type history [][]Entry

func (e *edition) history(provider, model string) history {
	if len(provider)+len(model) > maxNameLength {
		return nil
	}
	if known, ok := e.histories.Load(servedModel{provider, model}); ok {
		return known.(history)
	}
	h := e.lookUp(provider, model)
	if e.remembered.Add(1) <= maxRemembered {
		e.histories.Store(servedModel{provider, model}, h)
	}
	return h
}

func (e *edition) lookUp(provider, model string) history {
	var own, public history
	for _, name := range spellings(provider, model) {
		own = own.with(e.overrides.row(name.key), name)
		// Of two entries with one date, the update's comes last and so holds.
		row := slices.Concat(e.builtIn.row(name.key), e.updates.row(name.key))
		slices.SortStableFunc(row, oldestFirst)
		public = public.with(row, name)
	}
	switch {
	case runsLocally(provider, model):
		return append(own, []Entry{{Model: model, Source: SourceBuiltIn}})
	case isOllama(provider):
		return own
	}
	return append(own, public...)
}

func (h history) with(row []Entry, name spelling) history {
	if len(row) == 0 {
		return h
	}
	if name.regional {
		row = slices.Clone(row)
		for i := range row {
			row[i].Price = row[i].inBedrockRegion()
		}
	}
	return append(h, row)
}

// at returns the entry that holds at a time, or nil.
func (h history) at(when time.Time) *Entry {
	for _, row := range h {
		for i := len(row) - 1; i >= 0; i-- {
			if !row[i].From.After(when) {
				return &row[i]
			}
		}
	}
	return nil
}

// restatements returns the later updates that have the same input and output
// rates as a public entry. What they add to it was unknown, rather than different.
func (h history) restatements(of *Entry) []*Entry {
	if of.Source == SourceOverride {
		return nil
	}
	var later []*Entry
	for _, row := range h {
		for i := range row {
			if e := &row[i]; e.Source == SourceUpdate && e.From.After(of.From) && e.Input == of.Input && e.Output == of.Output {
				later = append(later, e)
			}
		}
	}
	return later
}
