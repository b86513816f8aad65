package pipeline

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

const (
	// maxAuditDepth is how deep a payload's values may nest. Deeper ones become null.
	maxAuditDepth = 32
	// maxWord bounds, in bytes, a value that is kept where no text is.
	maxWord = 256
)

// structural names the members of an audit event whose values are enums, ids or
// the names of things, as is any whose name ends in _id, _ids, _type, _kind or _hash.
var structural = []string{
	"access", "action", "agent", "branch", "category", "cause", "code", "content_visibility", "data_classes", "endpoint", "event", "from", "in",
	"key", "kind", "level", "method", "mode", "model", "name", "op", "outcome", "priority", "provider", "purpose", "received_at", "region", "result",
	"reversibility", "risk", "role", "service_tier", "severity", "source", "speed", "state", "status", "store", "to", "transport", "type",
	"validated", "verification_coverage", "via", "visibility",
}

func isStructural(name string) bool {
	_, suffix, _ := strings.Cut(name[max(0, strings.LastIndexByte(name, '_')):], "_")
	return slices.Contains(structural, name) || slices.Contains([]string{"id", "ids", "type", "kind", "hash"}, suffix)
}

// holdsNoText reports whether a note's attributes are kept under any privacy.
func holdsNoText(r event.Record) bool {
	return r.IsEvidence() || r.Kind == event.KindNote && r.Source == event.SourceGuard
}

func (p previewer) audit(a event.Audit) *event.Audit {
	a.ID, a.Kind = label(a.ID), redactedLabel(a.Kind)
	if p.live {
		return &event.Audit{ID: a.ID, Kind: a.Kind}
	}
	a.ActorType, a.ActorID = redactedLabel(a.ActorType), redactedLabel(a.ActorID)
	a.Visibility, a.Basis = redactedLabel(a.Visibility), redactedLabel(a.Basis)
	scope, payload := a.Scope, a.Payload
	a.Scope, a.Payload = make(map[string]string, len(scope)), make(event.Attributes, len(payload))
	for name, text := range scope {
		if p.text > 0 || isStructural(name) {
			a.Scope[label(name)] = redactedLabel(text)
		}
	}
	for name, value := range payload {
		if !json.Valid(value) {
			continue
		}
		if name == "old_value" || name == "new_value" {
			// A setting's name, which may say that it is a secret, is a member of its own.
			value = redactValue(payload.Text("key"), value)
		}
		if !isStructural(name) {
			value = redactValue(name, value)
		} else {
			value = json.RawMessage(redact.Text(string(value)))
		}
		a.Payload[redactedLabel(name)] = p.appendBounded(nil, name, gjson.ParseBytes(value), maxAuditDepth)
	}
	return &a
}

func redactedLabel(s string) string { return label(redact.Text(s)) }

// appendBounded appends a redacted value with its shape, numbers and booleans whole, and its strings cut.
func (p previewer) appendBounded(to []byte, name string, value gjson.Result, depth int) []byte {
	switch {
	case value.Type == gjson.String:
		if text := p.auditText(name, value.Str); text != value.Str {
			quoted, _ := json.Marshal(text) // A string always encodes.
			return append(to, quoted...)
		}
		return append(to, value.Raw...)
	case value.Type != gjson.JSON && value.Raw != "":
		return append(to, value.Raw...)
	case depth == 0 || value.Raw == "":
		return append(to, "null"...)
	}
	to = append(to, value.Raw[0])
	start := len(to)
	for key, member := range value.ForEach {
		if len(to) > start {
			to = append(to, ',')
		}
		if key.Type == gjson.String {
			to, name = append(append(to, key.Raw...), ':'), key.Str
		}
		to = p.appendBounded(to, name, member, depth-1)
	}
	if value.IsObject() {
		return append(to, '}')
	}
	return append(to, ']')
}

func (p previewer) auditText(name, text string) string {
	if len(text) <= p.text {
		return text
	}
	if isID := strings.HasSuffix(name, "id") || strings.HasSuffix(name, "ids"); p.text == 0 && !isID {
		if name == "endpoint" || strings.Contains(text, "://") {
			text = withoutPath(text)
		}
		// In many scripts a whole sentence has no space.
		if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
			return ""
		}
	}
	if isStructural(name) && len(text) <= maxWord && !strings.ContainsFunc(text, unicode.IsSpace) {
		return text
	}
	return cut(text, p.text)
}

// withoutPath leaves the host of an address, and its scheme if it has one. A file's path becomes "/".
func withoutPath(address string) string {
	host := 0
	if scheme, _, found := strings.Cut(address, "://"); found && !strings.ContainsAny(scheme, "/?#") {
		host = len(scheme) + len("://")
	}
	if end := strings.IndexAny(address[host:], "/?#"); end >= 0 {
		return cmp.Or(address[:host+end], "/")
	}
	return address
}
