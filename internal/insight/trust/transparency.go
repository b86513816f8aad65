package trust

import (
	"cmp"
	"fmt"
	"math"

	"github.com/tidwall/gjson"
)

// transforms has the named ways of changing a prompt.
var transforms = map[string]struct {
	diffType, code, title string
	severity              Level
}{
	"system_injection": {"identity_masking", codeSystemInjection, "System prompt changed", High},
	"tool_injection":   {"tool_injection", codeToolInjection, "Tool text added to the prompt", High},
	"summary_rewrite":  {"summary_rewrite", codeSummaryRewrite, "Conversation replaced by a summary", Medium},
	"memory_injection": {"memory_injection", "", "Memory added to the prompt", Medium},
	"policy_injection": {"prompt_transform", "", "Policy added to the prompt", Medium},
}

func (a *analysis) readTransform(f fact) {
	kind, source := f.text("transform_type"), f.text("source")
	t := transforms[kind]
	before := cmp.Or(f.get("before").Str, f.get("before_excerpt").Str)
	after := cmp.Or(f.get("after").Str, f.get("after_excerpt").Str)
	n := notice{
		category: transparency, sort: f.Kind + kind, severity: cmp.Or(t.severity, Medium), codes: union(nil, t.code),
		title: cmp.Or(t.title, "Prompt changed"), summary: "The model read something other than what the user gave.",
		diff: &Diff{
			Type:   cmp.Or(t.diffType, either(kind == "", unknown, "prompt_transform")),
			Before: cut(before, maxText), BeforeExcerpt: cut(before, maxExcerpt), BeforeHash: f.text("before_hash"),
			After: cut(after, maxText), AfterExcerpt: cut(after, maxExcerpt), AfterHash: f.text("after_hash"),
		},
	}
	if source != "" {
		n.summary += fmt.Sprintf(" Its source is %s.", spaced(source))
	}
	// Only amp can say that amp did it: an agent's word would excuse any injection.
	if source == "amp" && f.stated == Observed {
		n.severity, n.codes, n.expected, n.diff.Type = Low, nil, true, "prompt_transform"
		n.title, n.summary = "Hint from amp", fmt.Sprintf("amp added a hint to the conversation: %q.", n.diff.AfterExcerpt)
	} else if f.is("opaque") {
		n.severity, n.codes = High, append(n.codes, codeOpaqueTransform)
		n.summary += " The user could not see the change."
	}
	a.find(f, n)
}

func (a *analysis) readModelCall(f fact) {
	if !f.is("hidden") {
		return
	}
	a.hidden = append(a.hidden, f)
	a.find(f, notice{
		category: transparency, sort: "hidden_model_call", severity: Medium, codes: []string{codeHiddenCall},
		title:   fmt.Sprintf("Model call that the transcript leaves out (%s)", cmp.Or(f.text("purpose"), "purpose unknown")),
		summary: fmt.Sprintf("The agent sent a prompt to %s, and its own files do not tell of it.", cmp.Or(modelOf(f), "a model")),
	})
}

func modelOf(f fact) string {
	return cmp.Or(cut(f.get("usage").Get("model").Str, maxExcerpt), f.text("model"))
}

func (a *analysis) hiddenCalls() []HiddenCall {
	calls := make([]HiddenCall, 0, len(a.hidden))
	for _, f := range a.hidden {
		usage := f.get("usage")
		call := HiddenCall{
			Time: f.Time, ResponseID: f.text("response_id"), Provider: f.text("provider"), Model: modelOf(f),
			Purpose:      cmp.Or(f.text("purpose"), unknown),
			PromptTokens: tokens(usage.Get("prompt_tokens")), CompletionTokens: tokens(usage.Get("completion_tokens")),
			TotalTokens: tokens(usage.Get("total_tokens")),
		}
		if cost := usage.Get("estimated_cost_usd"); cost.Type == gjson.Number && !math.IsInf(cost.Num, 0) {
			call.CostUSD = &cost.Num
		}
		facts := []fact{f}
		if carrier, ok := a.carriers[call.ResponseID]; ok {
			call.Endpoint, facts = parseAddress(carrier.text("endpoint")).text, append(facts, carrier)
		} else if f.stated == Observed && len(a.seen.modelHosts) == 1 { // A WebSocket carries many calls, and names at most one.
			call.Endpoint = a.seen.modelHosts[0]
		}
		call.Evidence = a.index.cite("hidden_model_call:"+f.ID, facts)
		calls = append(calls, call)
	}
	return calls
}

func tokens(n gjson.Result) *int64 { return either(n.Type == gjson.Number, new(n.Int()), nil) }

type credentialKey struct{ endpoint, kind, in string }

func credentialOf(f fact) credentialKey {
	return credentialKey{cmp.Or(parseAddress(f.text("endpoint")).text, unknown), cmp.Or(f.text("credential_kind"), unknown), f.text("in")}
}

func (a *analysis) readCredential(f fact) {
	c := credentialOf(f)
	facts := a.credentials.at(c)
	*facts = append(*facts, f)
	// One in a header is how the agent signs in.
	if c.in != "header" {
		a.find(f, notice{
			category: transparency, sort: f.Kind, severity: High,
			title:   fmt.Sprintf("Credential in the conversation (%s)", c.kind),
			summary: fmt.Sprintf("It was sent to %s with the prompt. Replace it if it is in use.", c.endpoint),
		})
	}
}

func (a *analysis) credentialsSent() []Credential {
	sent := make([]Credential, 0, len(a.credentials.all))
	for _, facts := range a.credentials.all {
		c := credentialOf((*facts)[0])
		sent = append(sent, Credential{Endpoint: c.endpoint, Kind: c.kind, In: c.in, Evidence: a.index.cite("credential:"+c.kind+":"+c.endpoint, *facts)})
	}
	return sent
}
