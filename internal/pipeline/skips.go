package pipeline

import (
	"fmt"
	"slices"
	"sync"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// maxSkippedFiles is how many files are named. Skips in others are only counted.
const maxSkippedFiles = 20

// skips counts the input that adapters could not read.
type skips struct {
	mu        sync.Mutex
	files     []skippedFile
	elsewhere int
}

type skippedFile struct {
	agent, path string
	count       int
	lastCause   string
}

func (s *skips) add(agent, path string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.files, func(f skippedFile) bool { return f.agent == agent && f.path == path })
	if i < 0 {
		if len(s.files) == maxSkippedFiles {
			s.elsewhere++
			return
		}
		i, s.files = len(s.files), append(s.files, skippedFile{agent: agent, path: path})
	}
	s.files[i].count++
	s.files[i].lastCause = redact.Preview(fmt.Sprint(err), previewRunes)
}

func (s *skips) findings() []adapter.Finding {
	s.mu.Lock()
	defer s.mu.Unlock()
	var findings []adapter.Finding
	for _, f := range s.files {
		findings = append(findings, adapter.Finding{
			Subject: f.agent,
			Problem: true,
			Message: fmt.Sprintf("skipped %d in %s; the last because: %s", f.count, f.path, f.lastCause),
			Advice:  "The rest of the file was read. Totals leave out what was skipped.",
		})
	}
	if s.elsewhere > 0 {
		findings = append(findings, adapter.Finding{
			Subject: "files",
			Problem: true,
			Message: fmt.Sprintf("skipped %d more in other files", s.elsewhere),
		})
	}
	return findings
}
