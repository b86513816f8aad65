package spanfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// maxNamed is how many gaps are told of one by one. Others are only counted.
const maxNamed = 20

// Gaps tells what history lacks: the files and folders that the last look
// could not read, and the lines that were skipped.
func (f *Follower) Gaps() (gaps []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, err := range f.unread {
		gaps = append(gaps, err.Error())
	}
	for path, known := range f.files {
		if t := known.Tally; t.OfSpans && t.Skipped > 0 {
			gaps = append(gaps, fmt.Sprintf("skipped %d in %s; the last because: %s", t.Skipped, path, t.LastCause))
		}
	}
	slices.Sort(gaps)
	if more := len(gaps) - maxNamed; more > 0 {
		gaps = append(gaps[:maxNamed], fmt.Sprintf("%d more span files were not read in full", more))
	}
	return gaps
}

// Diagnose tells which folders are followed, and what was left out of the
// files that have been read. It reads none itself.
func (f *Follower) Diagnose() []adapter.Finding {
	var findings []adapter.Finding
	tell := func(problem bool, message, advice string) {
		findings = append(findings, adapter.Finding{Subject: "span files", Problem: problem, Message: message, Advice: advice})
	}
	for _, dir := range f.Dirs() {
		if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			tell(false, dir+" does not exist", "amp reads it once it does.")
		} else {
			tell(false, "following "+dir, "")
		}
	}
	for _, gap := range f.Gaps() {
		tell(true, gap, "Totals leave this out. A file that is mended is read again.")
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure != nil {
		tell(true, f.failure.Error(), "Nothing is lost while the files stay: amp tries again.")
	}
	var ignored []string
	for path, known := range f.files {
		if !known.Tally.OfSpans && known.Tally.Skipped > 0 {
			ignored = append(ignored, path)
		}
	}
	if len(ignored) > 0 {
		tell(false, fmt.Sprintf("ignored %d with no spans, such as %s", len(ignored), slices.Min(ignored)),
			"A span file is UTF-8, with a span or an OTLP/JSON document on each line.")
	}
	return findings
}
