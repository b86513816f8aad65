package trust

import (
	"cmp"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// The types of endpoint, and how much of what was sent is content.
const (
	telemetry      = "telemetry"
	errorReporting = "error_reporting"
	policy         = "policy"
	storage        = "storage"
	modelAPI       = "model_api"
	unknown        = "unknown"

	full         = "full"
	metadataOnly = "metadata_only"
)

// endpointTypes is tried in order. Keywords are the contract's, and match
// anywhere in what an agent reports. They would make a model of api.github.com,
// so real traffic is known by its host's domain or by whole words of its host and path.
var endpointTypes = []struct {
	name                     string
	keywords, words, domains []string
}{
	{
		name: telemetry, keywords: []string{"telemetry", "analytics"},
		words:   []string{"telemetry", "analytics", "metrics", "traces", "otlp", "logging", "datadoghq", "posthog", "honeycomb", "mixpanel"},
		domains: []string{"ab.chatgpt.com", "play.googleapis.com", "segment.io"},
	},
	{
		name: errorReporting, keywords: []string{"sentry", "error"},
		words: []string{"bugsnag", "crashlytics", "rollbar"}, domains: []string{"sentry.io"},
	},
	{
		name: policy, keywords: []string{"policy", "feature", "update"},
		words: []string{"policy", "settings", "features", "flags", "eval", "bootstrap", "statsig", "growthbook", "launchdarkly", "update", "updates"},
	},
	{
		name: storage, keywords: []string{"memory", "sync", "storage"},
		words: []string{"memory", "sync", "storage", "upload"},
	},
	{
		name: modelAPI, keywords: []string{"api", "model", "anthropic", "openai", "gemini", "llm"},
		domains: []string{"anthropic.com", "openai.com", "chatgpt.com", "generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com"},
	},
}

// promptPaths end the paths that take a conversation, whether or not a model call comes of it.
var promptPaths = []string{"/messages", "/count_tokens", "/responses", "/responses/compact", "/completions", "generatecontent", ":counttokens"}

func typeByKeyword(text string) string {
	text = strings.ToLower(text)
	for _, t := range endpointTypes {
		if slices.ContainsFunc(t.keywords, func(keyword string) bool { return strings.Contains(text, keyword) }) {
			return t.name
		}
	}
	return unknown
}

func typeByAddress(host, path string) string {
	words := strings.FieldsFunc(strings.ToLower(host+"/"+path), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, t := range endpointTypes {
		if holdsAny(words, t.words...) || slices.ContainsFunc(t.domains, func(domain string) bool { return within(host, domain) }) {
			return t.name
		}
	}
	return unknown
}

func takesPrompts(path string) bool {
	path = strings.ToLower(path)
	return slices.ContainsFunc(promptPaths, func(end string) bool { return strings.HasSuffix(path, end) })
}

func within(host, domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }

func holdsAny(list []string, wanted ...string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return slices.Contains(wanted, item) })
}

func visibilityOf(classes []string) string {
	switch {
	case holdsAny(classes, "prompt", "user_prompt", "file_content", "memory", "diff", "screenshot", "credential"):
		return full
	case holdsAny(classes, "usage", "metadata", "session_metadata"):
		return metadataOnly
	default:
		return unknown
	}
}

func riskOf(endpointType, visibility string, classes []string) Level {
	switch endpointType {
	case policy:
		return either(visibility == metadataOnly, Medium, High)
	case modelAPI:
		return either(holdsAny(classes, "prompt", "user_prompt", "file_content", "memory", "diff"), High, Medium)
	case telemetry, errorReporting:
		return either(visibility == metadataOnly, Low, Medium)
	case storage:
		return either(holdsAny(classes, "memory", "file_content"), Medium, Low)
	default:
		return High
	}
}

func either[T any](condition bool, ifSo, otherwise T) T {
	if condition {
		return ifSo
	}
	return otherwise
}

// An address is an endpoint without the parts that may hold a secret: user, query and fragment.
type address struct {
	text, host, path string
	// onDisk is true of a path, a file URL and a Unix socket.
	onDisk bool
}

// parseAddress reads a URL, or a host with or without a port and a path. What is neither has no host.
func parseAddress(endpoint string) address {
	endpoint = cut(strings.TrimSpace(endpoint), maxText)
	if ip, err := netip.ParseAddr(endpoint); err == nil {
		return address{text: endpoint, host: ip.String()}
	}
	prefix := either(strings.Contains(endpoint, "://"), "", "//")
	// What has no better form is still shown without its user and its query.
	bare, _, _ := strings.Cut(endpoint, "?")
	bare = bare[strings.LastIndexByte(bare, '@')+1:]
	u, err := url.Parse(prefix + endpoint)
	if err != nil {
		return address{text: bare}
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	return address{
		text: cmp.Or(strings.TrimPrefix(shown.String(), prefix), bare), host: host, path: u.Path,
		onDisk: u.Scheme == "file" || u.Scheme == "unix" || u.Scheme == "" && host == "" && u.Path != "",
	}
}

func (a address) onThisMachine() bool {
	if ip, err := netip.ParseAddr(a.host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return a.onDisk || within(a.host, "localhost")
}
