package report

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// exempt lists the keys whose values are not scrubbed, at any depth.
var exempt = []string{"traceId", "spanId", "sessionId", "type", "status", "name"}

func scrubJSON(text string) string { return redact.PersonalJSON(text, exempt) }

// encode returns compact JSON, or nothing for null.
func encode(value any, faults *Invalid) string {
	if value == nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		faults.Add("a value is not JSON: %v", err)
	}
	if compact := strings.TrimSuffix(text.String(), "\n"); compact != "null" {
		return compact
	}
	return ""
}

func attributesOf(given map[string]any, faults *Invalid) event.Attributes {
	if len(given) == 0 {
		return nil
	}
	attributes := make(event.Attributes, len(given))
	for name, value := range given {
		text := encode(value, faults)
		if text == "" {
			continue
		}
		if text[0] != '"' || !slices.Contains(exempt, name) {
			text = scrubJSON(text)
		}
		attributes[name] = json.RawMessage(text)
	}
	return attributes
}
