package codex

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

// Diagnose tells where the adapter looks, and of each Codex that shows no session.
func (a *Adapter) Diagnose(ctx context.Context, host adapter.Host) []adapter.Finding {
	var findings []adapter.Finding
	for _, root := range a.roots(host) {
		findings = append(findings, diagnoseRoot(root))
		if a.options.ControlSocket && !plainfile.ModTime(socketPath(root)).IsZero() {
			findings = append(findings, diagnoseSocket(ctx, socketPath(root)))
		}
	}
	if err := a.notifier.Polling(); err != nil {
		findings = append(findings, adapter.Finding{Problem: true, Message: "rollouts are polled, so events come late: " + err.Error()})
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	if _, err := a.discover(ctx, host); err != nil {
		return append(findings, adapter.Finding{Problem: true, Message: err.Error()})
	}
	s := &a.survey
	for _, pid := range slices.Sorted(maps.Keys(s.processes)) {
		if finding := s.diagnoseProcess(s.processes[pid], a.roots(host), a.options.ControlSocket); finding.Message != "" {
			findings = append(findings, finding)
		}
	}
	if len(s.where(func(p *process) bool { return p.blind })) > 0 {
		findings = append(findings, adapter.Finding{Message: "this system does not list open files, so sessions are matched to processes by folder and start time"})
	}
	return findings
}

func diagnoseRoot(root string) adapter.Finding {
	switch _, err := os.ReadDir(root); {
	case errors.Is(err, fs.ErrNotExist):
		return adapter.Finding{Message: root + " does not exist", Advice: "If Codex keeps its files elsewhere, set " + homeVariable + " or adapters.codex.roots."}
	case err != nil:
		return adapter.Finding{Problem: true, Message: "cannot read Codex's home: " + err.Error()}
	}
	return adapter.Finding{Message: "reading " + root}
}

func diagnoseSocket(ctx context.Context, socket string) adapter.Finding {
	conn, err := dialControl(ctx, socket)
	if err != nil {
		return adapter.Finding{Problem: true, Message: "waiting is only guessed: " + err.Error()}
	}
	_ = conn.CloseNow() // nothing was sent
	return adapter.Finding{Message: "the daemon answers on " + socket}
}

func (s *survey) diagnoseProcess(p *process, roots []string, controlSocket bool) adapter.Finding {
	elsewhere := slices.IndexFunc(p.open, func(path string) bool { return rootOf(path, roots) == "" })
	switch {
	case p.role == daemon && !controlSocket:
		return adapter.Finding{
			Message: fmt.Sprintf("the daemon (pid %d) is running, and waits for approval are guessed", p.PID),
			Advice:  "Set adapters.codex.controlSocket to true to have them exact.",
		}
	case s.instances[strconv.Itoa(p.PID)] != nil, s.anyThread(func(t *thread) bool { return t.host == p || t.client == p }):
		return adapter.Finding{}
	case elsewhere >= 0:
		return adapter.Finding{
			Problem: true,
			Message: fmt.Sprintf("pid %d writes %s, outside the folders that amp reads", p.PID, p.open[elsewhere]),
			Advice:  "Add its " + homeVariable + " to adapters.codex.roots.",
		}
	case p.role.serves():
		return adapter.Finding{}
	case s.isClient(p):
		return adapter.Finding{Message: fmt.Sprintf("pid %d is a client of the daemon, and its thread shows without a pid", p.PID)}
	}
	return adapter.Finding{
		Problem: true,
		Message: fmt.Sprintf("pid %d has no session that amp can tell is its own", p.PID),
		Advice:  "It may be starting, run with --ephemeral, belong to another user, or be an older release that has had no prompt yet.",
	}
}
