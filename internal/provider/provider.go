// Package provider reads the traffic of model providers: whose it is, what a
// request asks, and what a response used, said and called.
//
// Nothing here touches the network, and only a [Draft] adds to a request. In
// reading, memory is bounded and no result keeps a body alive. docs/providers.md
// lists what is read of each protocol, and the limits.
package provider

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// A Name is a provider, as in a base URL's prefix and in a model call.
type Name string

// The providers.
const (
	Anthropic  Name = "anthropic"
	OpenAI     Name = "openai"
	Google     Name = "google"
	OpenRouter Name = "openrouter"
	Ollama     Name = "ollama"
)

// Names lists the providers.
func Names() []Name { return []Name{Anthropic, OpenAI, Google, OpenRouter, Ollama} }

const (
	anthropicHost  = "api.anthropic.com"
	openAIHost     = "api.openai.com"
	chatGPTHost    = "chatgpt.com"
	geminiHost     = "generativelanguage.googleapis.com"
	codeAssistHost = "cloudcode-pa.googleapis.com"
	vertexHost     = "aiplatform.googleapis.com"
	openRouterHost = "openrouter.ai"
)

// Upstream returns the provider's scheme and host, or nil if n is no provider.
func (n Name) Upstream() *url.URL {
	switch n {
	case Anthropic:
		return secure(anthropicHost)
	case OpenAI:
		return secure(openAIHost)
	case Google:
		return secure(geminiHost)
	case OpenRouter:
		return secure(openRouterHost)
	case Ollama:
		return &url.URL{Scheme: "http", Host: "127.0.0.1:11434"}
	}
	return nil
}

// UpstreamFor is [Name.Upstream] for a request's path: a provider serves the
// users who sign in from another host than those with a key.
func (n Name) UpstreamFor(path string) *url.URL {
	switch {
	case n == OpenAI && isChatGPT(path):
		return secure(chatGPTHost)
	case n == Google && isCodeAssist(path):
		return secure(codeAssistHost)
	}
	return n.Upstream()
}

func secure(host string) *url.URL { return &url.URL{Scheme: "https", Host: host} }

func isChatGPT(path string) bool { return strings.HasPrefix(path, "/backend-api/") }

func isCodeAssist(path string) bool {
	return strings.HasPrefix(path, "/v1internal:") || strings.HasPrefix(path, "/v1internal/")
}

var owners = map[string]Name{
	anthropicHost:  Anthropic,
	openAIHost:     OpenAI,
	chatGPTHost:    OpenAI,
	geminiHost:     Google,
	codeAssistHost: Google,
	vertexHost:     Google,
	openRouterHost: OpenRouter,
	"ollama.com":   Ollama,
}

// Hosts lists, in order, the hosts that [ByHost] knows.
func Hosts() []string { return slices.Sorted(maps.Keys(owners)) }

// ByHost returns the provider that owns a host, given with or without a port.
func ByHost(host string) (Name, bool) {
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	name, ok := owners[strings.TrimSuffix(strings.ToLower(host), ".")]
	return name, ok
}

// ErrorBody returns an error as JSON in the shape that the provider's clients
// expect. An unknown provider gets OpenAI's, which most services copy.
func ErrorBody(n Name, status int, message string) []byte {
	type object = map[string]any
	anthropicType, openAIType, googleStatus := "api_error", "server_error", "UNAVAILABLE"
	if status < http.StatusInternalServerError {
		anthropicType, openAIType, googleStatus = "invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"
	}
	switch status {
	case http.StatusForbidden:
		anthropicType, googleStatus = "permission_error", "PERMISSION_DENIED"
	case http.StatusNotFound:
		anthropicType, googleStatus = "not_found_error", "NOT_FOUND"
	case http.StatusTooManyRequests:
		anthropicType, openAIType, googleStatus = "rate_limit_error", "rate_limit_error", "RESOURCE_EXHAUSTED"
	}
	var body object
	switch n {
	case Anthropic:
		body = object{"type": "error", "error": object{"type": anthropicType, "message": message}}
	case Google:
		body = object{"error": object{"code": status, "message": message, "status": googleStatus}}
	case OpenRouter:
		body = object{"error": object{"code": status, "message": message}}
	case Ollama:
		body = object{"error": message}
	default:
		body = object{"error": object{"message": message, "type": openAIType, "param": nil, "code": nil}}
	}
	encoded, _ := json.Marshal(body) // strings and numbers always encode
	return encoded
}
