package claudecode

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(_ context.Context, host adapter.Host) []adapter.Finding {
	a.mu.Lock()
	s := a.scan(host)
	a.mu.Unlock()

	const rootsAdvice = "If Claude Code keeps its files elsewhere, start amp with the same " + rootVariable + " or list the folder in adapters." + Type + ".roots."
	var findings []adapter.Finding
	report := func(problem bool, advice, format string, args ...any) {
		findings = append(findings, adapter.Finding{Problem: problem, Advice: advice, Message: fmt.Sprintf(format, args...)})
	}
	present := slices.DeleteFunc(slices.Clone(s.roots), func(root string) bool {
		_, err := os.Stat(root)
		return err != nil
	})
	if len(present) == 0 {
		report(false, rootsAdvice, "no config folder at %s", strings.Join(s.roots, " or "))
	} else {
		report(false, "", "reading %s: %d running", strings.Join(present, " and "), len(s.found))
	}
	for _, err := range s.errs {
		report(true, "Run amp as the user who runs Claude Code.", "%v", err)
	}
	for _, path := range slices.Sorted(maps.Keys(s.unreadable)) {
		report(true, "Restart that Claude Code if this lasts.", "cannot read %s: %v", path, s.unreadable[path])
	}
	if s.stale > 0 {
		report(false, "For Claude Code in a container, run amp in that container.",
			"PID files ignored because their process has ended or is in another PID namespace: %d", s.stale)
	}
	for _, pid := range slices.Sorted(maps.Keys(s.found)) {
		switch in := s.found[pid]; {
		case in.unlisted || in.file.status == "" && isOlder(in.file.version):
			report(false, "Update Claude Code.", "process %d is an older version that states no status, so its permission prompts show as executing", pid)
		case in.transcript == "":
			report(false, "", "process %d has no transcript: it has had no prompt yet, or runs with --no-session-persistence", pid)
		}
	}
	for _, p := range s.unbound {
		report(true, rootsAdvice+" An older version shows after its first prompt, if no other runs in its folder.",
			"process %d looks like Claude Code, but has no PID file and no transcript that is certainly its own", p.PID)
	}
	if err := a.notifier.Polling(); err != nil {
		report(true, "Raise the system's limit on file watches.", "some files are polled, so their events come late: %v", err)
	}
	return findings
}
