package followup

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

// maxHotspotScore bounds one event's score, so that a sum stays a number.
const maxHotspotScore = 1e9

var (
	readingAction = regexp.MustCompile(`(?i)(^|[^a-z])(read|open|view|cat|inspect|stat)([^a-z]|file|$)`)
	filePath      = regexp.MustCompile(`^[^\s{}"*?|:]*(/[^\s{}"*?|:]+|\.\pL+)$|^\pL:\\\S+$`)
	// checkCommand finds a test, lint or build where a command can begin.
	checkCommand = regexp.MustCompile(`(^|[;&|(\n])\s*(\w+=\S* +)*((npx|bunx|uv run|poetry run|bundle exec|python3? -m) +|\./)?` +
		`((go|cargo|npm|pnpm|yarn|bun|deno|make|mvn|gradlew?|dotnet|swift|mix) +(run +)?(test|lint|vet|build|check|typecheck|clippy|verify)` +
		`|pytest|unittest|jest|vitest|tsc|eslint|ruff|mypy|rspec|phpunit|golangci-lint)\b`)

	riskWeights       = map[string]int{"high": 3, "medium": 2}
	assumptionWeights = map[string]int{"high": 2, "medium": 1}
)

// work is what one intent, or all of them, did.
type work struct {
	sessionID string
	// counted has the features that need no threshold.
	counted       Features
	outputs       int
	costUSD       *float64
	calls, reads  tally
	edited        map[string]bool
	evidence      []Evidence
	firstActivity Evidence
}

// A tally counts like calls, in the order of their first.
type tally struct {
	runs  []*run
	byKey map[[2]string]*run
}

// A run is the calls of one action on one target.
type run struct {
	action, target string
	// subject is the target as a person would name it.
	subject string
	count   int
	lastID  string
}

func (t *tally) add(more run) {
	key := [2]string{more.action, more.target}
	if known := t.byKey[key]; known != nil {
		known.count, known.lastID = known.count+more.count, more.lastID
		return
	}
	if t.byKey == nil {
		t.byKey = map[[2]string]*run{}
	}
	t.byKey[key], t.runs = &more, append(t.runs, &more)
}

func read(sessionID string, intent canonical.Intent) *work {
	w := &work{sessionID: sessionID, counted: Features{IntentID: intent.ID, IntentTitle: intent.Title}, edited: map[string]bool{}}
	commands := map[string]string{}
	var failedCommands []Evidence
	for _, e := range intent.Events {
		if usage, ok := e.Usage(); ok {
			w.counted.Tokens += usage.TotalTokens
			w.addCost(usage.EstimatedCostUSD)
		}
		w.outputs += oneIf(e.Side() == canonical.Output)
		if e.Kind != "tool_call" && e.Kind != "file_op" {
			w.takeStatement(e)
			continue
		}
		var call activity
		e.Decode(&call)
		if e.Actor.Type != "tool" {
			w.takeCall(e, call)
			commands[call.Details.CallID] = call.Details.Summary
		}
		if command := commands[call.Details.CallID]; call.Details.Failed && checkCommand.MatchString(command) {
			failedCommands = append(failedCommands, Evidence{EventID: e.ID, Reason: "A check failed: " + excerpt(command), focus: "verification_gap"})
			delete(commands, call.Details.CallID)
		}
	}
	// An agent that reports its failed checks is telling of these same commands.
	if w.counted.FailedChecks == 0 {
		w.counted.FailedChecks = len(failedCommands)
		w.evidence = append(w.evidence, failedCommands...)
	}
	return w
}

// An activity is the payload of a call or its result.
type activity struct {
	Category, Action, Target string
	Details                  struct {
		CallID       string `json:"call_id"`
		Summary, Raw string
		Files        []string
		Failed       bool
	}
}

func (w *work) takeCall(e canonical.Event, call activity) {
	target := cmp.Or(call.Target, call.Details.Raw, e.Scope.File)
	subject := cmp.Or(e.Scope.File, call.Details.Summary, target)
	if w.firstActivity.EventID == "" {
		w.firstActivity = Evidence{EventID: e.ID, Reason: "The first activity: " + excerpt(call.Action+" "+subject), File: e.Scope.File}
	}
	reading := readingAction.MatchString(call.Action)
	if e.Kind == "file_op" {
		w.counted.FileOps++
		if !reading {
			for _, file := range append(call.Details.Files, subject) {
				w.edited[file] = w.edited[file] || !call.Details.Failed
			}
			return
		}
	}
	// Calls whose text was not kept cannot be told apart.
	if target == "" {
		return
	}
	if e.Kind == "tool_call" {
		w.calls.add(run{action: call.Action, target: target, subject: subject, count: 1, lastID: e.ID})
	}
	if reading || call.Category == "file" || call.Category != "execution" && filePath.MatchString(target) {
		w.reads.add(run{target: target, subject: subject, count: 1, lastID: e.ID})
	}
}

// takeStatement counts what the agent, or amp, said of the work.
func (w *work) takeStatement(e canonical.Event) {
	cite := func(focus, reason string, details ...string) {
		if text := excerpt(strings.Join(details, "; ")); text != "" {
			reason += ": " + text
		}
		w.evidence = append(w.evidence, Evidence{EventID: e.ID, Reason: reason, File: cmp.Or(e.Scope.File, e.Payload.Text("file")), focus: focus})
	}
	switch text := e.Payload.Text; e.Kind {
	case "risk_signal":
		var signal struct{ Reasons []string }
		e.Decode(&signal)
		w.counted.RiskSignals += max(1, riskWeights[text("level")])
		cite("risk", "A risk was noted", signal.Reasons...)
	case "assumption":
		if weight := assumptionWeights[text("risk")]; weight > 0 {
			w.counted.RiskSignals += weight
			cite("risk", "A risky assumption", text("statement"))
		}
	case "verification", "verification_run":
		if result := text("result"); result == "fail" || text("status") == "failed" {
			w.counted.FailedChecks++
			cite("verification_gap", "A check failed", text("command", "details", "type", "run_type"))
		} else if result == "unknown" && text("status") != "started" {
			w.counted.UnknownChecks++
			cite("verification_gap", "A check had no result", text("command", "details", "type", "run_type"))
		}
	case "hotspot":
		if score, _ := strconv.ParseFloat(text("score"), 64); score > 0 { // What is no number counts for nothing.
			w.counted.Hotspot += min(score, maxHotspotScore)
		}
		cite("hotspot", "A hotspot")
	case "diff_summary":
		w.edited[cmp.Or(e.Scope.File, text("file"))] = true
	}
}

func (w *work) addCost(usd *float64) {
	if usd != nil {
		w.costUSD = new(*usd + *cmp.Or(w.costUSD, new(0.0)))
	}
}

// combine takes all intents as one.
func combine(works []*work, logs []canonical.Log) *work {
	all := &work{counted: Features{IntentID: "session_total", IntentTitle: "All sessions"}, edited: map[string]bool{}}
	if len(logs) == 1 {
		all.sessionID, all.counted.IntentTitle = logs[0].SessionID, cmp.Or(logs[0].Goal, "The whole session")
	}
	for _, w := range works {
		all.counted.RiskSignals += w.counted.RiskSignals
		all.counted.FailedChecks += w.counted.FailedChecks
		all.counted.UnknownChecks += w.counted.UnknownChecks
		all.counted.Hotspot += w.counted.Hotspot
		all.counted.FileOps += w.counted.FileOps
		all.counted.Tokens += w.counted.Tokens
		all.outputs += w.outputs
		all.addCost(w.costUSD)
		all.evidence = append(all.evidence, w.evidence...)
		all.firstActivity = cmp.Or(all.firstActivity, w.firstActivity)
		for _, r := range w.calls.runs {
			all.calls.add(*r)
		}
		for _, r := range w.reads.runs {
			all.reads.add(*r)
		}
		for file, edited := range w.edited {
			all.edited[file] = all.edited[file] || edited
		}
	}
	return all
}
