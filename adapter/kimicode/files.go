package kimicode

import (
	"crypto/md5" //nolint:gosec // The Python CLI names its folders with it.
	"crypto/sha256"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/internal/plainfile"
)

const (
	// journalFile holds all that one agent or subagent did.
	journalFile = "wire.jsonl"
	stateFile   = "state.json"
	mainAgent   = "main"

	// maxSmallFile bounds the files that are read whole. A larger one is taken for missing.
	maxSmallFile = 8 << 20
	// maxAncestors is how far back the forks of forks are traced.
	maxAncestors = 64
)

// workspaceOf names the folder that holds a project's sessions.
func workspaceOf(project string) string {
	project = strings.TrimRight(strings.ReplaceAll(project, `\`, "/"), "/")
	words := strings.FieldsFunc(strings.ToLower(path.Base(project)), func(r rune) bool {
		return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789._-", r)
	})
	slug := strings.Trim(strings.Join(words, "-"), "-")
	if slug = strings.TrimRight(slug[:min(len(slug), 40)], "-"); slug == "" || slug == "." || slug == ".." {
		slug = "workspace"
	}
	sum := sha256.Sum256([]byte(project))
	return fmt.Sprintf("wd_%s_%x", slug, sum[:6])
}

func pythonWorkspaceOf(project string) string {
	return fmt.Sprintf("%x", md5.Sum([]byte(project))) //nolint:gosec // It is only a name.
}

func journalOf(folder, agentID string) string {
	return filepath.Join(folder, "agents", agentID, journalFile)
}

// placeOf tells a journal's session folder and agent. The Python CLI's has no agent.
func placeOf(journal string) (folder, agentID string) {
	own := filepath.Dir(journal)
	if agents := filepath.Dir(own); filepath.Base(agents) == "agents" {
		return filepath.Dir(agents), filepath.Base(own)
	}
	return own, ""
}

// isJournal leaves out the Python CLI's subagents, whose lines are in their root's journal too.
func isJournal(file string) bool {
	return filepath.Base(file) == journalFile && filepath.Base(filepath.Dir(filepath.Dir(file))) != "subagents"
}

// A state is what a session's state file says. It is zero if that cannot be read.
type state struct {
	project, title, forkedFrom string
	created                    time.Time
	// migrated marks a session that began as a copy of one of the Python CLI.
	migrated bool
}

func readState(folder string) state {
	text := gjson.Parse(readSmall(filepath.Join(folder, stateFile)))
	s := state{
		project: text.Get("cwd").Str, title: text.Get("title").Str, forkedFrom: text.Get("forkedFrom").Str,
		migrated: text.Get("custom.imported_from_kimi_cli").Bool(),
	}
	if s.project == "" {
		s.project = text.Get("workDir").Str
	}
	// Older releases write the time as text.
	if created := text.Get("createdAt"); created.Type == gjson.Number {
		s.created = time.UnixMilli(created.Int())
	} else {
		s.created = created.Time()
	}
	return s
}

// An ancestor is a session whose lines, up to some time, a fork began with.
type ancestor struct {
	// id is empty for a session of the Python CLI.
	id    string
	until time.Time
}

// ancestorsOf lists a session's ancestors, the nearest first. The marker in a
// fork's journal comes too late to tell them, and does not name them.
func ancestorsOf(folder string, s state) []ancestor {
	var ancestors []ancestor
	for s.forkedFrom != "" && len(ancestors) < maxAncestors {
		ancestors = append(ancestors, ancestor{s.forkedFrom, s.created})
		s = readState(filepath.Join(filepath.Dir(folder), filepath.Base(s.forkedFrom)))
	}
	if s.migrated {
		ancestors = append(ancestors, ancestor{until: s.created})
	}
	return ancestors
}

// pythonProjectOf finds the project of a session folder in the Python CLI's list of them.
func pythonProjectOf(folder string) string {
	workspace := filepath.Dir(folder)
	for _, project := range gjson.Get(readSmall(filepath.Join(workspace, "..", "..", "kimi.json")), "work_dirs.#.path").Array() {
		if pythonWorkspaceOf(project.Str) == filepath.Base(workspace) {
			return project.Str
		}
	}
	return ""
}

// readSmall returns a file's text, or nothing if it cannot be read.
func readSmall(file string) string {
	text, _ := plainfile.Read(file, maxSmallFile)
	return string(text)
}
