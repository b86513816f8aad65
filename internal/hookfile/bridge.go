package hookfile

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/agent-monitor-proxy/amp/adapter"
)

// HoldTimeout is how long an agent is told to wait for a hook that can hold it.
// After that, it kills the hook and goes ahead.
const HoldTimeout = 24 * time.Hour

// holdMessage is what the agent shows while such a hook runs, held or not.
const holdMessage = "Asking amp (if halted: amp resume or amp steer)"

// shellWord matches one word as [quote] writes it.
const shellWord = `(?:[^\s'";&|<>\\]|\\'|'[^']*'|"[^"]*")+`

var (
	plainWord     = regexp.MustCompile(`^[\w/.:+-]+$`)
	bridgeCommand = regexp.MustCompile(`^(` + shellWord + `) hook ([\w-]+)(?: --[a-z-]+ ` + shellWord + `)*$`)
)

// A Bridge is the command that hands an agent's hooks to amp.
type Bridge struct {
	// Program is the path of amp.
	Program string
	Agent   string
	// Flags alternates names and values.
	Flags []string
	// Holding lists the events at which the bridge may keep the agent waiting.
	Holding []string
	Format  adapter.HookFormat
}

type handler struct {
	Type          string `json:"type,omitempty"`
	Command       string `json:"command"`
	Timeout       int    `json:"timeout,omitempty"`
	StatusMessage string `json:"statusMessage,omitempty"`
}

type group struct {
	Hooks []handler `json:"hooks"`
}

func (b Bridge) handler(event string) handler {
	h := handler{Type: "command", Command: b.Command()}
	if slices.Contains(b.Holding, event) {
		h.Timeout = int(HoldTimeout / cmp.Or(b.Format.TimeoutUnit, time.Second))
		if !b.Format.NoStatusMessage {
			h.StatusMessage = holdMessage
		}
	}
	return h
}

// entry is the item of hooks.<event> that calls the bridge.
func (b Bridge) entry(event string) any {
	if b.Format.Layout == adapter.HookLists {
		return handler{Command: b.Command()}
	}
	return group{Hooks: []handler{b.handler(event)}}
}

// Entries returns, for each event, the item of hooks.<event> that calls the bridge.
func (b Bridge) Entries(events []string) map[string]json.RawMessage {
	entries := map[string]json.RawMessage{}
	for _, event := range events {
		entries[event], _ = json.Marshal(b.entry(event)) // strings and numbers cannot fail
	}
	return entries
}

// Command is the bridge as a line for a shell.
func (b Bridge) Command() string {
	words := []string{quote(b.Program), "hook", b.Agent}
	for _, word := range b.Flags {
		words = append(words, quote(word))
	}
	return strings.Join(words, " ")
}

// Recognises reports whether a command is this bridge, from any copy of amp and
// with any flags. A line that does more than call it is the user's own.
func (b Bridge) Recognises(command string) bool {
	match := bridgeCommand.FindStringSubmatch(command)
	if match == nil || match[2] != b.Agent {
		return false
	}
	name := path.Base(strings.Trim(match[1], `'"`))
	return match[1] == quote(b.Program) || strings.TrimSuffix(name, ".exe") == "amp"
}

func quote(word string) string {
	word = filepath.ToSlash(word)
	switch {
	case plainWord.MatchString(word):
		return word
	case runtime.GOOS == "windows": // the form that cmd.exe and Git Bash share
		return `"` + word + `"`
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
