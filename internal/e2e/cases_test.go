//go:build agents && linux

package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// filesIn has the time of change and the content of each, by path.
func (m *machine) filesIn(folders []string) map[string]string {
	files := map[string]string{}
	for _, name := range folders {
		m.check(filepath.WalkDir(filepath.Join(m.home, name), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			info, err := entry.Info()
			m.check(err)
			files[path] = info.ModTime().String() + string(m.read(path))
			return nil
		}))
	}
	return files
}

// A truth is what the provider counted while a real agent wrote a case's files.
type truth struct {
	Requests, UserPrompts, ToolCalls, ToolErrors int
	Input, Output, CacheRead, CacheWrite         int64
	// Reasoning is not stated for Claude Code.
	Reasoning *int64
}

func (m *machine) tellsTruth(when string, want truth) {
	m.Helper()
	usage, sessions := m.usage(), m.sessionTotals()
	for command, got := range map[string]totals{"usage": usage, "sessions": sessions} {
		tokens := event.Tokens{Input: want.Input, Output: want.Output, CacheRead: want.CacheRead, CacheWrite: want.CacheWrite, Reasoning: usage.ReasoningTokens}
		if want.Reasoning != nil {
			tokens.Reasoning = *want.Reasoning
		}
		equal(m, when+": tokens in amp "+command, tokensOf(got.Usage), tokens)
		equal(m, when+": requests in amp "+command, got.Requests, want.Requests)
	}
	equal(m, when+": prompts", sessions.Prompts, want.UserPrompts)
	equal(m, when+": tool calls", sessions.ToolCalls, want.ToolCalls)
	equal(m, when+": tool errors", sessions.ToolErrors, want.ToolErrors)
}

func TestRecordedCasesGiveTheirTruthAndOutliveTheirFiles(t *testing.T) {
	const agents = "../../../shared/agents"
	cases, _ := filepath.Glob(filepath.Join(agents, "*", "cases", "*", "truth.json"))
	if len(cases) == 0 {
		t.Skip("there are no recorded cases in " + agents)
	}
	for _, file := range cases {
		dir := filepath.Dir(file)
		agentType := filepath.Base(filepath.Join(dir, "..", ".."))
		t.Run(agentType+"-"+filepath.Base(dir), func(t *testing.T) {
			isolated(t, func(m *machine) { m.playCase(agentType, dir) })
		})
	}
}

func (m *machine) playCase(agentType, dir string) {
	var want truth
	m.check(json.Unmarshal(m.read(filepath.Join(dir, "truth.json")), &want))
	// The files of these agents do not tell reasoning from other output.
	if slices.Contains([]string{"kimi-code", "pi"}, agentType) {
		want.Reasoning = new(int64)
	}
	home := os.DirFS(filepath.Join(dir, "home"))
	m.check(os.CopyFS(m.home, home))
	folders, err := fs.Glob(home, "*")
	m.check(err)
	before := m.filesIn(folders)

	m.useData("of-commands")
	m.tellsTruth("with no daemon", want)
	m.useData("of-daemon")
	amp := m.startAmp()
	m.tellsTruth("with a daemon", want)
	after := m.filesIn(folders)
	equal(m, "the agent's files", len(after), len(before))
	for path := range after {
		equal(m, path+" is unchanged", after[path] == before[path], true)
	}

	m.remove(folders...)
	m.tellsTruth("with a daemon and no files", want)
	amp.stop()
	m.useData("of-commands")
	m.tellsTruth("with no daemon and no files", want)
}
