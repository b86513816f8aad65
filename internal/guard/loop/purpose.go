package loop

import (
	"regexp"
	"slices"
	"strings"
)

// A purpose is what a call is for.
type purpose uint8

const (
	// acting may change something. It is the purpose of any call that is not known.
	acting purpose = iota
	// looking only reads.
	looking
	// checking reads something that changes by itself, and so is worth repeating.
	checking
	// waiting lets time pass, or moves something that its result does not show.
	waiting
)

// These match a statement of a command.
var (
	waitCommand  = regexp.MustCompile(`^(?i:sleep|start-sleep|wait|watch|until|inotifywait|timeout /t|wait-[\w.-]+)(?: |$)|^(?:gh|kubectl|docker|aws) (?:[\w-]+ ){0,2}(?:wait|watch)\b|^tail .*-[fF]\b|\btime\.sleep\(`)
	checkCommand = regexp.MustCompile(`^(?:ps|pgrep|jobs|top|date|uptime|tail|lsof|ss|netstat|ping|nc -\w*z\w*|journalctl|squeue|nvidia-smi|pg_isready|tmux capture-pane|systemctl is-active` +
		`|gh (?:run|pr) (?:view|list|checks)|kubectl (?:get|describe)|(?:docker|podman|kubectl)(?:[ -]compose)? (?:ps|logs|inspect)|\S+ (?:[\w-]+ ){0,2}status)(?: |$)` +
		`|^(?:curl|wget) .*/(?:health|status|ready|ping|live)|^(?:cat|grep|wc) .*\.log(?: \||$)`)
	lookCommand = regexp.MustCompile(`^(?:ls|cat|head|grep|rg|find|pwd|wc|which|stat|file|tree|nl|echo|sed -n|git (?:diff|log|show|status)|command -v|(?:pip3?|npm|brew|apt) (?:show|list|ls|view|info))(?: |$)`)
	// writes spoils a look: it sends the output to a file, or to a program that may write.
	writes = regexp.MustCompile(`>\s*[^&\s]|\|\s*(?:tee|xargs|sh|bash|patch|git)\b| -(?:exec|delete)`)

	// leadingFlags come between a program and its verb, as in "kubectl -n shop get".
	leadingFlags = regexp.MustCompile(`^(git|gh|kubectl|docker|podman|aws)(?: (?:--no-\S+|-\S+=\S+|-\S+ \S+))+`)

	separator    = regexp.MustCompile(`&&|\|\||[;\n]|& `)
	preamble     = regexp.MustCompile(`^(?:[({]\s*|(?:do|then|else|sudo|time|env|timeout \d+\w?|\w+=\S*) )+`)
	changeFolder = regexp.MustCompile(`\bcd [^\s;&]+`)
)

// purposeOfTool goes by the name in lower case, without its server, "_" and "-".
func purposeOfTool(name string) purpose {
	if i := strings.LastIndex(name, "__"); i >= 0 {
		name = name[i:]
	}
	name = strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "_", ""), "-", ""))
	switch {
	case has(strings.Contains, name, "wait", "sleep", "presskey", "scroll"),
		has(strings.HasPrefix, name, "poll", "watch", "monitor", "schedulewakeup"),
		has(strings.HasSuffix, name, "bashoutput", "shelloutput", "taskoutput", "agentoutput", "commandoutput", "terminaloutput", "processoutput"),
		name == "writestdin", name == "readbash", name == "readshell":
		return waiting
	case has(strings.HasSuffix, name, "status", "logs", "snapshot"), strings.Contains(name, "screenshot"),
		name == "tasklist", name == "taskget", name == "listagents":
		return checking
	case has(strings.HasPrefix, name, "read", "view", "grep", "glob", "list", "search", "find", "websearch", "webfetch", "todo", "updateplan"),
		name == "ls":
		return looking
	}
	return acting
}

// has reports whether a test of text holds with any of parts.
func has(test func(text, part string) bool, text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return test(text, part) })
}

// statementsOf splits a command into pipelines, and leaves out cd. It ignores
// quotes: a split within them makes more statements, which errs towards no loop.
func statementsOf(command string) []string {
	var statements []string
	for _, part := range separator.Split(command, -1) {
		part = preamble.ReplaceAllString(strings.Join(strings.Fields(part), " "), "")
		if part != "" && part != "true" && !strings.HasPrefix(part, "cd ") {
			statements = append(statements, part)
		}
	}
	return statements
}

// purposeOfCommand is waiting if any statement waits, or else acting if any acts.
func purposeOfCommand(statements []string) purpose {
	p, acts := acting, false
	for _, statement := range statements {
		statement = leadingFlags.ReplaceAllString(statement, "$1")
		switch {
		case waitCommand.MatchString(statement):
			return waiting
		case checkCommand.MatchString(statement) && !strings.HasPrefix(statement, "git "):
			p = checking
		case lookCommand.MatchString(statement) && !writes.MatchString(strings.ReplaceAll(statement, ">/dev/null", "")):
			p = max(p, looking)
		default:
			acts = true
		}
	}
	if acts {
		return acting
	}
	return p
}
