package provider

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const sayWhich = "name the provider by adding /anthropic, /openai, /google, /openrouter or /ollama to the base URL, before the provider's own path"

// Recognise tells which provider a request to a base URL is for.
//
// The answer decides who gets the request's key, so it never rests on a
// format that other services copy. Each key must bear its issuer's mark, or go
// to a path or in a header that one provider alone has, and all the evidence
// must agree. Otherwise the error gives the cause, and quotes no key.
func Recognise(path string, query url.Values, h http.Header) (Name, error) {
	byPath, byHeader := pathOwner(path), headerOwner(h)
	found := []Name{byPath, byHeader}
	for _, key := range keysOf(query, h) {
		issuer := issuerOf(key)
		// Other services copy Anthropic's and Ollama's paths, and have keys of their own.
		if issuer == "" && byHeader == "" && byPath != OpenAI && byPath != Google {
			return "", errors.New("cannot tell the provider: the key has no known prefix, and several services accept such a request; " + sayWhich)
		}
		found = append(found, issuer)
	}
	slices.Sort(found)
	found = slices.DeleteFunc(slices.Compact(found), func(n Name) bool { return n == "" })
	switch {
	case len(found) == 0:
		return "", errors.New("cannot tell the provider: the request has no key, and no path or header that one provider alone has; " + sayWhich)
	case len(found) > 1:
		return "", fmt.Errorf("cannot tell the provider: the key, path and headers point to both %s and %s; %s", found[0], found[1], sayWhich)
	}
	return found[0], nil
}

func keysOf(query url.Values, h http.Header) []string {
	keys := slices.Concat(h.Values("X-Api-Key"), h.Values("Api-Key"), h.Values("X-Goog-Api-Key"), query["key"])
	for _, value := range h.Values("Authorization") {
		if scheme, key, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "Bearer") {
			value = strings.TrimSpace(key)
		}
		keys = append(keys, value)
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" })
}

// issuerOf knows a key by its prefix. A bare "sk-" says nothing: many use it.
func issuerOf(key string) Name {
	switch {
	case hasPrefix(key, "sk-ant-"):
		return Anthropic
	case hasPrefix(key, "sk-or-"):
		return OpenRouter
	case hasPrefix(key, "sk-proj-", "sk-svcacct-", "sk-admin-"):
		return OpenAI
	case hasPrefix(key, "AIza", "ya29."):
		return Google
	case key == "ollama": // the placeholder that Ollama's docs give
		return Ollama
	}
	return ""
}

func pathOwner(path string) Name {
	switch {
	case isChatGPT(path):
		return OpenAI
	case isCodeAssist(path), hasPrefix(path, "/v1beta/", "/v1alpha/", "/upload/v1beta/"),
		hasPrefix(path, "/v1/models/") && hasSuffix(path, ":generateContent", ":streamGenerateContent", ":countTokens"):
		return Google
	case path == "/api/hello":
		return Anthropic
	}
	switch path {
	case "/api/chat", "/api/generate", "/api/embed", "/api/embeddings", "/api/tags", "/api/show", "/api/ps", "/api/version", "/api/pull":
		return Ollama
	}
	return ""
}

// headerOwner goes by the headers that name an account. Those of a protocol,
// such as anthropic-version, are sent to every service that speaks it.
func headerOwner(h http.Header) Name {
	if h.Get("Openai-Organization") != "" || h.Get("Openai-Project") != "" {
		return OpenAI
	}
	return ""
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}
