package price

import (
	"slices"
	"strings"
)

// A spelling is one name under which a call's model may be listed.
type spelling struct {
	key string
	// regional is set where the call went to one of Bedrock's regions, and the
	// key no longer says so.
	regional bool
}

// fold makes one key of "Claude-Opus-4.5" and "claude-opus-4-5".
func fold(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), ".", "-")
}

// spellings returns a model's names, from the exact to the plainest. It only
// ever removes what is known to say nothing of which model it is, so a new
// model never takes an older one's price.
func spellings(provider, model string) []spelling {
	var all []spelling
	regional := false
	add := func(key string) {
		if s := (spelling{key, regional}); !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	name := fold(model)
	for _, name = range []string{name, strings.TrimSuffix(name, "[1m]")} {
		if provider != "" {
			add(fold(provider) + "/" + name)
		}
		add(name)
	}
	if isOllama(provider) {
		return all
	}

	for {
		route, rest, found := strings.Cut(name, "/")
		if !found {
			break
		}
		if !strings.HasPrefix(name, "openrouter/") {
			add("openrouter/" + name)
		}
		if !chargesMakersPrice(route) {
			return all
		}
		name = rest
		add(name)
	}

	if scope, rest, found := strings.Cut(name, "anthropic-claude-"); found {
		if !slices.Contains([]string{"global-", "", "us-", "eu-", "apac-", "au-", "jp-", "ca-"}, scope) {
			return all
		}
		name, regional = trimShape("claude-"+rest, "-v#:#", "-v#"), scope != "global-"
		add(name)
	}

	name = strings.Replace(name, "@", "-", 1)
	add(name)
	name = trimShape(name, "-20######", "-20##-##-##")
	if strings.HasPrefix(name, "claude-") {
		name = trimShape(name, "-latest", "-default", "-v#")
	}
	add(name)
	return all
}

// chargesMakersPrice reports whether a model behind this part of a path costs
// what its maker asks, unless it has a row of its own.
func chargesMakersPrice(route string) bool {
	switch route {
	case "openrouter", "bedrock", "vertex_ai", "models", "anthropic", "openai", "google", "x-ai", "moonshotai", "z-ai", "mistralai":
		return true
	}
	return isMakersRoute(route) || strings.HasPrefix(route, "arn:aws:bedrock:")
}

// isMakersRoute reports whether LiteLLM lists a maker's own API under route.
func isMakersRoute(route string) bool {
	return slices.Contains([]string{"gemini", "xai", "moonshot", "zai", "minimax", "deepseek", "mistral"}, route)
}

// trimShape removes the first of the suffixes that fits, where # is any digit.
func trimShape(name string, shapes ...string) string {
	for _, shape := range shapes {
		cut := len(name) - len(shape)
		if cut > 0 && slices.EqualFunc([]byte(name[cut:]), []byte(shape), fitsShape) {
			return name[:cut]
		}
	}
	return name
}

func fitsShape(c, shape byte) bool {
	if shape == '#' {
		return '0' <= c && c <= '9'
	}
	return c == shape
}

func isOllama(provider string) bool { return strings.EqualFold(provider, "ollama") }

// runsLocally reports whether a call is certain to have run on the user's own
// hardware. Ollama also relays to paid models, whose tags end in "cloud".
func runsLocally(provider, model string) bool {
	return isOllama(provider) && model != "" && !strings.Contains(fold(model), "cloud")
}
