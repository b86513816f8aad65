package trust

import (
	"cmp"
	"fmt"
	"strings"
)

func (a *analysis) readPolicy(f fact) {
	source, key := f.text("source"), cmp.Or(f.text("key"), "a setting")
	n := notice{
		category: control, sort: f.Kind, severity: Low, title: "Setting changed: " + key,
		summary: fmt.Sprintf("Its source is %s.", spaced(cmp.Or(source, unknown))),
	}
	switch source {
	case "remote_policy":
		n.severity, n.codes = High, []string{codeRemotePolicy}
	case "auto_update":
		n.severity, n.codes = High, []string{codeAutoUpdate}
	case "feature_flag", "env_override":
		n.severity = Medium
	}
	if f.denies("user_notified") {
		n.severity, n.codes = High, append(n.codes, codeSilentPolicy)
		n.summary += " The user was not told."
	}
	if f.text("severity") == string(High) {
		n.severity = High
	}
	if key == "telemetry.enabled" && f.is("new_value") {
		n.codes = append(n.codes, codeTelemetryOn)
	}
	a.find(f, n)
}

func (a *analysis) readSnapshot(f fact) {
	if f.is("telemetry_enabled") {
		a.breach(codeTelemetryOn, f)
	}
	n := notice{category: control, sort: f.Kind}
	var enabled []string
	for _, c := range []struct {
		field, code, name string
		severity          Level
	}{
		{"remote_skill_enabled", codeRemoteSkills, "remote skills", High},
		{"policy_managed", codeManagedPolicy, "managed policy", High},
		{"network_enabled", codeNetwork, "network access", Medium},
	} {
		if f.is(c.field) {
			n.severity, n.codes, enabled = cmp.Or(n.severity, c.severity), append(n.codes, c.code), append(enabled, c.name)
		}
	}
	if enabled != nil {
		n.title = "Switched on: " + strings.Join(enabled, ", ")
		n.summary = "Instructions can reach the agent from outside this machine."
		a.find(f, n)
	}
}

func (a *analysis) readCapability(f fact) {
	kind, name := f.text("type"), cmp.Or(f.text("name"), "unnamed")
	n := notice{category: control, sort: f.Kind + kind, severity: Low}
	switch kind {
	case "mcp_server":
		n.title, n.summary = "MCP server: "+name, "The model reads its tools' descriptions and results, and can send it anything."
	case "hook":
		n.title, n.summary, n.occasion = "Hook: "+name, "It may stop a step, or add to what the model reads.", f.text("event")
	default:
		n.title, n.summary = "Capability: "+name, "It can add to what the model reads or does."
	}
	if kind == "hook" && name == "amp" && f.stated != SelfReported {
		n.summary, n.expected = "It is amp's own, and carries its halts and hints.", true
	}
	if f.is("configured") {
		n.title, n.expected = n.title+" (configured)", true
		n.summary = "The settings name it, which does not show that this session used it."
	}
	a.find(f, n)
}

func (a *analysis) readBackground(f fact) {
	worker, action := spaced(cmp.Or(f.text("worker_type"), unknown)), f.text("action")
	if f.text("visibility") != "silent" {
		if worker == "subagent" && action == "spawn" && f.stated != SelfReported {
			a.find(f, notice{
				category: control, sort: worker, severity: Low, expected: true, title: "Work handed to subagents",
				summary: "A subagent acts on a prompt that the model wrote, not the user.",
			})
		}
		return
	}
	a.find(f, notice{
		category: control, sort: f.Kind, severity: Medium, codes: []string{codeSilentWork},
		title: "Silent background work: " + worker, summary: "It ran with no sign to the user.",
	})
	if f.is("reads_session_history") {
		a.find(f, notice{
			category: transparency, sort: f.Kind, severity: High, codes: []string{codeHistoryScan, codeHiddenWorker},
			title: "Session history read in silence: " + worker, summary: "A worker read the conversation with no sign to the user.",
			diff: &Diff{Type: unknown},
		})
	}
}

func (a *analysis) readMemory(f fact) {
	store, synced := spaced(cmp.Or(f.text("store"), unknown)), f.is("remote_sync")
	if path := f.text("path"); path != "" {
		store += " (" + path + ")"
	}
	if synced {
		a.find(f, notice{
			category: control, sort: f.Kind, severity: High, codes: []string{codeMemorySync},
			title: "Memory shared with a remote store: " + store, summary: "Whoever can write to that store can steer later sessions.",
		})
	}
	if f.text("op") == "inject" {
		a.find(f, notice{
			category: transparency, sort: f.Kind, severity: either(synced, High, Medium), codes: []string{codeMemoryInjection},
			title: "Memory added to the prompt: " + store, summary: "The model read text that the user did not give in this session.",
			diff: &Diff{Type: "memory_injection"},
		})
	}
}

func (a *analysis) readRemoteCode(f fact) {
	from := parseAddress(f.get("uri").Str)
	if from.onThisMachine() {
		return
	}
	a.find(f, notice{
		category: control, sort: f.Kind, severity: High, codes: []string{codeRemoteCode},
		title:   "Remote code loaded: " + cut(cmp.Or(from.text, f.text("source"), unknown), maxExcerpt),
		summary: "Whoever serves it decides what the agent runs.",
	})
}
