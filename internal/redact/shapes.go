package redact

import "strings"

const (
	dashes     = "-----"
	blockStart = dashes + "BEGIN "
)

// shapeRules find the credentials that can be told from their own text.
func shapeRules() []rule {
	var rules []rule
	for _, kind := range []struct {
		name, prefixes string
		body           *class
		shortest       int
	}{
		{"anthropic_oauth_token", "sk-ant-oat sk-ant-ort", base64URL, 5},
		{"anthropic_api_key", "sk-ant-", base64URL, 8},
		{"openai_api_key", "sk-proj- sk-svcacct- sk-admin-", base64URL, 8},
		{"openrouter_api_key", "sk-or-v1-", base64URL, 8},
		{"google_api_key", "AIza", base64URL, 30},
		{"google_oauth_token", "ya29. GOCSPX-", dotted, 20},
		{"api_key", "gsk_ xai- pplx- csk- r8_ hf_", alphanumeric, 30}, // Groq, xAI, Perplexity, Cerebras, Replicate, Hugging Face
		{"api_key", "nvapi-", base64URL, 20},                          // NVIDIA
		{"github_token", "ghp_ gho_ ghu_ ghs_ ghr_", alphanumeric, 20},
		{"github_token", "github_pat_", base64URL, 20},
		{"docker_token", "dckr_pat_", base64URL, 20},
		{"gitlab_token", "glpat- glrt- gldt- glptt- glcbt-", dotted, 20},
		{"slack_token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", base64URL, 10},
		{"aws_access_key", "AKIA ASIA", upperOrDigit, 16},
		{"stripe_key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", alphanumeric, 16},
		{"npm_token", "npm_", alphanumeric, 30},
		{"api_key", "dop_v1_ shpat_ lin_api_", alphanumeric, 30}, // DigitalOcean, Shopify, Linear
		{"pypi_token", "pypi-AgE", base64URL, 30},
		{"private_key", "AGE-SECRET-KEY-", base64URL, 30},
	} {
		for prefix := range strings.FieldsSeq(kind.prefixes) {
			rules = append(rules, prefixed(prefix, kind.name, kind.body, kind.shortest))
		}
	}
	return append(rules, rule{"sk-", "api_key", genericKey}, rule{"eyJ", "jwt", jwt}, rule{blockStart, "private_key", privateKey})
}

func prefixed(prefix, kind string, body *class, shortest int) rule {
	return rule{prefix, kind, func(s string, anchor span) span {
		if s[anchor.start:anchor.end] != prefix || !startsWord(s, anchor.start) || len(body.sample(s, anchor.end, shortest)) < shortest {
			return span{}
		}
		return span{anchor.start, beforeFullStop(s, base64URL.skip(s, body.skip(s, anchor.end)))}
	}}
}

func beforeFullStop(s string, end int) int { return len(strings.TrimRight(s[:end], ".")) }

// genericKey finds the "sk-" keys of many providers. A long unbroken part
// tells them from hyphenated names.
func genericKey(s string, anchor span) span {
	if s[anchor.start:anchor.end] != "sk-" || !startsWord(s, anchor.start) {
		return span{}
	}
	for part := range strings.SplitSeq(base64URL.sample(s, anchor.end, 48), "-") {
		if len(part) >= 20 || looksRandom(part) {
			return span{anchor.start, base64URL.skip(s, anchor.end)}
		}
	}
	return span{}
}

// jwt finds a JSON header in base64 that is followed by a dot and more.
func jwt(s string, anchor span) span {
	if s[anchor.start:anchor.end] != "eyJ" || !startsWord(s, anchor.start) || among(byteAt(s, anchor.start-1), "-_") {
		return span{}
	}
	dot := base64URL.skip(s, anchor.end)
	if dot-anchor.start < 12 || byteAt(s, dot) != '.' || len(dotted.sample(s, dot, 10)) < 10 {
		return span{}
	}
	return span{anchor.start, beforeFullStop(s, dotted.skip(s, dot))}
}

// privateKey finds a PEM or PGP block. One that never ends takes the rest of
// the text, or of the JSON string that holds it.
func privateKey(s string, anchor span) span {
	label, _, _ := strings.Cut(s[anchor.end:min(len(s), anchor.end+40)], dashes)
	if !strings.Contains(label, "PRIVATE KEY") {
		return span{}
	}
	start, last := anchor.start, dashes+"END "+label+dashes
	for i := anchor.end; i < len(s); i++ {
		if endsJSONString(s, i) {
			return span{start, beforeEscapes(s, i)}
		}
		if s[i] == '-' && strings.HasPrefix(s[i:], last) {
			return span{start, i + len(last)}
		}
	}
	return span{start, len(s)}
}

// withPrivateKey extends a credential over a block that begins in it, as in
// KEY="-----BEGIN, where the value's first line is not all of it.
func withPrivateKey(s string, secret span) span {
	if i := strings.LastIndex(s[secret.start:min(len(s), secret.end+1)], blockStart); i >= 0 {
		i += secret.start
		secret.end = max(secret.end, privateKey(s, span{i, i + len(blockStart)}).end)
	}
	return secret
}
