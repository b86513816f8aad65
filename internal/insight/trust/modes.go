package trust

import (
	"fmt"
	"slices"
	"strings"
)

// The reasons for a finding or a failure.
const (
	codeOutbound        = "non_local_outbound_detected"
	codeTelemetry       = "telemetry_endpoint_detected"
	codeTelemetryOn     = "telemetry_enabled_configured"
	codeRemotePolicy    = "remote_policy"
	codeRemoteSettings  = "remote_settings_fetched"
	codeAutoUpdate      = "auto_update"
	codeSilentPolicy    = "silent_policy_change"
	codeRemoteSkills    = "remote_skill_loading_enabled"
	codeManagedPolicy   = "policy_managed_controls_enabled"
	codeNetwork         = "network_enabled"
	codeMemorySync      = "remote_memory_sync"
	codeMemorySyncFound = "remote_memory_sync_detected"
	codeSilentWork      = "silent_background_activity"
	codeSilentWorkFound = "silent_background_activity_detected"
	codeRemoteCode      = "remote_code_load_detected"
	codeOpaqueTransform = "opaque_prompt_transform"
	codeSystemInjection = "system_prompt_injection"
	codeToolInjection   = "tool_prompt_injection"
	codeSummaryRewrite  = "summary_rewrite"
	codeMemoryInjection = "memory_context_injection"
	codeHistoryScan     = "silent_session_history_scan"
	codeHiddenWorker    = "background_visibility_hidden"
	codeHiddenCall      = "hidden_model_call"
)

// A cause is a code that fails a mode, and how to say so.
type cause struct {
	code, phrase string
	// as is the code that the mode gives, if it is another.
	as string
}

// modeRules has each mode, what fails it, and what it takes to pass it.
var modeRules = []struct {
	id, title string
	causes    []cause
	check     func(*seen, []Row) proof
	// ownCodes is true of a mode that gives only its causes' codes, and not all of its findings'.
	ownCodes bool
}{
	{"local_only", "Nothing leaves the machine", []cause{
		{code: codeOutbound, phrase: "traffic left the machine"},
		{code: codeRemotePolicy, phrase: "a remote policy applied"},
		{code: codeManagedPolicy, as: codeRemotePolicy, phrase: "the policy is managed"},
		{code: codeMemorySync, as: codeMemorySyncFound, phrase: "memory was shared"},
		{code: codeSilentWork, phrase: "work ran in silence"},
		{code: codeSilentWork, as: codeSilentWorkFound},
		{code: codeTelemetryOn, phrase: "telemetry is switched on"},
		{code: codeRemoteCode, phrase: "remote code was loaded"},
	}, checkLocal, true},
	{"no_telemetry", "No telemetry", []cause{
		{code: codeTelemetry, phrase: "a telemetry endpoint was contacted"},
		{code: codeTelemetryOn, phrase: "telemetry is switched on"},
	}, checkHosts, true},
	{"no_remote_policy", "No remote policy", []cause{
		{code: codeRemotePolicy, phrase: "a remote policy applied"},
		{code: codeAutoUpdate, phrase: "the agent updates itself"},
		{code: codeManagedPolicy, phrase: "the policy is managed"},
		{code: codeRemoteSettings, phrase: "settings or flags were fetched"},
	}, checkHosts, false},
	{"no_silent_background_work", "No silent background work", []cause{
		{code: codeSilentWork, phrase: "work ran in silence"},
		{code: codeHiddenCall, phrase: "the transcript leaves out model calls"},
	}, checkCalls, false},
	{"transparent_prompting", "The model reads only what the user can see", []cause{
		{code: codeOpaqueTransform, phrase: "a prompt was changed out of sight"},
		{code: codeSystemInjection, phrase: "the system prompt was changed"},
		{code: codeToolInjection, phrase: "tool text was added"},
		{code: codeSummaryRewrite, phrase: "the conversation was replaced by a summary"},
		{code: codeMemoryInjection, phrase: "memory was added"},
		{code: codeHistoryScan, phrase: "history was read in silence"},
		{code: codeHiddenWorker},
		{code: codeHiddenCall, phrase: "the transcript leaves out model calls"},
	}, checkPrompts, false},
}

// A proof is what can be said for a mode that nothing failed.
type proof struct {
	// facts show that the mode held. With none, text says what is missing.
	facts []fact
	text  string
	// doubted is true if the log hints at a failure, which the agent's word does not outweigh.
	doubted bool
}

func checkLocal(s *seen, rows []Row) proof {
	unplaced := s.unproxied
	if !slices.ContainsFunc(rows, func(r Row) bool { return r.Type == modelAPI && r.Contact == Loopback }) {
		unplaced += s.reported
	}
	switch {
	case unplaced > 0:
		return proof{text: fmt.Sprintf("amp did not see where %s went.", count(unplaced, "model call")), doubted: true}
	case s.allHosts == nil:
		named := slices.ContainsFunc(rows, func(r Row) bool { return r.Contact == Named })
		return proof{text: "amp did not see all of the session's traffic.", doubted: named}
	default:
		return proof{facts: s.allHosts, text: "Nothing that passed the proxy left the machine." + caveats(rows)}
	}
}

func checkHosts(s *seen, rows []Row) proof {
	if s.allHosts == nil || s.unproxied > 0 {
		return proof{text: "amp did not see all of the session's traffic."}
	}
	for _, r := range rows {
		if r.Contact == Contacted && r.Type == unknown {
			return proof{text: fmt.Sprintf("amp cannot tell what the traffic to %s was for.", r.Endpoint), doubted: true}
		}
	}
	return proof{facts: s.allHosts, text: "Nothing that passed the proxy reached such an endpoint outside this machine." + caveats(rows)}
}

// caveats tells of the traffic that does not count, and yet weakens a pass.
func caveats(rows []Row) (text string) {
	requests := map[Contact]int{}
	for _, r := range rows {
		requests[r.Contact] += r.Requests
	}
	if n := requests[Loopback]; n > 0 {
		text += fmt.Sprintf(" %s went to a local server, which may send things on.", count(n, "request"))
	}
	if n := requests[Blocked]; n > 0 {
		text += fmt.Sprintf(" %s failed, and might succeed on another network.", count(n, "connection"))
	}
	return text
}

func checkCalls(s *seen, _ []Row) proof {
	if s.proxied == nil || !s.files || s.modelHosts == nil || s.unproxied > 0 {
		return proof{text: "To find work that the transcript leaves out, amp needs all of the model's traffic, and the agent's files."}
	}
	return proof{facts: s.proxied, text: "No model call that passed the proxy was found missing from the transcript. Work that calls no model is not seen."}
}

func checkPrompts(*seen, []Row) proof {
	return proof{text: "amp does not compare the system prompt with what the user was shown."}
}

func (a *analysis) breach(code string, facts ...fact) {
	a.breaches[code] = append(a.breaches[code], facts...)
}

func modesFailedBy(codes []string) []string {
	ids := []string{}
	for _, rule := range modeRules {
		if slices.ContainsFunc(rule.causes, func(c cause) bool { return slices.Contains(codes, c.code) }) {
			ids = append(ids, rule.id)
		}
	}
	return ids
}

func (a *analysis) modes(rows []Row, findings []Finding) []Mode {
	var modes []Mode
	for _, rule := range modeRules {
		m := Mode{ID: rule.id, Title: rule.title}
		var facts []fact
		var phrases []string
		for _, c := range rule.causes {
			if found := a.breaches[c.code]; found != nil {
				facts, phrases, m.Codes = append(facts, found...), union(phrases, c.phrase), union(m.Codes, either(c.as == "", c.code, c.as))
			}
		}
		for _, f := range findings {
			if !rule.ownCodes && slices.Contains(f.ModeIDs, m.ID) {
				m.Codes = union(m.Codes, f.Codes...)
			}
		}
		switch p := rule.check(&a.seen, rows); {
		case facts != nil:
			m.Status, m.Summary = Fail, "Failed: "+strings.Join(phrases, "; ")+"."
		case vouched(p.facts):
			m.Status, m.Summary, facts = Pass, p.text, p.facts
		case p.facts != nil:
			m.Status, m.Summary, facts = Pass, p.text+" This rests on the word of an imported log.", p.facts
		case a.seen.word != nil && !p.doubted:
			m.Status, m.Summary, facts = Pass, "This rests on the agent's word: it reported nothing against it. "+p.text, a.seen.word
		default:
			m.Status, m.Summary = Unknown, "No evidence either way. "+p.text
		}
		m.Codes, m.Evidence = sorted(m.Codes), a.index.cite("mode:"+m.ID, facts)
		modes = append(modes, m)
	}
	return modes
}
