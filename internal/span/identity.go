package span

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/redact"
)

// identityNames has an agent's names before its user's.
var identityNames = []string{
	"agent.identity", "agentId", "agent.id", "gen_ai.agent.id", "agentName", "agent",
	"auth.subject", "userId", "user.id", "mcp.client_id", "enduser.id",
}

// Identity returns who ran a trace, the same whichever way the trace came. It
// reads attributes that are not yet scrubbed. Personal data or a credential
// becomes a pseudonym, since one marker for all would make everyone the same.
func Identity(attrs event.Attributes) string { return impersonal(attrs.Text(identityNames...)) }

// withPseudonyms keeps out of a span's attributes what [Identity] keeps out of its session.
func withPseudonyms(attrs event.Attributes) event.Attributes {
	for _, attribute := range identityNames {
		name := attrs.Text(attribute)
		if kept := impersonal(name); kept != name {
			attrs = maps.Clone(attrs)
			attrs[attribute] = []byte(strconv.Quote(kept))
		}
	}
	return attrs
}

func impersonal(name string) string {
	if redact.Personal(name) == name && redact.Text(name) == name {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("anonymous-%x", sum[:6])
}

// NamesIdentity tells whether [Identity] reads an attribute.
func NamesIdentity(attribute string) bool { return slices.Contains(identityNames, attribute) }
