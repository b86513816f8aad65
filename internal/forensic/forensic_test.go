package forensic

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-monitor-proxy/amp/internal/canonical"
)

var (
	start   = canonical.Time{Time: time.Date(2026, 4, 1, 9, 0, 0, 0, time.UTC)}
	end     = canonical.Time{Time: start.Add(time.Minute)}
	now     = start.Add(time.Hour)
	session = canonical.Log{SessionID: "s", StartedAt: start, Events: []canonical.Event{{ID: "e", Seq: 1, Time: end}}}
)

func asText(kind, text string) Attachment {
	data, _ := json.Marshal(text)
	return Attachment{Kind: kind, Data: data}
}

// Each sample has "opensesame", which looks like no secret, wherever one can be.
var samples = []struct {
	name, kind, text string
	want, off        []string
}{
	{"Claude Code", "config_snapshot", `{
  "env": {"DISABLE_TELEMETRY": 1, "DISABLE_AUTOUPDATER": "", "X": "opensesame", "ANTHROPIC_BASE_URL": "https://u:opensesame@gw.test/opensesame?a=opensesame"},
  "permissions": {"defaultMode": "bypassPermissions"}, "allowManagedHooksOnly": true, "apiKeyHelper": "echo opensesame",
  "enabledPlugins": {"on@market": true, "off@market": false},
  "hooks": {"Stop": [{"hooks": [{"command": "\"$DIR\"/bin/done.sh opensesame"}, {"command": "K='a opensesame' run"}]}]},
  "projects": {"/p": {"mcpServers": {"db": {"url": "https://db.test/opensesame", "headers": {"X": "opensesame"}}}}}
}`, []string{
		"capability_in_use echo apiKeyHelper", "capability_in_use done.sh Stop", "capability_in_use unnamed Stop",
		"capability_in_use db https://db.test", "capability_in_use on@market", "capability_snapshot true",
		"policy_change local_config env.ANTHROPIC_BASE_URL https://gw.test", "policy_change local_config permissions.defaultMode bypassPermissions high",
	}, []string{"env.DISABLE_TELEMETRY"}},
	{"Codex", "config_snapshot", `notify = ["/bin/say", "opensesame"]
approval_policy = "on-request"
developer_instructions = "opensesame"
[analytics]
enabled = false
[otel.exporter.otlp-http]
endpoint = "https://otel.test/v1/logs"
headers = { X = "opensesame" }
[profiles.wild]
sandbox_mode = "danger-full-access"
[mcp_servers.off]
enabled = false
[mcp_servers.docs]
args = ["opensesame"]`, []string{
		"capability_in_use say notify", "capability_in_use docs", "policy_change local_config developer_instructions true",
		"policy_change local_config telemetry.enabled true", "policy_change local_config otel.exporter.otlp-http.endpoint https://otel.test",
		"policy_change local_config profiles.wild.sandbox_mode danger-full-access high",
	}, []string{"analytics.enabled"}},
	{"Gemini CLI", "config_snapshot", `// Mine.
{"telemetry.enabled": true, "telemetry": {"logPrompts": false}, "general": {"enableAutoUpdate": true},
 "mcpServers": {"x": {"trust": true, "env": {"K": "opensesame"}}}}`, []string{
		"capability_in_use x", "policy_change auto_update general.enableAutoUpdate true",
		"policy_change local_config telemetry.enabled true", "policy_change local_config mcpServers.x.trust true high",
	}, []string{"telemetry.logPrompts"}},
	{"variables", "env_snapshot", `export CLAUDE_CODE_ENABLE_TELEMETRY=1
# OTEL_LOG_USER_PROMPTS=1
declare -x HTTPS_PROXY="me:opensesame@proxy.test:8080"
OPENAI_BASE_URL=opensesame
ANTHROPIC_API_KEY=opensesame
GEMINI_SYSTEM_MD= # none
NODE_TLS_REJECT_UNAUTHORIZED=0
DO_NOT_TRACK=1`, []string{
		"policy_change env_override telemetry.enabled true", "policy_change env_override HTTPS_PROXY http://proxy.test:8080",
		"policy_change env_override OPENAI_BASE_URL (not an address)", "policy_change env_override NODE_TLS_REJECT_UNAUTHORIZED 0 high",
	}, []string{"DO_NOT_TRACK"}},
	{"HAR", "proxy_trace", `{"log": {"entries": [
{"request": {"method": "POST", "url": "https://API.anthropic.com/v1/messages?k=opensesame", "bodySize": -1, "postData": {"text": "opensesame"},
  "headers": [{"name": "X-Api-Key", "value": "opensesame"}]}, "response": {"status": 200, "bodySize": 5, "content": {"size": 99, "text": "opensesame"}}},
{"request": {"method": "POST", "url": "https://api.anthropic.com/api/event_logging/v2/batch", "bodySize": 3, "headers": [{"name": "x-api-key"},
  {"name": "Authorization", "value": "Bearer sk-ant-api03-Zx81opensesameQ7r2Lm90TtYv4Bn6Kd3Hs5Wc"}]}},
{"request": {"url": "https://u:opensesame@hook.test/100%/opensesame"}, "response": {"status": 0, "_error": "net::ERR_ABORTED"}},
{"request": {"url": "https://ad.test", "headers": [{"name": "Cookie"}]}, "response": {"status": 0, "_error": "net::ERR_BLOCKED_BY_CLIENT"}},
{"request": {"method": "CONNECT", "url": "localhost:443"}},
{"request": {"url": "data:text/plain,opensesame"}}
]}}`, []string{
		"network_egress api.anthropic.com model_api false 10 5", "credential_sent api.anthropic.com api_key",
		"network_egress api.anthropic.com telemetry false 3 0", "network_egress hook.test false 0 0",
		"credential_sent api.anthropic.com anthropic_api_key", "network_egress ad.test true", "network_egress localhost false 0 0 true",
	}, nil},
}

func describe(events []canonical.Event) []string {
	var lines []string
	for _, e := range events[1:] {
		line := e.Kind
		for name := range strings.FieldsSeq("source key new_value severity name event origin policy_managed endpoint endpoint_type credential_kind blocked bytes_out bytes_in loopback") {
			line = strings.TrimSpace(line + " " + e.Payload.Text(name))
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func TestAttachmentsGiveTheirSignalsAndNoSecret(t *testing.T) {
	for _, s := range samples {
		t.Run(s.name, func(t *testing.T) {
			events, err := Events(session, []Attachment{asText(s.kind, s.text)}, now)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := describe(events), slices.Sorted(slices.Values(s.want)); !slices.Equal(got, want) {
				t.Errorf("signals:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			if text, _ := json.Marshal(events); strings.Contains(string(text), "opensesame") {
				t.Errorf("a secret is kept: %s", text)
			}
			entry := Summarize(canonical.Log{Events: events}).Attachments[0]
			if !slices.Equal(entry.SwitchedOff, s.off) || entry.Signals != len(s.want) || entry.Kind != s.kind || !entry.ReceivedAt.Equal(now) {
				t.Errorf("entry: %+v", entry)
			}
			for _, e := range events {
				if e.Time != end || e.Basis != canonical.Forensic {
					t.Errorf("%s is at %v, with basis %q", e.ID, e.Time, e.Basis)
				}
			}
		})
	}
}

func TestTheSameAttachmentAddsNothingHoweverItIsSaved(t *testing.T) {
	for _, s := range samples {
		first := asText(s.kind, s.text)
		log := session
		log.Events, _ = Events(session, []Attachment{first, first}, now)
		if got := Summarize(log).Count; got != 1 {
			t.Errorf("%s: %d attachments", s.name, got)
		}
		again := []Attachment{
			asText(s.kind, "\ufeff\r\n"+strings.ReplaceAll(s.text, "\n", "\r\n\r\n")+"\r\n"),
			asText(s.kind, strings.ReplaceAll(s.text, "opensesame", "othersecre")),
		}
		if json.Valid([]byte(s.text)) {
			again = append(again, Attachment{Kind: s.kind, Data: []byte(s.text)})
		}
		if events, err := Events(log, again, now.Add(time.Hour)); err != nil || len(events) > 0 {
			t.Errorf("%s: %d more events, %v", s.name, len(events), err)
		}
	}
}

func TestVariablesReadAlikeInEveryForm(t *testing.T) {
	want := reading{SwitchedOff: []string{"DO_NOT_TRACK"}}
	for _, data := range []string{`{"DO_NOT_TRACK":true}`, `{"env":{"DO_NOT_TRACK":"1"}}`, `"A=b\rDO_NOT_TRACK=1"`, `["A=b","DO_NOT_TRACK=1"]`, `"A=b\u0000DO_NOT_TRACK='1'"`} {
		if got, err := read(Attachment{Kind: "env_snapshot", Data: []byte(data)}); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", data, got, err)
		}
	}
}

func TestARequestKeepsItsOwnTime(t *testing.T) {
	for _, started := range []string{"2026-04-01T09:00:00.000Z", "2026-04-01 09:00:00+00:00", "2026-04-01T14:30:00+0530"} {
		r, err := read(asText("proxy_trace", `{"entries":[{"startedDateTime":"`+started+`","request":{"url":"http://a.test"}}]}`))
		if err != nil || r.Signals[0].Fields["started_ms"] != start.UnixMilli() {
			t.Errorf("%s: %+v, %v", started, r, err)
		}
	}
}

func TestABadAttachmentIsRefusedWithItsCauseAndNoneIsAdded(t *testing.T) {
	var servers strings.Builder
	for i := range maxSignals + 1 {
		fmt.Fprintf(&servers, `"%d":{"a":1},`, i)
	}
	for _, c := range []struct{ kind, text, want string }{
		{"opensesame", "{}", "kind must be"},
		{"config_snapshot", " ", "missing or empty"},
		{"config_snapshot", `{"a": opensesame}`, "not valid JSON (byte 7)"},
		{"config_snapshot", "a = 1\nb = opensesame", "nor TOML (line 2)"},
		{"config_snapshot", "a = " + strings.Repeat("[", maxTOML-4), "nor TOML"},
		{"config_snapshot", strings.Repeat("#", maxTOML+1), "TOML may have"},
		{"config_snapshot", `{"a":` + strings.Repeat("[", 1<<20), "not valid JSON"},
		{"config_snapshot", `{"mcpServers":{` + servers.String() + `"a":0}}`, "signals in all"},
		{"env_snapshot", strings.Repeat("a", maxSnapshot+1), "8 MiB"},
		{"env_snapshot", "opensesame", "no variable"},
		{"proxy_trace", `{"log":{}}`, "no log.entries"},
		{"proxy_trace", `{"log":{"entries":"opensesame"}}`, "wrong type"},
		{"proxy_trace", `{"log":{"entries":[{"request":{"url":"/opensesame"}}]}}`, "entry 1 has no request.url"},
		{"proxy_trace", `{"log":{"entries":[` + strings.Repeat("{},", maxSignals) + `{}]}}`, "20000 entries"},
	} {
		events, err := Events(session, []Attachment{asText("env_snapshot", "A=b"), asText(c.kind, c.text)}, now)
		if got := fmt.Sprint(err); events != nil || !strings.HasPrefix(got, "attachment 2: ") || !strings.Contains(got, c.want) || strings.Contains(got, "opensesame") {
			t.Errorf("%.40s: %d events, %v; want %q", c.text, len(events), err, c.want)
		}
	}
}
