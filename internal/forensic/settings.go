package forensic

// An effect is what a setting does when it is on.
type effect int

const (
	telemetry     effect = iota // sends usage data
	promptsLogged               // adds the conversation to that
	autoUpdate                  // replaces the agent's program
	optOut                      // turns something off; its being off says nothing
	managed                     // is only read from an administrator's file
	remotePolicy                // takes settings from a server
	remoteSkills                // takes plugins or skills from a server
	network                     // lets commands reach the network
	unguarded                   // drops approvals, the sandbox or certificate checks
	changes                     // is worth knowing, such as another system prompt
	destination                 // is an address that traffic is sent to
	mcpServer                   // is a server, named by the path's last part
	plugin                      // likewise
	hookOfEvent                 // is a hook, of the event in the path's second part
	commandAsHook               // is a command that the agent runs by itself
)

// A setting is a path through a file, in which * is any member, or a variable.
// If it lists values it is on only with one of those, and else as [isOn] says.
type setting struct {
	path   string
	effect effect
	values []string
}

func when(values ...string) []string { return values }

// sections are the places in a file where all of [settings] may stand again.
var sections = []string{"projects.*", "profiles.*"}

var settings = []setting{
	// The audit API's own names.
	{"telemetry_enabled", telemetry, nil},
	{"auto_update", autoUpdate, nil},
	{"remote_policy", remotePolicy, nil},
	{"policy_managed", managed, nil},
	{"remote_skill_enabled", remoteSkills, nil},
	{"network_enabled", network, nil},

	// Claude Code: settings.json, managed-settings.json, .claude.json, .mcp.json.
	{"autoUpdates", autoUpdate, nil},
	{"allowManagedHooksOnly", managed, nil},
	{"allowManagedMcpServersOnly", managed, nil},
	{"allowManagedPermissionRulesOnly", managed, nil},
	{"strictKnownMarketplaces", managed, nil},
	{"forceRemoteSettingsRefresh", remotePolicy, nil},
	{"extraKnownMarketplaces", remoteSkills, nil},
	{"enabledPlugins.*", plugin, nil},
	{"permissions.defaultMode", unguarded, when("bypassPermissions")},
	{"enableAllProjectMcpServers", unguarded, nil},
	{"disableAllHooks", optOut, nil},
	{"mcpServers.*", mcpServer, nil},
	{"hooks.*.*.hooks.*", hookOfEvent, nil}, // Codex and Gemini CLI have the same form.
	{"statusLine.command", commandAsHook, nil},
	{"apiKeyHelper", commandAsHook, nil},
	{"otelHeadersHelper", commandAsHook, nil},

	// Codex: config.toml, requirements.toml, hooks.json.
	{"analytics.enabled", telemetry, nil},
	{"otel.exporter", telemetry, nil},
	{"otel.trace_exporter", telemetry, nil},
	{"otel.metrics_exporter", telemetry, nil},
	{"otel.*.*.endpoint", destination, nil},
	{"otel.log_user_prompt", promptsLogged, nil},
	{"check_for_update_on_startup", changes, nil},
	{"allowed_approval_policies", managed, nil},
	{"allowed_sandbox_modes", managed, nil},
	{"allowed_web_search_modes", managed, nil},
	{"approval_policy", unguarded, when("never")},
	{"sandbox_mode", unguarded, when("danger-full-access")},
	{"sandbox_workspace_write.network_access", network, nil},
	{"model_instructions_file", changes, nil},
	{"developer_instructions", changes, nil},
	{"openai_base_url", destination, nil},
	{"chatgpt_base_url", destination, nil},
	{"model_providers.*.base_url", destination, nil},
	{"mcp_servers.*", mcpServer, nil},
	{"notify", commandAsHook, nil},

	// Gemini CLI: settings.json.
	{"telemetry.enabled", telemetry, nil},
	{"telemetry.logPrompts", promptsLogged, nil},
	{"telemetry.otlpEndpoint", destination, nil},
	{"privacy.usageStatisticsEnabled", telemetry, nil},
	{"usageStatisticsEnabled", telemetry, nil},
	{"general.enableAutoUpdate", autoUpdate, nil},
	{"general.disableAutoUpdate", optOut, nil},
	{"admin.secureModeEnabled", managed, nil},
	{"mcpServers.*.trust", unguarded, nil},
	{"tools.discoveryCommand", commandAsHook, nil},
}

var variables = []setting{
	// Claude Code.
	{"CLAUDE_CODE_ENABLE_TELEMETRY", telemetry, nil},
	{"OTEL_LOG_USER_PROMPTS", promptsLogged, nil},
	{"OTEL_LOG_TOOL_DETAILS", promptsLogged, nil},
	{"DISABLE_TELEMETRY", optOut, nil},
	{"DISABLE_ERROR_REPORTING", optOut, nil},
	{"DISABLE_AUTOUPDATER", optOut, nil},
	{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", optOut, nil},
	{"CLAUDE_CODE_DISABLE_AUTO_MEMORY", optOut, nil},
	{"CLAUDE_CODE_USE_BEDROCK", changes, nil},
	{"CLAUDE_CODE_USE_VERTEX", changes, nil},
	{"CLAUDE_CODE_USE_FOUNDRY", changes, nil},
	{"ANTHROPIC_BASE_URL", destination, nil},
	{"ANTHROPIC_BEDROCK_BASE_URL", destination, nil},
	{"ANTHROPIC_VERTEX_BASE_URL", destination, nil},

	// Codex.
	{"OPENAI_BASE_URL", destination, nil},

	// Gemini CLI.
	{"GEMINI_TELEMETRY_ENABLED", telemetry, nil},
	{"GEMINI_TELEMETRY_LOG_PROMPTS", promptsLogged, nil},
	{"GEMINI_TELEMETRY_OTLP_ENDPOINT", destination, nil},
	{"GEMINI_SYSTEM_MD", changes, nil},
	{"GEMINI_CLI_SYSTEM_SETTINGS_PATH", managed, nil},
	{"GOOGLE_GEMINI_BASE_URL", destination, nil},
	{"GOOGLE_VERTEX_BASE_URL", destination, nil},
	{"CODE_ASSIST_ENDPOINT", destination, nil},

	// Any agent.
	{"DO_NOT_TRACK", optOut, nil},
	{"OTEL_EXPORTER_OTLP_ENDPOINT", destination, nil},
	{"OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", destination, nil},
	{"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", destination, nil},
	{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", destination, nil},
	{"HTTPS_PROXY", destination, nil},
	{"https_proxy", destination, nil},
	{"NODE_EXTRA_CA_CERTS", changes, nil},
	{"NODE_TLS_REJECT_UNAUTHORIZED", unguarded, when("0")},
}
