package recorder

// The kinds that do more than add an event.
const (
	kindStart        = "session_start"
	kindIntent       = "intent"
	kindActivity     = "activity"
	kindVerification = "verification"
	kindEnd          = "session_end"
)

const (
	unknown    = "unknown"
	categories = "file tool search execution"
)

// A kind is one sort of event. Its fields are the event's payload.
type kind struct {
	name string
	// purpose describes its tool, record_<name>. A kind with none is reached by gateway_act alone.
	purpose string
	// raw marks detail that a reviewer is not shown at first.
	raw bool
	// file and module name the fields that give the event's scope. Of a list, the first entry does.
	file, module string
	fields       []field
}

func usageFields() []field {
	return []field{text("model"), tokens("prompt_tokens"), tokens("completion_tokens"), tokens("total_tokens"), number("estimated_cost_usd").upTo(maxUSD)}
}

// kinds is the one table, from which every tool, schema and route is made.
func kinds() []kind {
	details := free("details").orElse(struct{}{})
	return []kind{
		{name: kindStart, purpose: "Open a new audit session. Call it before the other record tools.", fields: []field{
			text("goal").required(), text("user_prompt"), text("repo"), text("branch"),
		}},
		{name: kindIntent, purpose: "Record your next objective. Later events belong to it.", fields: []field{
			text("title").required(), text("description"), number("priority"),
		}},
		{name: kindActivity, purpose: "Record a file operation, tool call, search or command.", raw: true, fields: []field{
			oneOf("category", categories).required(), text("action").required(), text("target"), details,
		}},
		{name: "decision", purpose: "Record a choice and its reason.", fields: []field{
			text("summary").required(), text("rationale"), texts("options"), text("chosen_option"), oneOf("reversibility", "easy medium hard"),
		}},
		{name: "assumption", purpose: "Record a premise that you rely on.", fields: []field{
			text("statement").required(), flagOrUnknown("validated").orElse(unknown), level("risk"),
		}},
		{name: kindVerification, purpose: "Record the result of a check.", fields: []field{
			oneOf("type", "test lint typecheck manual").required(), oneOf("result", "pass fail unknown").required(), text("details"),
		}},
		{name: "artifact_created", purpose: "Record something that you delivered.", file: "path", fields: []field{
			oneOf("artifact_type", "file patch report pr migration test build other").required(), text("title").required(),
			text("path"), text("url"), details,
		}},
		{name: "intent_transition", purpose: "Record why you changed objective. It sets no new intent.", fields: []field{
			text("from").required(), text("to").required(), text("reason"),
		}},
		{name: "risk_signal", purpose: "Flag a risk for the reviewer.", file: "files", module: "modules", fields: []field{
			level("level").required(), texts("reasons").required(), texts("files").orElse([]string{}), texts("modules").orElse([]string{}),
			text("mitigation_hint"),
		}},
		{name: "verification_run", purpose: "Record that a check or build started or finished.", module: "scope", fields: []field{
			oneOf("run_type", "test lint typecheck manual build").required(), oneOf("status", "started completed failed").required(),
			text("command"), text("scope"), oneOf("result", "pass fail unknown"), count("duration_ms"),
		}},
		{name: "diff_summary", purpose: "Record the size and reach of a file's change.", raw: true, file: "file", fields: []field{
			text("file").required(), count("lines_added"), count("lines_removed"),
			flag("public_api_changed"), flag("dependency_changed"), flag("schema_changed"),
		}},
		{name: "decision_link", purpose: "Tie a recorded decision to files and events.", file: "affected_files", fields: []field{
			text("decision_event_id").required(), text("summary").required(), texts("affected_files"), texts("related_event_ids"),
		}},
		{name: "assumption_lifecycle", purpose: "Record what became of an assumption.", file: "related_files", fields: []field{
			text("statement").required(), oneOf("state", "created validated invalidated unresolved").required(),
			level("risk"), texts("related_files"), text("details"),
		}},
		{name: "blocker", purpose: "Record what stops you, or that it no longer does.", fields: []field{
			text("code").required(), text("summary").required(), level("severity").orElse("medium"), flag("resolved"), text("resolution"),
		}},
		{
			name: "token_usage_checkpoint", purpose: "Record tokens used since the last checkpoint. Never guess them.", raw: true, module: "category",
			fields: append([]field{text("category")}, usageFields()...),
		},
		{name: "session_quality", purpose: "Rate the session's work.", fields: []field{
			number("score").upTo(100).required(), oneOf("verification_coverage", "none partial full"), count("unresolved_risks"), text("notes"),
		}},
		{name: "replay_bookmark", purpose: "Mark a moment for the reviewer.", fields: []field{
			text("label").required(), text("event_id"), count("seq"), level("priority"), text("reason"),
		}},
		{name: "hotspot", purpose: "Flag a file that needs a close review.", file: "file", module: "module", fields: []field{
			text("file").required(), number("score").upTo(maxCount).required(), texts("reasons"), text("module"), count("edit_count"), count("lines_changed"),
		}},
		{name: kindEnd, purpose: "Close the audit session.", fields: []field{
			oneOf("outcome", "completed partial failed aborted").required(), text("summary"),
		}},

		{name: "network_egress", raw: true, fields: []field{
			text("endpoint").required(), oneOf("endpoint_type", "model_api telemetry error_reporting policy storage unknown"), text("method"),
			oneOf("transport", "https ws unix_socket local unknown"), texts("data_classes"), oneOf("content_visibility", "full summary metadata_only unknown"),
			flag("user_visible"), flag("blocked"), count("bytes_out"), count("bytes_in"),
		}},
		{name: "policy_change", fields: []field{
			oneOf("source", "local_config remote_policy feature_flag env_override auto_update").required(), text("key").required(),
			anything("old_value"), anything("new_value"), flag("user_notified"), level("severity"),
		}},
		{name: "background_activity", fields: []field{
			oneOf("worker_type", "subagent memory_compactor auto_summary watcher daemon unknown").required(),
			oneOf("action", "spawn read write retry stop").required(), oneOf("visibility", "foreground background silent").required(),
			flag("reads_session_history"),
		}},
		{name: "memory_op", file: "path", fields: []field{
			oneOf("store", "local_memory team_memory session_jsonl external_memory unknown").required(), oneOf("op", "read write sync inject").required(),
			text("path"), texts("data_classes"), flag("remote_sync"),
		}},
		{name: "prompt_transform", fields: []field{
			oneOf("transform_type", "system_injection tool_injection summary_rewrite memory_injection policy_injection").required(),
			text("before_hash"), text("after_hash"), text("before_excerpt"), text("after_excerpt"), flag("opaque"), text("source"),
		}},
		{name: "remote_code_load", fields: []field{text("source").required(), text("uri"), count("bytes")}},
		{name: "capability_snapshot", fields: []field{
			listOf(object("tools", text("name").required(), text("category"), flag("enabled").required())),
			flag("network_enabled"), flag("filesystem_write_enabled"), flag("shell_enabled"), flag("browser_enabled"),
			flag("remote_skill_enabled"), flag("policy_managed"),
		}},
	}
}
