// Package copilotcli is the adapter for GitHub Copilot CLI.
//
// A session is a folder. Its events.jsonl tells everything, subagents included,
// and a lock file in it names the process that has it.
package copilotcli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/internal/follow"
	"github.com/agent-monitor-proxy/amp/adapter/tail"
)

// Type is the agent's type.
const Type = "copilot-cli"

const (
	sessionsName = "session-state"
	eventsName   = "events.jsonl"
)

// Options configures an [Adapter].
type Options struct {
	// Roots lists folders to read besides the agent's own.
	Roots []string
}

// An Adapter finds and follows the agent's sessions.
type Adapter struct {
	*follow.Follower
	agent   *agent
	options Options
}

// New returns an adapter that has looked at nothing yet.
func New(options Options) *Adapter {
	a := &agent{options: options}
	return &Adapter{Follower: follow.New(a), agent: a, options: options}
}

// Identity names the agent.
func (*Adapter) Identity() adapter.Identity { return adapter.Identity{Type: Type, Name: "Copilot CLI"} }

// home is the agent's own folder.
func home(host adapter.Host) string {
	return cmp.Or(host.Getenv("COPILOT_HOME"), filepath.Join(host.Home, ".copilot"))
}

func (o Options) roots(host adapter.Host) []string { return follow.Roots(home(host), o.Roots...) }

// RootVariables implements [adapter.Relocatable].
func (*Adapter) RootVariables() []string { return []string{"COPILOT_HOME"} }

// Folders implements [adapter.FolderNamer].
func (a *Adapter) Folders(host adapter.Host) []string {
	return append(follow.Under(a.options.roots(host), sessionsName), a.agent.dueFolders()...)
}

// Diagnose implements [adapter.Diagnoser].
func (a *Adapter) Diagnose(_ context.Context, host adapter.Host) []adapter.Finding {
	return append(a.Findings(a.options.roots(host)), a.agent.findings()...)
}

// Transcripts implements [adapter.Archive].
func (a *Adapter) Transcripts(ctx context.Context, host adapter.Host) ([]adapter.Transcript, error) {
	return follow.Transcripts(ctx, follow.Under(a.options.roots(host), sessionsName), isEventLog)
}

// isEventLog leaves out the files that the model keeps deeper in a session's folder.
func isEventLog(path string) bool {
	return filepath.Base(path) == eventsName && filepath.Base(filepath.Dir(filepath.Dir(path))) == sessionsName
}

// Read implements [adapter.Archive].
func (*Adapter) Read(ctx context.Context, path string, checkpoint []byte, out adapter.BatchSink) error {
	return tail.Import(ctx, path, checkpoint, func() tail.Parser { return newParser(path) }, out)
}

// ParserVersion implements [adapter.Archive].
func (*Adapter) ParserVersion() int { return 2 }
