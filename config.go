package amp

import "time"

// Config is amp's settings, with the keys of config.yaml. Start from
// [DefaultConfig].
type Config struct {
	// DataDir holds history, the owner's token and the lock that keeps a second
	// daemon out. If it is empty, nothing is written to disk.
	DataDir   string          `koanf:"dataDir"`
	Server    ServerConfig    `koanf:"server"`
	Discovery DiscoveryConfig `koanf:"discovery"`
	Proxy     ProxyConfig     `koanf:"proxy"`
	// Adapters holds the settings of each built-in adapter, by agent type.
	Adapters map[string]AdapterConfig `koanf:"adapters"`
	History  HistoryConfig            `koanf:"history"`
	Prices   PricesConfig             `koanf:"prices"`
	Guard    GuardConfig              `koanf:"guard"`
	Notify   NotifyConfig             `koanf:"notify"`
	Traces   TracesConfig             `koanf:"traces"`
	Audit    AuditConfig              `koanf:"audit"`
	Forward  ForwardConfig            `koanf:"forward"`
	Privacy  PrivacyConfig            `koanf:"privacy"`
	Logging  LoggingConfig            `koanf:"logging"`
}

// ServerConfig is the listener for REST, SSE and WebSocket.
type ServerConfig struct {
	// Enabled is false for an embedder that wants no listener, not even the proxy's.
	Enabled bool   `koanf:"enabled"`
	Host    string `koanf:"host"`
	// Port is chosen by the system if it is zero.
	Port int `koanf:"port"`
	// ProxyPort is the proxy's, always on loopback. It is chosen by the system if it is zero.
	ProxyPort int `koanf:"proxyPort"`
	// Dialect is "0.2" for the states and events of Agent Monitor Proxy 0.2, or empty for amp's own.
	Dialect string `koanf:"dialect"`
	// Auth says which reads need the owner's token: "history", "all" or "none".
	Auth string `koanf:"auth"`
	// AllowedOrigins may read, beside loopback and desktop applications.
	AllowedOrigins []string `koanf:"allowedOrigins"`
	// ExtraListeners lists more ports, as "9471" for the API or "proxy:9473" for the proxy.
	ExtraListeners []string `koanf:"extraListeners"`
	// MasterKey manages projects, beside the owner's token.
	MasterKey string `koanf:"masterKey" env:"MASTER_API_KEY"`
	// Token is the owner's, in place of the data folder's, so that replicas share one.
	Token string    `koanf:"token"`
	TLS   TLSConfig `koanf:"tls"`
	// BehindProxy says that other machines reach amp through a proxy, which does the TLS.
	BehindProxy bool `koanf:"behindProxy"`
	// RateLimit is the requests a second of each project's key, where other
	// machines can connect. Zero is no limit.
	RateLimit int `koanf:"rateLimit"`
}

// TracesConfig is the traces that programs report.
type TracesConfig struct {
	// Dirs lists folders of span files to follow.
	Dirs []string `koanf:"dirs"`
	// ProxyKey is the key of the project that gets the proxy's requests with a
	// trace id and no key of their own. Without it they are the owner's.
	ProxyKey string `koanf:"proxyKey" env:"AGENTLENS_API_KEY"`
	// Export sends history on as spans.
	Export ExportConfig `koanf:"export"`
}

// AuditConfig is the sessions that agents record of themselves, and those that come as logs.
type AuditConfig struct {
	// SessionsDir is a folder whose logs are imported, and to which recorded sessions are copied.
	SessionsDir string `koanf:"sessionsDir" env:"AL_SESSIONS_DIR,MCP_AL_SESSIONS_DIR"`
	// Listener is one more address for the API.
	Listener AuditListenerConfig `koanf:"listener"`
	// Auto describes a session that a recorder opens by itself.
	Auto AutoSessionConfig `koanf:"auto"`
	// FingerprintMinConfidence is how sure a raw log's match with a session must be, from 0 to 1.
	FingerprintMinConfidence float64 `koanf:"fingerprintMinConfidence" env:"AL_INGEST_FINGERPRINT_MIN_CONFIDENCE,MCP_AL_INGEST_FINGERPRINT_MIN_CONFIDENCE"`
	// FingerprintMaxWindowHours is how far apart in time the two may be.
	FingerprintMaxWindowHours float64 `koanf:"fingerprintMaxWindowHours" env:"AL_INGEST_FINGERPRINT_MAX_WINDOW_HOURS,MCP_AL_INGEST_FINGERPRINT_MAX_WINDOW_HOURS"`
}

// AuditListenerConfig is where clients of the audit API look for it, beside amp's own port.
type AuditListenerConfig struct {
	Enabled bool `koanf:"enabled" env:"AL_DASHBOARD_ENABLED,MCP_AL_DASHBOARD_ENABLED"`
	// Host is server.host if it is empty.
	Host string `koanf:"host" env:"AL_DASHBOARD_HOST,MCP_AL_DASHBOARD_HOST"`
	// Port is zero for no listener.
	Port int `koanf:"port" env:"AL_DASHBOARD_PORT,MCP_AL_DASHBOARD_PORT"`
}

// AutoSessionConfig is what the start of an automatic session says.
type AutoSessionConfig struct {
	Goal       string `koanf:"goal" env:"AL_AUTO_GOAL,MCP_AL_AUTO_GOAL"`
	UserPrompt string `koanf:"userPrompt" env:"AL_AUTO_USER_PROMPT,MCP_AL_AUTO_USER_PROMPT"`
	Repo       string `koanf:"repo" env:"AL_AUTO_REPO,MCP_AL_AUTO_REPO"`
	Branch     string `koanf:"branch" env:"AL_AUTO_BRANCH,MCP_AL_AUTO_BRANCH"`
}

// DiscoveryConfig is the search for running agents.
type DiscoveryConfig struct {
	Enabled bool `koanf:"enabled"`
	// Interval is the time between scans that no change on disk has called for.
	Interval time.Duration `koanf:"interval"`
	// WatchConfigDirs scans at once when an agent's folder changes.
	WatchConfigDirs bool `koanf:"watchConfigDirs"`
}

// ProxyConfig is the proxy that reads agents' traffic with their providers.
type ProxyConfig struct {
	Enabled bool `koanf:"enabled"`
	// TargetHosts lists the hosts whose TLS is opened, beside the providers' own.
	TargetHosts []string `koanf:"targetHosts"`
	// Upstreams replaces a provider's scheme and host, by the provider's name.
	Upstreams map[string]string `koanf:"upstreams"`
	// Chain is the URL of a company proxy to go through. If it is empty, the
	// daemon's HTTPS_PROXY, HTTP_PROXY and NO_PROXY decide.
	Chain string `koanf:"chain"`
}

// AdapterConfig is the settings of one agent type.
type AdapterConfig struct {
	Enabled bool `koanf:"enabled"`
	// Roots lists folders to read beside the agent's usual one.
	Roots []string `koanf:"roots"`
	// ControlSocket lets amp connect to the agent's own daemon, where it has
	// one, for exact states.
	ControlSocket bool `koanf:"controlSocket"`
}

// HistoryConfig is the stored history.
type HistoryConfig struct {
	Enabled bool `koanf:"enabled"`
	// URL is a PostgreSQL database, as postgres://…. With none, history is a file in the data folder.
	URL string `koanf:"url"`
	// Retention is how long records are kept. Zero keeps them for ever.
	Retention time.Duration `koanf:"retention"`
}

// PricesConfig is where prices come from, beside the built-in table.
type PricesConfig struct {
	// URL is a price list in the format of LiteLLM's registry.
	URL string `koanf:"url"`
	// Refresh is "auto" to fetch that list after meeting an unpriced model, at
	// most daily, or "off". The amp command defaults to "auto".
	Refresh string `koanf:"refresh"`
	// OverrideFile holds the user's own prices, which beat all others.
	OverrideFile string `koanf:"overrideFile"`
}

// GuardConfig is what amp does about loops and spending.
type GuardConfig struct {
	// LoopThreshold is how many times round make a loop.
	LoopThreshold int `koanf:"loopThreshold" env:"LOOP_DETECTION_THRESHOLD"`
	// OnLoop and OnBudget are "notify", or "halt" to hold the agent as well.
	OnLoop   string `koanf:"onLoop"`
	OnBudget string `koanf:"onBudget"`
	// HoldLimit is how long a held agent waits before its turn is ended.
	HoldLimit time.Duration `koanf:"holdLimit"`
	Budget    BudgetConfig  `koanf:"budget"`
}

// BudgetConfig limits spending. Zero is no limit. A project's limit is for a
// day, and days are local.
type BudgetConfig struct {
	SessionUSD    float64 `koanf:"sessionUsd"`
	ProjectUSD    float64 `koanf:"projectUsd"`
	DailyUSD      float64 `koanf:"dailyUsd"`
	SessionTokens int64   `koanf:"sessionTokens"`
	ProjectTokens int64   `koanf:"projectTokens"`
	DailyTokens   int64   `koanf:"dailyTokens"`
	// WarnAt is the share of a limit at which a warning is sent.
	WarnAt float64 `koanf:"warnAt"`
}

// NotifyConfig is where amp tells its user of what needs them. It is off until
// a place is named.
type NotifyConfig struct {
	Desktop  bool            `koanf:"desktop"`
	Webhooks []WebhookConfig `koanf:"webhooks"`
	// Events is some of "waiting", "completed", "loop", "budget" and "quota".
	Events []string `koanf:"events"`
	// QuotaPercent is the use of a quota at which it is told of.
	QuotaPercent float64 `koanf:"quotaPercent"`
}

// WebhookConfig is one URL to post notifications to.
type WebhookConfig struct {
	URL string `koanf:"url"`
	// Format is "json", which is the default, "slack" or "ntfy".
	Format string `koanf:"format"`
}

// PrivacyConfig limits the text that amp shows and keeps.
type PrivacyConfig struct {
	// Feed is "preview" for short redacted text in live routes and events, or "none".
	Feed string `koanf:"feed"`
	// Store is how much text history keeps: "full", "preview" or "none".
	Store string `koanf:"store"`
}

// LoggingConfig is the log of the amp command. An embedder passes [WithLogger].
type LoggingConfig struct {
	// Level is "debug", "info", "warn" or "error".
	Level string `koanf:"level"`
	// File receives the log in place of standard error.
	File string `koanf:"file"`
}

// DefaultConfig returns the settings of an amp with no configuration. It has
// no DataDir: the amp command gives it the user's.
func DefaultConfig() Config {
	cfg := Config{
		Server:    ServerConfig{Enabled: true, Host: "127.0.0.1", Port: 9527, ProxyPort: 9528, Auth: "history", RateLimit: 200},
		Discovery: DiscoveryConfig{Enabled: true, Interval: 5 * time.Second, WatchConfigDirs: true},
		Proxy:     ProxyConfig{Enabled: true, Upstreams: map[string]string{}},
		Adapters:  map[string]AdapterConfig{},
		Privacy:   PrivacyConfig{Feed: "preview", Store: "full"},
		History:   HistoryConfig{Enabled: true},
		Prices:    PricesConfig{URL: "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json", Refresh: "off"},
		Guard:     GuardConfig{LoopThreshold: 3, OnLoop: "notify", OnBudget: "notify", HoldLimit: 30 * time.Minute, Budget: BudgetConfig{WarnAt: 0.8}},
		Notify:    NotifyConfig{Events: []string{"waiting", "completed", "loop", "budget", "quota"}, QuotaPercent: 90},
		Forward:   ForwardConfig{Text: "none"},
		Traces:    TracesConfig{Export: ExportConfig{Text: "none", Interval: 5 * time.Second}},
		Logging:   LoggingConfig{Level: "info"},
		Audit: AuditConfig{
			Listener:                  AuditListenerConfig{Enabled: true},
			Auto:                      AutoSessionConfig{Goal: "Agent task execution", UserPrompt: "Auto-instrumented run"},
			FingerprintMinConfidence:  0.62,
			FingerprintMaxWindowHours: 72,
		},
	}
	for _, agent := range builtIns() {
		cfg.Adapters[agent.agentType] = AdapterConfig{Enabled: true}
	}
	return cfg
}
