package guard

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/natefinch/atomic"
	"go.uber.org/zap"

	"github.com/agent-monitor-proxy/amp/adapter"
)

const (
	fileVersion = 1
	// keepHints is how long after a session's last step its hints are kept.
	keepHints = 30 * 24 * time.Hour
	// saveRetry is the wait after a write that failed.
	saveRetry     = 5 * time.Second
	damagedSuffix = ".damaged"
)

type file struct {
	Version  int     `json:"version"`
	Subjects []*ward `json:"subjects"`
}

// Load reads the holds and hints of an earlier run. A file that it may not read,
// or a newer amp's, is an error, since its holds can yet be had. A damaged one is
// put aside, and [Guard.Diagnose] says so.
func (g *Guard) Load() error {
	if g.options.File == "" {
		return nil
	}
	text, err := os.ReadFile(g.options.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var stored file
	damaged := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &stored) != nil || stored.Version < 1
	if err == nil && damaged && stored.Version <= fileVersion {
		g.options.Log.Warn("holds and hints are lost, since their file is damaged", zap.String("file", g.options.File))
		return os.Rename(g.options.File, g.options.File+damagedSuffix)
	}
	if err == nil && stored.Version != fileVersion {
		err = fmt.Errorf("its format is version %d, and this amp reads version %d", stored.Version, fileVersion)
	}
	if err != nil {
		return fmt.Errorf("read the halted sessions in %s: %w; delete the file to release them all", g.options.File, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range stored.Subjects {
		if w == nil || (w.Hold == nil && time.Since(w.UsedAt) > keepHints) {
			continue
		}
		if w.Hold != nil {
			w.Hold.released = make(chan struct{})
		}
		g.subjects[w.Subject] = g.storable(w)
	}
	return nil
}

// changed has the file written soon.
func (g *Guard) changed() {
	select {
	case g.unsaved <- struct{}{}:
	default:
	}
}

// Run writes the file after each change, until ctx is done.
func (g *Guard) Run(ctx context.Context) error {
	for {
		var retry <-chan time.Time
		if g.saveProblem() != nil {
			retry = time.After(saveRetry)
		}
		select {
		case <-g.unsaved:
		case <-retry:
		case <-ctx.Done():
			return nil
		}
		g.Save()
	}
}

func (g *Guard) saveProblem() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.fileProblem
}

// Save writes the file now. If that fails the guard goes on from memory, and
// [Guard.Diagnose] says so.
func (g *Guard) Save() {
	if g.options.File == "" {
		return
	}
	g.saving.Lock()
	defer g.saving.Unlock()
	text, needed, err := g.encode()
	if err == nil && needed {
		err = atomic.WriteFile(g.options.File, bytes.NewReader(text))
	} else if err == nil {
		if err = os.Remove(g.options.File); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	if err != nil && g.saveProblem() == nil {
		g.options.Log.Warn("holds and hints were not saved", zap.Error(err))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.fileProblem = err
}

func (g *Guard) encode() (text []byte, needed bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	stored := file{Version: fileVersion}
	for _, w := range g.subjects {
		if w.isStored() {
			stored.Subjects = append(stored.Subjects, g.storable(w))
		}
	}
	text, err = json.Marshal(stored)
	return text, len(stored.Subjects) > 0, err
}

// storable is w, or a copy without what may not be kept.
func (g *Guard) storable(w *ward) *ward {
	if w.Hold == nil || !g.options.OmitEvidence {
		return w
	}
	bare := *w
	bare.Hold = new(*w.Hold)
	bare.Hold.Loop = nil
	return &bare
}

// Diagnose tells if holds were lost in a restart, or would be.
func (g *Guard) Diagnose() (findings []adapter.Finding) {
	add := func(message, advice string) {
		findings = append(findings, adapter.Finding{Subject: "guard", Problem: true, Message: message, Advice: advice})
	}
	if _, err := os.Stat(g.options.File + damagedSuffix); err == nil && g.options.File != "" {
		add("holds and hints were lost, since their file was damaged. It is kept as "+g.options.File+damagedSuffix,
			"Halt again the agents that should be held, and delete that file.")
	}
	if err := g.saveProblem(); err != nil {
		add("holds and hints are not saved, and would be lost in a restart: "+err.Error(), "Make room in the data folder, or mend its permissions.")
	}
	return findings
}
