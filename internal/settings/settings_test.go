package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp"
)

// load reads file as dir/config.yaml, with dir/home as the home folder.
func load(t *testing.T, dir, file string, env, flags map[string]string) (amp.Config, error) {
	t.Helper()
	path := filepath.Join(dir, "config.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var environ []string
	for name, value := range env {
		environ = append(environ, name+"="+value)
	}
	return Load(amp.DefaultConfig(), Sources{File: path, Environ: environ, Flags: flags, Home: filepath.Join(dir, "home")})
}

func TestSourcesChangeOnlyWhatTheyName(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	port := func(n int) func(*amp.Config) { return func(c *amp.Config) { c.Server.Port = n } }
	interval := func(d time.Duration) func(*amp.Config) { return func(c *amp.Config) { c.Discovery.Interval = d } }
	roots := func(roots ...string) func(*amp.Config) {
		return func(c *amp.Config) { c.Adapters["claude-code"] = amp.AdapterConfig{Enabled: true, Roots: roots} }
	}
	socket := func(c *amp.Config) { c.Adapters["codex"] = amp.AdapterConfig{Enabled: true, ControlSocket: true} }
	webhooks := func(list ...amp.WebhookConfig) func(*amp.Config) {
		return func(c *amp.Config) { c.Notify.Webhooks = list }
	}
	nothing := func(*amp.Config) {}
	type vars = map[string]string

	for name, test := range map[string]struct {
		file       string
		env, flags vars
		change     func(*amp.Config)
	}{
		"empty file":              {change: nothing},
		"comments only":           {file: "# none yet\n", change: nothing},
		"keys with no value":      {file: "server:\n  port:\nadapters:\n  codex:\n", change: nothing},
		"file":                    {file: "server:\n  port: 1\n", change: port(1)},
		"environment over file":   {file: "server: {port: 1}", env: vars{"AMP_SERVER_PORT": "2"}, change: port(2)},
		"flag over environment":   {env: vars{"AMP_SERVER_PORT": "2"}, flags: vars{"server.port": "3"}, change: port(3)},
		"alias over file":         {file: "server: {masterKey: a}", env: vars{"MASTER_API_KEY": "b"}, change: func(c *amp.Config) { c.Server.MasterKey = "b" }},
		"own variable over alias": {env: vars{"LOOP_DETECTION_THRESHOLD": "4", "AMP_GUARD_LOOPTHRESHOLD": "5"}, change: func(c *amp.Config) { c.Guard.LoopThreshold = 5 }},
		"key for the proxy":       {env: vars{"AGENTLENS_API_KEY": "al_1"}, change: func(c *amp.Config) { c.Traces.ProxyKey = "al_1" }},
		"first alias over second": {env: vars{"AL_AUTO_GOAL": "a", "MCP_AL_AUTO_GOAL": "b"}, change: func(c *amp.Config) { c.Audit.Auto.Goal = "a" }},
		"folder of audit logs":    {env: vars{"MCP_AL_SESSIONS_DIR": "~/logs"}, change: func(c *amp.Config) { c.Audit.SessionsDir = in("home/logs") }},
		"audit port is one more":  {env: vars{"AL_DASHBOARD_PORT": "4317"}, change: func(c *amp.Config) { c.Audit.Listener.Port = 4317 }},
		"other apps' variables":   {env: vars{"APP_PORT": "3000", "APP_CORS_ORIGINS": "*"}, change: nothing},
		"extra listeners":         {file: "server: {extraListeners: [9471, proxy:9473]}", change: func(c *amp.Config) { c.Server.ExtraListeners = []string{"9471", "proxy:9473"} }},
		"unknown variables":       {env: vars{"AMP_API_KEY": "x", "AMP_SERVER": "x", "AMP_SERVER_PORT": ""}, change: nothing},
		"BOM, CRLF, blank lines":  {file: "\ufeff\r\nserver:\r\n\r\n  port: 1 \r\n", change: port(1)},
		"document markers":        {file: "---\nserver: {port: 1}\n---\n", change: port(1)},
		"dotted key":              {file: `server.port: "1"`, change: port(1)},
		"days":                    {file: "history: {retention: 90d}", change: func(c *amp.Config) { c.History.Retention = 90 * 24 * time.Hour }},
		"days and hours":          {file: "discovery: {interval: 1.5d2h}", change: interval(38 * time.Hour)},
		"off is a word":           {file: "prices: {refresh: off, url: off}", change: func(c *amp.Config) { c.Prices.Refresh, c.Prices.URL = "off", "off" }},
		"duration":                {file: "discovery: {interval: 1m30s}", change: interval(90 * time.Second)},
		"bare milliseconds":       {file: "discovery: {interval: 2500}", change: interval(2500 * time.Millisecond)},
		"variable's milliseconds": {env: vars{"AMP_DISCOVERY_INTERVAL": "250"}, change: interval(250 * time.Millisecond)},
		"part of an adapter":      {file: "adapters: {codex: {controlSocket: yes}}", change: socket},
		"adapter's variable":      {env: vars{"AMP_ADAPTERS_CODEX_CONTROLSOCKET": "true"}, change: socket},
		"paths":                   {file: "adapters: {claude-code: {roots: [~/a, b]}}", change: roots(in("home/a"), in("b"))},
		"one path for a list":     {file: "adapters:\n  claude-code:\n    roots: a,b\n", change: roots(in("a,b"))},
		"hyphen left out":         {env: vars{"AMP_ADAPTERS_CLAUDECODE_ROOTS": "~/a, ~"}, change: roots(in("home/a"), in("home"))},
		"hyphen as underscore": {
			env:    vars{"AMP_ADAPTERS_CLAUDE_CODE_ROOTS": in("a") + string(os.PathListSeparator) + in("b")},
			change: roots(in("a"), in("b")),
		},
		"dialect with no quotes": {file: "server:\n  dialect: 0.2\n", change: func(c *amp.Config) { c.Server.Dialect = "0.2" }},
		"any name in an open map": {
			file:   "proxy:\n  upstreams:\n    a: http://a.example\n    b: http://old.example\n    unset:\n",
			env:    vars{"AMP_PROXY_UPSTREAMS_B": "http://b.example/?x=1"},
			change: func(c *amp.Config) { c.Proxy.Upstreams = vars{"a": "http://a.example", "b": "http://b.example/?x=1"} },
		},
		"budgets": {
			file: "guard: {budget: {sessionUsd: 2.5, dailyUsd: 20, dailyTokens: 9007199254740993}}",
			env:  vars{"AMP_GUARD_BUDGET_WARNAT": ".5"},
			change: func(c *amp.Config) {
				c.Guard.Budget = amp.BudgetConfig{SessionUSD: 2.5, DailyUSD: 20, DailyTokens: 1<<53 + 1, WarnAt: 0.5}
			},
		},
		"items with keys, or only a value": {
			file:   "notify:\n  webhooks:\n    - url: http://a.example/x,y\n      format: slack\n    -\n    - http://b.example\n",
			change: webhooks(amp.WebhookConfig{URL: "http://a.example/x,y", Format: "slack"}, amp.WebhookConfig{URL: "http://b.example"}),
		},
		"one item for a list": {
			file:   "notify: {webhooks: {url: 'http://a.example', format: ntfy}}",
			change: webhooks(amp.WebhookConfig{URL: "http://a.example", Format: "ntfy"}),
		},
		"a variable's items replace the file's": {
			file:   "notify: {webhooks: [{url: 'http://old.example', format: ntfy}]}",
			env:    vars{"AMP_NOTIFY_WEBHOOKS": "http://a.example:1/?x=1, http://b.example"},
			change: webhooks(amp.WebhookConfig{URL: "http://a.example:1/?x=1"}, amp.WebhookConfig{URL: "http://b.example"}),
		},
		"origins keep their colons": {
			env:    vars{"AMP_SERVER_ALLOWEDORIGINS": "https://a.example:1,https://b.example"},
			change: func(c *amp.Config) { c.Server.AllowedOrigins = []string{"https://a.example:1", "https://b.example"} },
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := amp.DefaultConfig()
			test.change(&want)
			got, err := load(t, dir, test.file, test.env, test.flags)
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, want)
			}
		})
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		"server: {prot: 1}":                    `unknown key "server.prot"; the nearest known one is "server.port"`,
		"sever:":                               `nearest known one is "server"`,
		"port: 1":                              `nearest known one is "server.port"`,
		"data_dir: x":                          `nearest known one is "dataDir"`,
		"server: {allowedorigins: []}":         `nearest known one is "server.allowedOrigins"`,
		"adapters: {claude: {enabled: false}}": `nearest known one is "adapters.claude-code"`,
		"adapters: {codex: {root: x}}":         `nearest known one is "adapters.codex.roots"`,
		`"": {port: 1}`:                        `unknown key`,
		"&loop {\"\": *loop}":                  `unknown key`,
		"\nserver: {port: high}":               `line 2: server.port: "high" is not a whole number`,
		"server: {port: 1.5}":                  `server.port: "1.5" is not a whole number`,
		"server: {port: [1]}":                  `server.port: expected a single value`,
		"server: {enabled: maybe}":             `server.enabled: "maybe" is not true or false`,
		"server: 9527":                         `server: expected indented "key: value" lines`,
		"history: {retention: 999999d}":        `"999999d" is not a duration`,
		"history: {retention: 1h2d}":           `"1h2d" is not a duration`,
		"discovery: {interval: soon}":          `discovery.interval: "soon" is not a duration`,
		"adapters: {codex: {roots: {a: b}}}":   `adapters.codex.roots: expected a list`,
		"server: {port: 1, port: 2}":           `"port" already defined`,
		"proxy: {upstreams: http://a.example}": `proxy.upstreams: expected indented "key: value" lines`,
		"proxy: {upstreams: {a: [b]}}":         `proxy.upstreams.a: expected a single value`,
		"proxy: {upstreams: {a.b: c}}":         `unknown key "proxy.upstreams.a.b"`,
		"notify: {webhooks: [{ulr: x}]}":       `unknown key "notify.webhooks.ulr"; the nearest known one is "notify.webhooks.url"`,
		"notify: {webhooks: [{url: [x]}]}":     `line 1: notify.webhooks.url: expected a single value`,
		"notify: {webhooks: [[x]]}":            `line 1: notify.webhooks: expected indented`,
		"guard: {budget: {dailyUsd: $5}}":      `guard.budget.dailyUsd: "$5" is not a number`,
		"guard: {budget: {dailyUsd: inf}}":     `"inf" is not a number`,
		"just words":                           `expected "key: value" lines`,
		"server:\n\tport: 1":                   `line 2`,
		"server:\n\thost: x":                   `look for a tab`,
		strings.Repeat("#", maxFileBytes+1):    `limit of 64 KiB`,
	} {
		_, err := load(t, t.TempDir(), file, nil, nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.yaml") {
			t.Errorf("%.40q: got %v, want %s", file, err, want)
		}
	}
	_, err := load(t, t.TempDir(), "", map[string]string{"AMP_SERVER_PORT": "x"}, nil)
	if err == nil || !strings.Contains(err.Error(), "AMP_SERVER_PORT: server.port") {
		t.Errorf("bad variable: %v", err)
	}
}

func TestOnlyARequiredFileMustExist(t *testing.T) {
	for _, required := range []bool{false, true} {
		from := Sources{File: filepath.Join(t.TempDir(), "none.yaml"), FileRequired: required}
		if _, err := Load(amp.DefaultConfig(), from); (err != nil) != required {
			t.Errorf("required %v: %v", required, err)
		}
	}
}

func TestNewFieldNeedsNoCodeHere(t *testing.T) {
	type config struct {
		Budget    float64           `koanf:"budget"`
		Upstreams map[string]string `koanf:"upstreams"`
	}
	env := []string{"AMP_BUDGET=1.5", "AMP_UPSTREAMS_A=there"}
	got, err := Load(config{Upstreams: map[string]string{"a": "", "b": "here"}}, Sources{Environ: env})
	if want := (config{1.5, map[string]string{"a": "there", "b": "here"}}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	known := schemaOf("", reflect.ValueOf(amp.DefaultConfig()))
	for section, each := range known.open {
		known.settings[section+".<name>"] = each
	}
	for key := range known.settings {
		if strings.HasPrefix(key, "adapters.") {
			key = "adapters.<type>." + lastName(key)
		}
		if !strings.Contains(string(page), "`"+key+"`") {
			t.Errorf("docs/configuration.md lacks %s", key)
		}
	}
}
