package spanfile

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// maxNamed is how many files are named for each kind of problem. Others are only counted.
const maxNamed = 20

// Unread says why, of each file or folder that the last look could not read.
func (f *Follower) Unread() (causes []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, err := range f.unread[:min(len(f.unread), maxNamed)] {
		causes = append(causes, err.Error())
	}
	if more := len(f.unread) - maxNamed; more > 0 {
		causes = append(causes, fmt.Sprintf("%d more span files could not be read", more))
	}
	return causes
}

// Diagnose tells which folders are followed, and what was left out of the
// files that have been read. It reads none itself.
func (f *Follower) Diagnose() []adapter.Finding {
	var findings []adapter.Finding
	tell := func(problem bool, advice, format string, args ...any) {
		findings = append(findings, adapter.Finding{Subject: "span files", Problem: problem, Message: fmt.Sprintf(format, args...), Advice: advice})
	}
	for _, dir := range f.Dirs() {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			tell(false, "amp reads it once it does.", "%s does not exist", dir)
		} else {
			tell(false, "", "following %s", dir)
		}
	}
	for _, unread := range f.Unread() {
		tell(true, "amp reads it once it can.", "%s", unread)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		tell(true, "Nothing is lost while the files stay: amp tries again.", "%v", f.failure)
	}

	var ignored []string
	var named, elsewhere int
	for _, path := range slices.Sorted(maps.Keys(f.files)) {
		switch t := f.files[path].Tally; {
		case t.Skipped == 0:
		case !t.OfSpans:
			ignored = append(ignored, path)
		case named == maxNamed:
			elsewhere += t.Skipped
		default:
			named++
			tell(true, "Totals leave out what was skipped. A file that is mended is read again.",
				"skipped %d in %s; the last because: %s", t.Skipped, path, t.LastCause)
		}
	}
	if elsewhere > 0 {
		tell(true, "", "skipped %d more in other files", elsewhere)
	}
	if len(ignored) > 0 {
		tell(false, "A span file is UTF-8, with a span or an OTLP/JSON document on each line.",
			"ignored %d with no spans, such as %s", len(ignored), ignored[0])
	}
	return findings
}
