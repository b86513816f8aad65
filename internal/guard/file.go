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
)

type file struct {
	Version  int     `json:"version"`
	Subjects []*ward `json:"subjects"`
}

// Load reads the holds and hints of an earlier run. A file that it cannot read
// is an error, since going on would let held agents go.
func (g *Guard) Load() error {
	if g.options.File == "" {
		return nil
	}
	text, err := os.ReadFile(g.options.File)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var stored file
	if err == nil {
		err = json.Unmarshal(text, &stored)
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
		select {
		case <-g.unsaved:
			g.Save()
		case <-ctx.Done():
			return nil
		}
	}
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
	if err != nil {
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

// Diagnose tells if holds would not outlast a restart.
func (g *Guard) Diagnose() []adapter.Finding {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.fileProblem == nil {
		return nil
	}
	return []adapter.Finding{{
		Subject: "guard",
		Problem: true,
		Message: "holds and hints are not saved, and would be lost in a restart: " + g.fileProblem.Error(),
		Advice:  "Make room in the data folder, or mend its permissions.",
	}}
}
