package forensic

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A snapshot turns the settings of one attachment into signals.
type snapshot struct {
	*reading
	// source is that of its policy changes.
	source string
	// abilities is its one capability_snapshot, and granting the settings behind that.
	abilities fields
	granting  []string
}

func (s *snapshot) apply(table []setting, root any, section []string) {
	for _, row := range table {
		visit(root, strings.Split(row.path, "."), nil, func(path []string, value any) {
			// One signal past the limit is enough for a refusal.
			if len(s.Signals) <= maxSignals && value != nil {
				s.note(row, name(strings.Join(slices.Concat(section, path), ".")), path, value)
			}
		})
	}
}

func (s *snapshot) note(row setting, key string, path []string, value any) {
	var shown any = true
	if row.values != nil {
		if shown = fmt.Sprint(value); !slices.Contains(row.values, fmt.Sprint(value)) {
			return
		}
	} else if !isOn(value) {
		if row.effect == telemetry || row.effect == promptsLogged || row.effect == autoUpdate {
			s.SwitchedOff = append(s.SwitchedOff, key)
		}
		return
	}
	change := fields{"source": s.source, "key": key, "setting": key, "new_value": shown}
	switch row.effect {
	case optOut:
		s.SwitchedOff = append(s.SwitchedOff, key)
	case managed:
		s.grant("policy_managed", key)
	case remoteSkills:
		s.grant("remote_skill_enabled", key)
	case network:
		s.grant("network_enabled", key)
	case mcpServer:
		s.capability("mcp_server", name(path[len(path)-1]), "", key, value)
	case plugin:
		s.capability("plugin", name(path[len(path)-1]), "", key, nil)
	case hookOfEvent:
		hook, _ := value.(fields)
		s.capability("hook", programOf(hook["command"]), name(path[1]), key, value)
	case commandAsHook:
		s.capability("hook", programOf(value), path[0], key, nil)
	case telemetry:
		s.change(change, "key", "telemetry.enabled") // The audit API knows it by this key.
	case autoUpdate:
		s.change(change, "source", "auto_update")
	case remotePolicy:
		s.change(change, "source", "remote_policy")
	case promptsLogged, unguarded:
		s.change(change, "severity", "high")
	case destination:
		s.change(change, "new_value", cmp.Or(originOf(value), "(not an address)"))
	case changes:
		s.add("policy_change", change)
	}
}

func (s *snapshot) change(change fields, field, value string) {
	change[field] = value
	s.add("policy_change", change)
}

func (s *snapshot) grant(ability, key string) {
	if s.abilities == nil {
		s.abilities = fields{}
	}
	s.abilities[ability], s.granting = true, append(s.granting, key)
}

func (s *snapshot) finish() {
	if s.abilities != nil {
		s.abilities["settings"] = s.granting
		s.add("capability_snapshot", s.abilities)
	}
}

func (s *snapshot) capability(kind, called, event, key string, value any) {
	f := fields{"type": kind, "name": called, "setting": key, "configured": true}
	if event != "" {
		f["event"] = event
	}
	if entry, ok := value.(fields); ok {
		if origin := cmp.Or(originOf(entry["url"]), originOf(entry["httpUrl"])); origin != "" {
			f["origin"] = origin
		}
	}
	s.add("capability_in_use", f)
}

// isOn is false for what is empty or says no, and for a table that disables itself.
func isOn(value any) bool {
	switch value := value.(type) {
	case fields:
		return len(value) > 0 && value["enabled"] != false && value["disabled"] != true
	case []any:
		return len(value) > 0
	}
	return !slices.Contains([]string{"", "0", "false", "no", "off", "none"}, strings.ToLower(strings.TrimSpace(fmt.Sprint(value))))
}

// program captures the last part of a command's first word, unless that sets a variable.
var program = regexp.MustCompile(`^\s*(?:[^\s=]*[/\\])?["']?([\w.+-]+)["']?(?:\s|$)`)

// programOf names a command without its arguments, which may hold a secret.
func programOf(command any) string {
	if words, ok := command.([]any); ok && len(words) > 0 {
		command = words[0]
	}
	text, _ := command.(string)
	if match := program.FindStringSubmatch(text); match != nil {
		return name(match[1])
	}
	return "unnamed"
}

var endsWithPort = regexp.MustCompile(`:\d{1,5}$`)

// originOf returns the scheme, host and port of an address, or "". A path can
// be a secret as well as a query, as a webhook's is.
func originOf(value any) string {
	text, _ := value.(string)
	if endsWithPort.MatchString(text) && !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Host == "" {
		return ""
	}
	return name(u.Scheme + "://" + u.Host)
}
