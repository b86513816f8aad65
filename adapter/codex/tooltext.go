package codex

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/toolinput"
)

var (
	scriptCommand = regexp.MustCompile(`\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`)")
	scriptCall    = regexp.MustCompile(`tools\.(\w+)\(`)
	// Within a script, a patch's lines end in a backslash and an n.
	patchedFile = regexp.MustCompile(`\*\*\* (?:Add|Update|Delete) File: (.+?)(?:\r?\n|\\n)`)
	escalation  = regexp.MustCompile(`require_escalated|with_additional_permissions|with_escalated_permissions"\s*:\s*true`)
	// failure matches how Codex words a call that it could not run.
	failure = regexp.MustCompile(`^(?:Script failed|apply_patch verification failed|failed to parse function arguments|unsupported (?:custom tool )?call|execution error|tool call error|(?:exec_command|write_stdin|collab spawn) failed|\w+ is unavailable in)`)
	refusal = regexp.MustCompile(`^(?:(?:exec command |patch )?rejected(?: by user|:)|user (?:rejected|cancelled) MCP tool call|approval policy is)`)
)

// summarize returns the part of a tool's input that a person would recognise.
func summarize(name, input string) string {
	switch name {
	case scriptTool:
		commands := captures(scriptCommand, input)
		for i, literal := range commands {
			if commands[i] = literal[1 : len(literal)-1]; literal[0] == '"' {
				commands[i] = gjson.Parse(literal).Str
			}
		}
		if len(commands) > 0 {
			return strings.Join(commands, "; ")
		}
		return cmp.Or(summarize(patchTool, input), strings.Join(captures(scriptCall, input), ", "))
	case patchTool:
		return strings.Join(captures(patchedFile, input), ", ")
	}
	return toolinput.Summary(input)
}

func captures(pattern *regexp.Regexp, text string) []string {
	var found []string
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func escalates(input string) bool {
	return strings.Contains(input, "_permissions") && escalation.MatchString(input)
}

// An output is a tool's result without the chunk ids and timings that differ
// between equal runs.
type output struct {
	text     string
	outcome  event.Outcome
	exitCode *int
}

func readOutput(content gjson.Result) output {
	if content.IsObject() {
		content = content.Get("content")
	}
	return readParts(texts(content))
}

// readJoined reads an output whose parts are joined by line feeds. Each command's begins with its chunk.
func readJoined(text string) output {
	const chunk = `{"chunk_id"`
	parts := strings.Split(text, "\n"+chunk)
	for i := 1; i < len(parts); i++ {
		parts[i] = chunk + parts[i]
	}
	return readParts(parts)
}

func readParts(parts []string) output {
	var worst call
	if len(parts) > 0 {
		switch first := parts[0]; {
		case first == "aborted" || strings.HasPrefix(first, "aborted by user") || strings.Contains(first[:min(len(first), 48)], "seconds\naborted by user"):
			return output{text: "aborted by user", outcome: event.Interrupted}
		case refusal.MatchString(first):
			worst.Outcome = event.Denied
		case failure.MatchString(first):
			worst.Outcome = event.Failed
		}
	}
	var bodies []string
	for _, part := range parts {
		body, code := unwrap(part)
		exitCode, outcome := exitStatus(code)
		worst.note(outcome, exitCode)
		if body != "" {
			bodies = append(bodies, body)
		}
	}
	return output{strings.Join(bodies, "\n"), worst.Outcome, worst.ExitCode}
}

// unwrap takes a command's output and exit code from the JSON or the heading
// that Codex puts around them.
func unwrap(text string) (body string, exitCode gjson.Result) {
	if strings.HasPrefix(text, `{"chunk_id"`) {
		return gjson.Get(text, "output").Str, gjson.Get(text, "exit_code")
	}
	if strings.HasPrefix(text, `{"output"`) {
		if code := gjson.Get(text, "metadata.exit_code"); code.Exists() {
			return gjson.Get(text, "output").Str, code
		}
	}
	const maxHeading = 256
	heading, _, found := strings.Cut(text[:min(len(text), maxHeading)], "\nOutput:")
	if !found || !strings.Contains(heading, "Wall time") {
		return text, exitCode
	}
	for _, label := range []string{"Process exited with code ", "Exit code: "} {
		if _, rest, ok := strings.Cut(heading, label); ok {
			exitCode = gjson.Parse(rest)
		}
	}
	return strings.TrimPrefix(text[len(heading)+len("\nOutput:"):], "\n"), exitCode
}

func exitStatus(code gjson.Result) (*int, event.Outcome) {
	switch {
	case code.Type != gjson.Number:
		return nil, ""
	case code.Int() == 0:
		return new(0), ""
	}
	return new(int(code.Int())), event.Failed
}
