package claudecode

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/bus/event"
)

// clockSlack is how far a process's start may be from the truth.
const clockSlack = 2 * time.Second

// errIncomplete is also what a read gets in the middle of a rewrite.
var errIncomplete = errors.New("not a JSON object with a session id")

// A pidFile is what a running Claude Code says of itself.
type pidFile struct {
	session, cwd, version, kind, tmux string
	status, waitingFor                string
	startedAt, statusAt               event.Millis
	// startTicks is zero where the file has none, or gives a date in its place.
	startTicks uint64
}

func pidFilePath(root string, pid int) string {
	return filepath.Join(sessionsFolder(root), strconv.Itoa(pid)+".json")
}

func readPIDFile(path string) (pidFile, error) {
	text, err := readSmall(path)
	if err != nil {
		return pidFile{}, err
	}
	fields := gjson.ParseBytes(text).Map()
	session := fields["sessionId"].Str
	if !gjson.ValidBytes(text) || session == "" || strings.ContainsAny(session, `/\`) {
		return pidFile{}, errIncomplete
	}
	ticks, _ := strconv.ParseUint(fields["procStart"].String(), 10, 64)
	return pidFile{
		session: session, cwd: fields["cwd"].Str, version: fields["version"].Str, kind: fields["kind"].Str, tmux: fields["tmux"].Str,
		status: fields["status"].Str, waitingFor: fields["waitingFor"].Str,
		startedAt:  event.Millis(fields["startedAt"].Int()),
		statusAt:   event.Millis(cmp.Or(fields["statusUpdatedAt"].Int(), fields["updatedAt"].Int())),
		startTicks: ticks,
	}, nil
}

// isOf reports whether p wrote the file, and not an earlier owner of its PID
// or a namesake in another PID namespace.
func (f pidFile) isOf(p adapter.Process) bool {
	if f.startTicks != 0 && p.StartTicks != 0 {
		return f.startTicks == p.StartTicks
	}
	return mayBeClaude(p) && (f.startedAt == 0 || !p.StartedAt.After(f.startedAt.Time().Add(clockSlack)))
}

// stated converts the file's status. One that amp does not know has no State.
func (f pidFile) stated() event.Status {
	status := event.Status{Basis: event.Stated}
	switch f.status {
	case "busy":
		status.State = event.Thinking
	case "idle", "shell":
		status.State = event.Idle
	case "waiting":
		status.State, status.Reason = event.Waiting, event.ReasonQuestion
		if hasPrefix(f.waitingFor, "permission", "approve", "sandbox", "worker") {
			status.Reason = event.ReasonPermission
		}
	}
	return status
}

// isOlder reports whether version precedes the first that is known to keep a
// PID file true through every change of session.
func isOlder(version string) bool {
	numbers := versionNumbers(version)
	return numbers != nil && slices.Compare(numbers, []int{2, 1, 358}) < 0
}

// versionNumbers is nil for anything but three numbers with dots between them.
func versionNumbers(version string) []int {
	var numbers []int
	for part := range strings.SplitSeq(version, ".") {
		n, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	if len(numbers) != 3 {
		return nil
	}
	return numbers
}
