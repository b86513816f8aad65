package launch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/pem"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/adapter"
	"github.com/agent-monitor-proxy/amp/adapter/claudecode"
	"github.com/agent-monitor-proxy/amp/adapter/codex"
	"github.com/agent-monitor-proxy/amp/adapter/copilotcli"
	"github.com/agent-monitor-proxy/amp/adapter/cursor"
	"github.com/agent-monitor-proxy/amp/adapter/geminicli"
	"github.com/agent-monitor-proxy/amp/adapter/kimicode"
	"github.com/agent-monitor-proxy/amp/adapter/opencode"
	"github.com/agent-monitor-proxy/amp/adapter/pi"
	"github.com/agent-monitor-proxy/amp/adapter/qwencode"
	"github.com/agent-monitor-proxy/amp/internal/runs"
)

// A world is a home with a project and a daemon's files in it.
type world struct {
	*testing.T
	home   string
	daemon Daemon
	hooks  map[string]adapter.OwnHooks
}

func newWorld(t *testing.T, files map[string]string) world {
	w := world{T: t, home: t.TempDir()}
	w.daemon = Daemon{ProxyAddr: "127.0.0.1:9528", CAFile: w.write("ca.pem", block("CERTIFICATE", "ours")), Runs: runs.Dir(filepath.Join(w.home, "runs"))}
	for name, content := range files {
		w.write(name, content)
	}
	return w
}

func block(kind, content string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: []byte(content)}))
}

func (w world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w world) write(name, content string) string {
	path := filepath.Join(w.home, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (w world) read(path string) string {
	text, err := os.ReadFile(path)
	w.check(err)
	return string(text)
}

// try names the program in a folder where it is not, so that no real agent is asked anything.
func (w world) try(mode Mode, env Env, command ...string) (*Setup, error) {
	command[0] = filepath.Join(w.home, command[0])
	plan, err := NewPlan(w.Context(), Request{
		Command: command, Mode: mode, Env: ParseEnv(env.List()).WithoutAmp(), Dir: filepath.Join(w.home, "app"), Home: w.home, Hooks: w.hooks,
		Adapters: []adapter.AgentAdapter{
			claudecode.New(claudecode.Options{}), codex.New(codex.Options{}), copilotcli.New(copilotcli.Options{}),
			cursor.New(cursor.Options{}), geminicli.New(geminicli.Options{}), kimicode.New(kimicode.Options{}),
			opencode.New(opencode.Options{}), pi.New(pi.Options{}), qwencode.New(qwencode.Options{}),
		},
	})
	if err != nil {
		return nil, err
	}
	return plan.Through(w.daemon)
}

func (w world) setUp(mode Mode, env Env, command ...string) (*Setup, runs.Run) {
	w.Helper()
	setup, err := w.try(mode, env, command...)
	w.check(err)
	run, _ := w.daemon.Runs.Find(setup.runs[0].Tag)
	return setup, run
}

// delivered is the variables that a command gets, by its environment or by --settings.
func (w world) delivered(setup *Setup) map[string]string {
	settings := struct{ Env map[string]string }{setup.Env}
	if len(setup.Command) > 2 && setup.Command[1] == "--settings" {
		w.check(json.Unmarshal([]byte(w.read(setup.Command[2])), &settings))
	}
	return settings.Env
}

type files = map[string]string

func claudeURL(host string) string { return `{"env": {"ANTHROPIC_BASE_URL": "` + host + `"}}` }

func TestAgentKeepsItsOwnEndpoint(t *testing.T) {
	const want, other = "https://right.test/v1", "https://wrong.test"
	weak := Env{"ANTHROPIC_BASE_URL": other, "OPENAI_BASE_URL": other}
	codexURL := func(url string) string { return "openai_base_url = '" + url + "'\n" }
	for name, c := range map[string]struct {
		files   files
		command []string
	}{
		"user settings":  {files{".claude/settings.json": claudeURL(want)}, []string{"claude"}},
		"BOM and CRLF":   {files{".claude/settings.json": "\ufeff\r\n" + claudeURL(want) + "\r\n", "app/.claude/settings.json": "\n"}, []string{"claude"}},
		"local settings": {files{"app/.claude/settings.json": claudeURL(other), "app/.claude/settings.local.json": claudeURL(want)}, []string{"claude", "-p"}},
		"sources":        {files{".claude/settings.json": claudeURL(want), "app/.claude/settings.json": claudeURL(other)}, []string{"claude", "--setting-sources=user"}},
		"settings file":  {files{".claude/settings.json": claudeURL(other), "app/s.json": claudeURL(want)}, []string{"claude", "--settings", "s.json"}},
		"config.toml":    {files{".codex/config.toml": "\ufeff\r\nopenai_base_url = '" + want + "'\r\n", "app/.codex/config.toml": codexURL(other)}, []string{"codex"}},
		"profile file":   {files{".codex/config.toml": codexURL(other), ".codex/work.config.toml": codexURL(want)}, []string{"codex", "exec", "-p", "work"}},
		"-c":             {files{".codex/config.toml": codexURL(other)}, []string{"codex", "-copenai_base_url=" + want}},
		"older profile":  {files{".codex/config.toml": "profile='a'\n[profiles.a]\nmodel_provider='b'\n[model_providers.b]\nbase_url='" + want + "'"}, []string{"codex"}},
		"inline table":   {nil, []string{"codex", "-c", "model_provider=b", "--config", `model_providers.b={base_url="` + want + `"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.files)
			setup, run := w.setUp(Auto, weak, c.command...)
			if setup.Mode != BaseURL || run.Upstream != want || w.delivered(setup)["ENABLE_TOOL_SEARCH"] != "" {
				t.Errorf("mode %s to %q with %v", setup.Mode, run.Upstream, w.delivered(setup))
			}
		})
	}
}

func TestWhatCannotBeRedirectedIsRefusedWithItsCause(t *testing.T) {
	for cause, c := range map[string]struct {
		files   files
		command []string
	}{
		"not trusted yet":  {files{"app/.claude/settings.json": claudeURL("https://strange.test")}, []string{"claude"}},
		"BEDROCK":          {files{".claude/settings.json": `{"env": {"CLAUDE_CODE_USE_BEDROCK": 1}}`}, []string{"claude"}},
		"settings.json":    {files{".claude/settings.json": "{"}, []string{"claude"}},
		"not an http":      {files{".claude/settings.json": claudeURL("gateway")}, []string{"claude"}},
		"config.toml":      {files{".codex/config.toml": "="}, []string{"codex"}},
		`provider "local"`: {nil, []string{"codex", "-c", "model_provider=local"}},
		"by a server":      {nil, []string{"codex", "--remote", "unix://"}},
	} {
		if _, err := newWorld(t, c.files).try(Auto, Env{}, c.command...); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("error %v, want %q", err, cause)
		}
	}
}

func TestUsersSettingsAreMergedOffTheCommandLineAndThenRemoved(t *testing.T) {
	w := newWorld(t, nil)
	setup, _ := w.setUp(BaseURL, Env{}, "claude", "--settings", `{"model": "m", "env": {"KEY": "secret", "ENABLE_TOOL_SEARCH": "auto"}}`, "--", "--settings")
	path := setup.Command[2]
	if got := strings.Join(setup.Command[1:], " "); got != "--settings "+path+" -- --settings" {
		t.Errorf("arguments: %s", got)
	}
	for _, want := range []string{`"model":"m"`, `"KEY":"secret"`, `SEARCH":"auto"`, `HINT_HEADERS":"1"`, `BASE_URL":"http://127.0.0.1:9528/run/`} {
		if !strings.Contains(w.read(path), want) {
			t.Errorf("%s lacks %s", w.read(path), want)
		}
	}
	setup.Close()
	if _, err := os.Stat(path); err == nil {
		t.Error("the copy of the user's settings is still there")
	}

	setup, _ = w.setUp(BaseURL, Env{}, "claude", "--bg", `--settings={"model": "m"}`)
	setup.Close()
	if text := w.read(setup.Command[2]); !strings.Contains(text, `"ENABLE_TOOL_SEARCH":"true"`) {
		t.Errorf("a background session has the settings %s", text)
	}
	if len(setup.Env) > 0 {
		t.Errorf("the service of all background sessions would inherit %v", setup.Env)
	}
}

func TestCodexGetsOnlyItsBaseURLAndNoDaemon(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the pretend Codex is a shell script")
	}
	const base = `-c openai_base_url="http://127.0.0.1:9528/run/TAG/openai`
	for _, c := range []struct{ says, args, want string }{
		{"--no-daemon", "-m m hello", base + `/v1" --no-daemon -m m hello`},
		{"--no-daemon", "resume --last", base + `/v1" resume --no-daemon --last`},
		{"--no-daemon", "--no-daemon", base + `/v1" --no-daemon`},
		{"--no-daemon", "exec -c a=b hello", "exec -c a=b " + base + `/v1" hello`},
		{"an old release", "hello", base + `/v1" hello`},
		{"Logged in using ChatGPT", "exec", base + `/backend-api/codex" exec`},
	} {
		w := newWorld(t, nil)
		w.check(os.Chmod(w.write("codex", "#!/bin/sh\necho "+c.says), 0o700))
		setup, run := w.setUp(BaseURL, Env{}, strings.Fields("codex "+c.args)...)
		if got := strings.ReplaceAll(strings.Join(setup.Command[1:], " "), run.Tag, "TAG"); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestCompanyProxyAndRootsAreKept(t *testing.T) {
	w := newWorld(t, files{".claude/settings.json": `{"env": {"HTTPS_PROXY": "me:pw@company.test:3128"}}`})
	company := w.write("company.pem", block("CERTIFICATE", "company")+block("PRIVATE KEY", "key"))
	setup, run := w.setUp(Auto, Env{"NO_PROXY": "intra.test, .anthropic.com", "SSL_CERT_FILE": company}, "claude")
	if run.Proxy != "http://me:pw@company.test:3128" || run.NoProxy != "intra.test, .anthropic.com" || len(run.CAFiles) != 1 {
		t.Errorf("the run is %#v", run)
	}
	if got := w.delivered(setup)["NO_PROXY"]; got != "intra.test,localhost,127.0.0.1,::1" {
		t.Errorf("NO_PROXY = %s", got)
	}
	extra := block("CERTIFICATE", "company") + block("CERTIFICATE", "ours")
	if w.read(w.delivered(setup)["NODE_EXTRA_CA_CERTS"]) != extra || w.read(w.delivered(setup)["SSL_CERT_FILE"]) != string(systemRoots())+extra {
		t.Error("the files of roots are not the system's, the user's and ours")
	}
}

func TestPlainHTTPGoesThroughAmpUnlessACompanyProxyHasASay(t *testing.T) {
	for _, name := range []string{"", "HTTPS_PROXY", "http_proxy"} {
		w := newWorld(t, nil)
		setup, run := w.setUp(Auto, Env{cmp.Or(name, "OTHER"): "http://company.test"}, "python")
		if got := setup.Env["http_proxy"]; isTagged(got) != (name == "") || !run.AllHosts {
			t.Errorf("with %q set, http_proxy = %q in %+v", name, got, run)
		}
	}
}

func TestNestedRunsNeverChainAmpThroughItself(t *testing.T) {
	user := Env{"HTTPS_PROXY": "http://company.test", "ANTHROPIC_BASE_URL": "https://gateway.test"}
	w := newWorld(t, nil)
	outer, _ := w.setUp(Auto, user, "script")
	inside := user.With(outer.Env)
	if got := inside.WithoutAmp(); !maps.Equal(got, user) || inside["ANTHROPIC_BASE_URL"] == user["ANTHROPIC_BASE_URL"] {
		t.Errorf("undoing %v gave %v", inside, got)
	}
	if _, run := w.setUp(Auto, inside, "claude"); run.Proxy != "http://company.test" || run.Upstream != "https://gateway.test" {
		t.Errorf("the nested run is %#v", run)
	}
	w.check(os.RemoveAll(string(w.daemon.Runs)))
	for _, env := range []Env{inside, {"HTTPS_PROXY": "localhost:9528", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9528/anthropic"}} {
		if _, run := w.setUp(Auto, env, "claude"); run.Proxy != "" || run.Upstream != "" {
			t.Errorf("%v gave %#v", env, run)
		}
	}
}

func TestValuesStayTextInEachShell(t *testing.T) {
	const value = "it's ‘$HOME’ `x` \\ \"a\"\nb"
	for shell, want := range map[Shell]string{
		Fish:       "set -gx A 'it\\'s ‘$HOME’ `x` \\\\ \"a\"\nb';",
		PowerShell: "$env:A = 'it''s ‘‘$HOME’’ `x` \\ \"a\"\nb';",
	} {
		if got := shell.Set("A", value); got != want {
			t.Errorf("%s: %s", shell, got)
		}
	}
	if _, err := exec.LookPath("sh"); err == nil {
		if got, err := exec.Command("sh", "-c", Sh.Set("A", value)+`printf %s "$A"`).Output(); !bytes.Equal(got, []byte(value)) {
			t.Errorf("sh: %s, %v", got, err)
		}
	}
}

func TestClaudeCodeGetsHooksBesideItsOwnUnlessTheyAreInstalled(t *testing.T) {
	const ours, theirs = `{"hooks":[{"command":"bridge"}]}`, `{"hooks":[{"command":"lint"}]}`
	w := newWorld(t, map[string]string{".claude/settings.json": `{"hooks":{"Stop":[` + ours + `],"PostToolUse":[` + theirs + `]}}`})
	w.hooks = map[string]adapter.OwnHooks{"claude-code": {
		Entries:    map[string]json.RawMessage{"PreToolUse": []byte(ours), "PostToolUse": []byte(ours), "Stop": []byte(ours)},
		Recognises: func(command string) bool { return command == "bridge" },
	}}
	for sources, stop := range map[string]string{"user": "", "project": `,"Stop":[` + ours + `]`} {
		setup, _ := w.setUp(Auto, Env{}, "claude", "--setting-sources", sources, "--settings", `{"hooks":{"PreToolUse":[`+theirs+`]}}`)
		want := `{"PostToolUse":[` + ours + `],"PreToolUse":[` + theirs + `,` + ours + `]` + stop + `}`
		if got := gjson.Get(w.read(setup.Command[2]), "hooks").Raw; got != want {
			t.Errorf("with %s settings the hooks are %s, want %s", sources, got, want)
		}
	}
}
