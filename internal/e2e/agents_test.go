//go:build agents && linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"time"
)

// An agent is one way to run a real agent, and what its screen and keys are.
type agent struct {
	name string
	// typ is amp's name for it.
	typ  string
	argv []string
	// resume follows argv to continue the latest session.
	resume []string
	// inDaemon is true where the process is only a client of a daemon.
	inDaemon bool
	// guessesWaiting is true where no file tells of a permission prompt.
	guessesWaiting bool
	// hidesReasoning is true where no file tells reasoning from other output.
	hidesReasoning bool

	// ready and asksPermission are text on its screen.
	ready, asksPermission string
	// asksTrust is shown before it first works in a folder.
	asksTrust string
	// exitKey, pressed twice, ends an agent whose menu can take "/exit" for another command.
	exitKey string
	// planMode is shown by an agent that asks questions only in that mode.
	planMode   string
	newSession string
}

var (
	claudePrint = agent{name: "claude-p", typ: "claude-code", argv: []string{"claude", "-p"}, resume: []string{"--continue"}}
	codexExec   = agent{name: "codex-exec", typ: "codex", argv: []string{"codex", "exec", "--skip-git-repo-check"}, resume: []string{"resume", "--last"}}
	// The default model calls tools from JavaScript; this one calls them directly.
	codexExecDirect = agent{name: "codex-exec-direct-tools", typ: "codex", argv: slices.Concat(codexExec.argv, []string{"-m", "gpt-5.5"})}

	claudeTUI = agent{
		name: "claude", typ: "claude-code", argv: []string{"claude"},
		ready: "for shortcuts", asksPermission: "Do you want", newSession: "/clear",
	}
	codexTUI = agent{
		name: "codex-no-daemon", typ: "codex", argv: []string{"codex", "--no-daemon"}, guessesWaiting: true,
		ready: "for shortcuts", asksPermission: "Would you like", planMode: "Plan mode (shift+tab", newSession: "/new",
	}
	codexThread = agent{
		name: "codex-daemon", typ: "codex", argv: []string{"codex"}, guessesWaiting: true, inDaemon: true,
		ready: codexTUI.ready, asksPermission: codexTUI.asksPermission,
	}

	headless = []agent{claudePrint, codexExec}
	// selfHosted leaves out the daemon, whose first start copies 400 MB.
	selfHosted  = []agent{claudeTUI, codexTUI}
	interactive = []agent{codexThread, claudeTUI, codexTUI}
)

// run starts a headless agent with its arguments, of which the last is the prompt.
func (m *machine) run(a agent, args ...string) *process {
	m.Helper()
	return m.start(slices.Concat(a.argv, args)...)
}

// madeUp is in every key that the agents and SDKs are given.
const madeUp = "made-up"

func (m *machine) setUpClaude(providerURL string) {
	// Claude Code remembers an approved key by its last 20 characters.
	const keyEnd = "00000000000000000000"
	m.Setenv("ANTHROPIC_API_KEY", "sk-ant-api03-"+madeUp+"-"+keyEnd)
	m.Setenv("ANTHROPIC_BASE_URL", providerURL)
	m.Setenv("CLAUDE_CODE_MAX_RETRIES", "1")
	m.Setenv("CLAUDE_CODE_TMPDIR", m.home+"/tmp")
	m.Setenv("DISABLE_AUTOUPDATER", "1")
	m.write(".claude.json", fmt.Sprintf(`{
		"hasCompletedOnboarding": true, "hasSeenAutoDefaultNudge": true, "theme": "dark",
		"customApiKeyResponses": {"approved": [%q]},
		"projects": {%q: {"hasTrustDialogAccepted": true}}
	}`, keyEnd, m.project))
	m.write(".claude/settings.json", fmt.Sprintf(`{"permissions": {"defaultMode": "default", "allow": ["Agent", "Bash(%s)"]}}`, job))
}

// setUpCodex leaves Codex with its vendor's endpoint if providerURL is empty.
func (m *machine) setUpCodex(providerURL string) {
	var endpoint string
	if providerURL != "" {
		endpoint = fmt.Sprintf("openai_base_url = %q", providerURL+"/v1")
	}
	m.write(".codex/auth.json", `{"auth_mode": "apikey", "OPENAI_API_KEY": "sk-`+madeUp+`"}`)
	m.write(".codex/config.toml", fmt.Sprintf(`%s
check_for_update_on_startup = false

[analytics]
enabled = false

[tui]
animations = false

[projects.%q]
trust_level = "trusted"
`, endpoint, m.project))
}

// logInWithChatGPT gives Codex an unsigned token in place of its key.
func (m *machine) logInWithChatGPT() {
	claims := fmt.Sprintf(`{"exp": %d, "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "account", "chatgpt_user_id": "user"}}`,
		time.Now().AddDate(1, 0, 0).Unix())
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "." + madeUp
	m.write(".codex/auth.json", fmt.Sprintf(`{"auth_mode": "chatgpt", "last_refresh": %q,
		"tokens": {"id_token": %[2]q, "access_token": %[2]q, "refresh_token": %[2]q, "account_id": "account"}}`, time.Now().Format(time.RFC3339), token))
}
