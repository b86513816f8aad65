// Package runs is what amp run and amp env tell the daemon of the programs that
// they set up. Each run is a folder that only its owner can read, so it
// outlasts a restart of the daemon.
package runs

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

const (
	runFile     = "run.json"
	trafficFile = "traffic"

	tagPrefix = "amp-"
	// keepFor is how long a run outlasts its last use. An agent in the
	// background, or a shell, may come back to it long after amp run has ended.
	keepFor = 30 * 24 * time.Hour
	// noteEvery is how exactly the time of a run's last traffic is known.
	noteEvery = time.Hour
)

// A Run is one program's way to its provider, as it would be without amp.
type Run struct {
	// Tag names the run in the proxy's addresses.
	Tag string `json:"tag"`
	// PartOf is the tag of the command's own run, in one for a further endpoint.
	PartOf string `json:"partOf,omitempty"`
	// AllHosts says that amp is the command's proxy, and not only its base URL.
	AllHosts bool `json:"allHosts,omitempty"`
	// ForShell marks a run of amp env.
	ForShell bool `json:"forShell,omitempty"`
	// PID is the agent's, once it has started. It stays zero for amp env.
	PID int `json:"pid,omitempty"`
	// Started tells the agent from a later process with its PID.
	Started int64 `json:"started,omitempty"`
	// Agent is the agent's type, or empty for a program that no adapter knows.
	Agent string `json:"agent,omitempty"`
	// Program is the command's name.
	Program string `json:"program,omitempty"`
	Project string `json:"project,omitempty"`

	// Upstream is the endpoint, path included, that a base URL stands for. It
	// is empty for the provider's own.
	Upstream string `json:"upstream,omitempty"`
	// Proxy is the URL of a company proxy, and NoProxy its exceptions.
	Proxy   string `json:"proxy,omitempty"`
	NoProxy string `json:"noProxy,omitempty"`
	// CAFiles hold roots to trust beside the system's.
	CAFiles []string `json:"caFiles,omitempty"`

	// Changes has the variables that amp set, so that a nested run can undo them.
	Changes map[string]Change `json:"changes,omitempty"`
}

// A Change is a variable's value before and after. From is empty if it had none.
type Change struct {
	From string `json:"from,omitempty"`
	To   string `json:"to"`
}

// String names the run for people.
func (r Run) String() string {
	return fmt.Sprintf("%s (pid %d) in %s", r.Program, r.PID, r.Project)
}

// Bind makes a live process the run's agent.
func (r *Run) Bind(pid int) { r.PID, r.Started = pid, startOf(pid) }

func (r Run) alive() bool { return r.Started != 0 && startOf(r.PID) == r.Started }

// NewTag returns a tag that cannot be guessed.
func NewTag() string { return tagPrefix + strings.ToLower(rand.Text()) }

// IsTag reports whether text has the shape of a tag.
func IsTag(text string) bool { return strings.HasPrefix(text, tagPrefix) && safe(text) }

// safe reports whether a tag, which any client may send, names a plain folder.
func safe(tag string) bool {
	return tag != "" && len(tag) <= 64 && !strings.ContainsFunc(tag, func(c rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_", c)
	})
}

// Dir is the folder of all runs, which need not exist. The empty Dir has none.
type Dir string

// Folder is where a run's files are.
func (d Dir) Folder(tag string) string { return filepath.Join(string(d), tag) }

// Save writes or replaces a run.
func (d Dir) Save(run Run) error {
	text, err := json.Marshal(run)
	if err == nil {
		_, err = d.WriteFile(run.Tag, runFile, text)
	}
	return err
}

// WriteFile keeps a file for as long as the run, and returns its path. No
// reader sees half of it.
func (d Dir) WriteFile(tag, name string, content []byte) (string, error) {
	if d == "" || !safe(tag) {
		return "", fmt.Errorf("no folder for run %q", tag)
	}
	path := filepath.Join(d.Folder(tag), name)
	err := os.MkdirAll(d.Folder(tag), 0o700)
	if err == nil {
		err = atomic.WriteFile(path, bytes.NewReader(content))
	}
	if err != nil {
		return "", fmt.Errorf("save run: %w", err)
	}
	return path, nil
}

// Find reads one run. It costs one small read.
func (d Dir) Find(tag string) (Run, bool) {
	if d == "" || !safe(tag) {
		return Run{}, false
	}
	var run Run
	text, err := os.ReadFile(filepath.Join(d.Folder(tag), runFile))
	if err != nil || json.Unmarshal(text, &run) != nil {
		return Run{}, false
	}
	return run, true
}

// NoteTraffic records that a run's traffic has arrived. It mostly costs one stat.
func (d Dir) NoteTraffic(tag string) {
	if d == "" || !safe(tag) {
		return
	}
	if path := filepath.Join(d.Folder(tag), trafficFile); !changedWithin(path, noteEvery) {
		_ = os.WriteFile(path, []byte("\n"), 0o600) // It fails for a run that does not exist.
	}
}

// HadTraffic reports whether [Dir.NoteTraffic] was ever called for a run.
func (d Dir) HadTraffic(tag string) bool {
	_, err := os.Stat(filepath.Join(d.Folder(tag), trafficFile))
	return err == nil
}

// Dependents lists a run of each agent that is alive, by PID.
func (d Dir) Dependents() []Run {
	var live []Run
	for _, tag := range d.tags() {
		if run, ok := d.Find(tag); ok && run.alive() {
			live = append(live, run)
		}
	}
	slices.SortStableFunc(live, func(a, b Run) int { return a.PID - b.PID })
	return slices.CompactFunc(live, func(a, b Run) bool { return a.PID == b.PID })
}

// Prune removes the runs that have no live agent, and were neither saved nor
// used in the last 30 days.
func (d Dir) Prune() error {
	var failures error
	for _, tag := range d.tags() {
		folder := d.Folder(tag)
		if changedWithin(folder, keepFor) || changedWithin(filepath.Join(folder, trafficFile), keepFor) {
			continue
		}
		if run, _ := d.Find(tag); !run.alive() {
			failures = errors.Join(failures, os.RemoveAll(folder))
		}
	}
	return failures
}

func (d Dir) tags() (tags []string) {
	entries, _ := os.ReadDir(string(d)) // There is no folder before the first run.
	for _, entry := range entries {
		if entry.IsDir() && safe(entry.Name()) {
			tags = append(tags, entry.Name())
		}
	}
	return tags
}

func changedWithin(path string, age time.Duration) bool {
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) < age
}
