package provider

import (
	"net/http"
	"strings"
)

// A Protocol is a format of model calls. Many providers speak the same one.
type Protocol string

// The protocols.
const (
	AnthropicMessages Protocol = "anthropic-messages"
	OpenAIChat        Protocol = "openai-chat"
	OpenAIResponses   Protocol = "openai-responses"
	Gemini            Protocol = "gemini"
	// OllamaNative is Ollama's own /api/chat and /api/generate.
	OllamaNative Protocol = "ollama"
)

// ProtocolOf tells a model call's protocol by the end of its path, so any
// prefix may come first. Only a POST is a model call: ask with that method
// about the path of a WebSocket.
func ProtocolOf(method, path string) (Protocol, bool) {
	if method != http.MethodPost {
		return "", false
	}
	path = strings.TrimSuffix(path, "/")
	switch {
	case hasSuffix(path, "/v1/messages"), isClaudeOnVertex(path):
		return AnthropicMessages, true
	case hasSuffix(path, "/completions"):
		return OpenAIChat, true
	case hasSuffix(path, "/responses", compactPath):
		return OpenAIResponses, true
	case hasSuffix(path, ":generateContent", ":streamGenerateContent"):
		return Gemini, true
	case hasSuffix(path, "/api/chat", "/api/generate"):
		return OllamaNative, true
	}
	return "", false
}

const compactPath = "/responses/compact"

func isClaudeOnVertex(path string) bool {
	return strings.Contains(path, "/publishers/anthropic/models/claude") && hasSuffix(path, ":rawPredict", ":streamRawPredict")
}

func hasSuffix(s string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}

// vendor is who defined the protocol.
func (p Protocol) vendor() Name {
	switch p {
	case AnthropicMessages:
		return Anthropic
	case Gemini:
		return Google
	case OllamaNative:
		return Ollama
	default:
		return OpenAI
	}
}
