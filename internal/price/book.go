// Package price tells what a model call costs at API prices, at the call's own
// time. It answers "unknown" rather than guess.
//
// Prices come from a built-in table, from updates fetched from a public list,
// and from the user's override file, which beats both.
package price

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// rulesVersion is raised when a change to this package changes any cost, so
// that stored costs are worked out again.
const rulesVersion = 2

// Options names a book's files. Either may be empty or missing.
type Options struct {
	// OverrideFile is the user's own prices, in YAML.
	OverrideFile string
	// UpdateFile is where [Book.Update] keeps what it has learned.
	UpdateFile string
}

// Book holds all known prices. It is safe for concurrent use.
type Book struct {
	current atomic.Pointer[edition]
	builtIn table

	mu                 sync.Mutex // guards the files; reading a price never takes it
	updates, overrides tableOnDisk
}

// Load reads the book's files. With an error it still returns a usable book,
// which lacks the file at fault.
func Load(o Options) (*Book, error) {
	builtIn, builtInErr := parseTable(builtInTable, SourceBuiltIn)
	b := &Book{
		builtIn:   builtIn,
		overrides: tableOnDisk{path: o.OverrideFile, limit: maxOverrideSize, parse: parseOverrides},
		updates: tableOnDisk{path: o.UpdateFile, limit: maxListSize, parse: func(data []byte) (table, error) {
			return parseTable(data, SourceUpdate)
		}},
	}
	_, err := b.Reload()
	return b, errors.Join(builtInErr, err)
}

// Reload reads whichever file has changed, and reports whether any price may
// have. A bad file leaves its last good prices in force, and gives its error
// at every call until it is mended.
func (b *Book) Reload() (changed bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	overridesRead, updatesRead := b.overrides.reload(), b.updates.reload()
	if overridesRead || updatesRead || b.current.Load() == nil {
		changed = b.publish()
	}
	return changed, errors.Join(b.overrides.err, b.updates.err)
}

// publish puts the tables in force, and reports whether the version changed.
func (b *Book) publish() bool {
	e := &edition{builtIn: b.builtIn, updates: b.updates.table, overrides: b.overrides.table}
	sum := sha256.Sum256(fmt.Append(nil, rulesVersion, crc32.ChecksumIEEE(builtInTable), e.updates.digest, e.overrides.digest))
	e.version = fmt.Sprintf("%x", sum[:12])
	old := b.current.Swap(e)
	return old != nil && old.version != e.version
}

// Cost returns what a call made at a time costs. It returns false if the call
// has no tokens, or if any rate that it needs is unknown.
func (b *Book) Cost(call event.ModelCall, at time.Time) (Cost, bool) {
	if call.Tokens == nil {
		return 0, false
	}
	h := b.current.Load().history(call.Provider, call.Model)
	entry := h.at(at)
	if entry == nil {
		return 0, false
	}
	if cost, ok := entry.charge(&call); ok {
		return cost, true
	}
	for _, later := range h.restatements(entry) {
		if cost, ok := later.charge(&call); ok {
			return cost, true
		}
	}
	if entry.writesAreInput() {
		tokens := *call.Tokens
		tokens.Input, tokens.CacheWrite, tokens.CacheWrite1h = tokens.Input+tokens.CacheWrite, 0, 0
		if call.Tokens.Input >= 0 && call.Tokens.CacheWrite > 0 {
			call.Tokens = &tokens
			return entry.charge(&call)
		}
	}
	return 0, false
}

// Find returns the entry that prices a model, under any of its names, at a time.
func (b *Book) Find(model string, at time.Time) (Entry, bool) {
	if entry := b.current.Load().history("", model).at(at); entry != nil {
		return *entry, true
	}
	return Entry{}, false
}

// List returns every entry of every source, by model and then by date.
func (b *Book) List() []Entry {
	e := b.current.Load()
	var all []Entry
	for _, t := range []table{e.builtIn, e.updates, e.overrides} {
		for key := range t.rows {
			if row := t.row(key); len(row) > 0 && fold(row[0].Model) == key { // not an alias
				all = append(all, row...)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Model, b.Model), oldestFirst(a, b)) })
	return all
}

// Version changes whenever any price may have, and is the same in every
// process that has the same prices.
func (b *Book) Version() string { return b.current.Load().version }

// UpdatedAt returns the time of the last successful update, or zero.
func (b *Book) UpdatedAt() time.Time { return b.current.Load().updates.updatedAt }
