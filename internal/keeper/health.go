package keeper

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"
)

// Progress is how far the import at one depth has come. The search index has
// no counts.
type Progress struct {
	Importing bool `json:"importing"`
	// Depth is "usage", "records" or "search" while importing.
	Depth     string `json:"depth,omitempty"`
	FilesDone int    `json:"filesDone"`
	Files     int    `json:"files"`
	BytesDone int64  `json:"bytesDone"`
	Bytes     int64  `json:"bytes"`
	// Unread says which files or folders could not be read, if any: totals lack them.
	Unread []string `json:"unread,omitempty"`
	// PriceFault says why a file of prices is not in use, if one is not.
	PriceFault string `json:"priceFault,omitempty"`
}

// A step is a part of the keeper's work that fails and recovers by itself.
type step int

const (
	opening step = iota
	keeping
	// importing is followed by a step for each further depth.
	importing
	_
	_
	pricing
	steps
)

// health is what the keeper tells of itself. Reading it never waits for work.
type health struct {
	mu sync.Mutex
	report
}

type report struct {
	progress Progress
	faults   [steps]error
	unread   []string
	skipped  int
	lastSkip string
}

func (h *health) read() report {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.report
}

// Progress never waits for the import.
func (k *Keeper) Progress() Progress {
	r := k.health.read()
	r.progress.Unread = r.unread
	if k.options.Unread != nil {
		r.progress.Unread = append(k.options.Unread(), r.unread...)
	}
	if err := r.faults[pricing]; err != nil {
		r.progress.PriceFault = err.Error()
	}
	return r.progress
}

func (h *health) setProgress(p Progress) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.progress = p
}

// advance counts one more file as done.
func (h *health) advance(bytes int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.progress.FilesDone++
	h.progress.BytesDone += bytes
}

func (h *health) skip(path string, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.skipped++
	h.lastSkip = fmt.Sprintf("%s: %v", path, err)
}

// note records how a step ended, and returns err. Being stopped tells nothing
// of a step's health. Nobody sees the background's errors, so a new one is logged.
func (k *Keeper) note(ctx context.Context, s step, err error) error {
	if err != nil && (ctx.Err() != nil || errors.Is(err, errOvertaken) || errors.Is(err, errClosed)) {
		return err
	}
	k.health.mu.Lock()
	before := k.health.faults[s]
	k.health.faults[s] = err
	k.health.mu.Unlock()
	if err != nil && before == nil {
		k.log.Warn("history is not up to date", zap.Error(err))
	}
	return err
}

// countUnread publishes what of the agents' files history lacks.
func (s *stage) countUnread() {
	var unread []string
	for _, a := range s.archives {
		if a.listErr != nil {
			unread = append(unread, fmt.Sprintf("not all of %s's files could be listed: %v", a.agent, a.listErr))
		}
		var first *file
		count := 0
		for _, f := range a.files {
			if f.listed && f.err != nil {
				count++
				if first == nil || f.Path < first.Path {
					first = f
				}
			}
		}
		if first != nil {
			unread = append(unread, fmt.Sprintf("%d of %s's files could not be read, such as %s: %v", count, a.agent, first.Path, first.err))
		}
	}
	s.health.mu.Lock()
	defer s.health.mu.Unlock()
	s.health.unread = unread
}
