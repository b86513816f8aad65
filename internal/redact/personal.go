package redact

import (
	"encoding/json"
	"slices"
	"strings"
)

var (
	digit      = classOf(digits)
	mailbox    = classOf(letters + digits + "._%+-")
	domain     = classOf(letters + digits + ".-")
	withinPath = allBut(" \t\r\n\"'`\\}]")
)

// Personal returns s without email addresses, bearer tokens, API keys, card
// numbers, US social security numbers and paths in home folders. Each is
// replaced by a marker that names its class. It is no substitute for [Text].
func Personal(s string) string {
	var out strings.Builder
	copied := 0
	for at := 0; at < len(s); at++ {
		if found, class := personalAt(s, at); found.found() {
			out.WriteString(s[copied:max(copied, found.start)])
			out.WriteString(class)
			copied, at = found.end, found.end-1
		}
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// PersonalJSON applies [Personal] to the strings of compact JSON. It leaves
// keys alone, and the strings directly under a key that is exempt.
func PersonalJSON(text string, exempt []string) string {
	var out strings.Builder
	copied, spared := 0, -1
	for start := 0; start < len(text); start++ {
		if text[start] != '"' {
			continue
		}
		end := start + 1
		for ; end < len(text) && text[end] != '"'; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		if end >= len(text) {
			break
		}
		if byteAt(text, end+1) == ':' {
			if slices.Contains(exempt, text[start+1:end]) {
				spared = end + 2
			}
		} else if start != spared {
			if clean := personalString(text[start : end+1]); clean != "" {
				out.WriteString(text[copied:start])
				out.WriteString(clean)
				copied = end + 1
			}
		}
		start = end
	}
	return out.String() + text[copied:]
}

// personalString scrubs a JSON string, or returns nothing if it is clean.
func personalString(quoted string) string {
	value := quoted[1 : len(quoted)-1]
	if strings.Contains(value, `\`) {
		var unescaped string
		_ = json.Unmarshal([]byte(quoted), &unescaped) // It is part of valid JSON.
		value = unescaped
	}
	clean := Personal(value)
	if clean == value {
		return ""
	}
	encoded, _ := json.Marshal(clean) // A string always encodes.
	return string(encoded)
}

func personalAt(s string, at int) (found span, class string) {
	switch c := s[at]; {
	case c == '@':
		return emailAt(s, at), "[EMAIL_REDACTED]"
	case c == '/':
		return homePathAt(s, at), "[PATH_REDACTED]"
	case !alphanumeric[c] || !startsWord(s, at):
		return span{}, ""
	case c == 'b' || c == 'B':
		return bearerAt(s, at), "Bearer [TOKEN_REDACTED]"
	case !digit[c]:
		return apiKeyAt(s, at), "[API_KEY_REDACTED]"
	case byteAt(s, at+3) == '-':
		return numberAt(s, at, "000-00-0000"), "[SSN_REDACTED]"
	}
	return cardAt(s, at), "[CARD_REDACTED]"
}

// emailAt passes over a URL's user, a Git remote and an image such as icon@2x.png.
func emailAt(s string, at int) span {
	const longestMailbox, longestDomain = 64, 255
	start := at
	for start > 0 && at-start < longestMailbox && mailbox[s[start-1]] {
		start--
	}
	if byteAt(s, start-1) == '\\' {
		start++ // the letter of an escape
	}
	host := strings.TrimRight(domain.sample(s, at+1, longestDomain), ".-")
	dot := strings.LastIndexByte(host, '.')
	suffix := host[dot+1:]
	if start >= at || dot < 1 || len(suffix) < 2 || strings.Trim(suffix, letters) != "" ||
		s[start:at] == "git" || isOneOf(suffix, "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "json", "service") {
		return span{}
	}
	before := s[max(0, at-longestDomain):at]
	if i := strings.LastIndex(before, "://"); i >= 0 && authority.skip(before, i+len("://")) == len(before) {
		return span{}
	}
	return span{start, at + 1 + len(host)}
}

// homePathAt passes over such a folder within a URL or another path.
func homePathAt(s string, at int) span {
	rest := s[at:]
	if !strings.HasPrefix(rest, "/home/") && !strings.HasPrefix(rest, "/Users/") && !strings.HasPrefix(rest, "/root/") {
		return span{}
	}
	if !startsWord(s, at) || among(byteAt(s, at-1), "._~") {
		return span{}
	}
	return span{at, withinPath.skip(s, at)}
}

// bearerAt passes over the word in a sentence, as in "a Bearer token".
func bearerAt(s string, at int) span {
	const word, longestWord = "bearer", 15
	if !hasPrefixFold(s[at:], word) || !whitespace[byteAt(s, at+len(word))] {
		return span{}
	}
	start := whitespace.skip(s, at+len(word))
	token := strings.TrimRight(dotted.sample(s, start, longestWord+2), ".")
	if len(token) < 6 || len(token) <= longestWord && !strings.ContainsAny(token, digits+"_.") {
		return span{}
	}
	return span{at, beforeFullStop(s, anyBase64.skip(s, start))}
}

// apiKeyAt passes over names, such as api_documentation and key_base64url.
func apiKeyAt(s string, at int) span {
	prefix := alphanumeric.sample(s, at, len("token"))
	body := at + len(prefix) + 1
	if prefix == "sk" && byteAt(s, body-1) == '-' {
		secret, _ := secretAt(s, at)
		return secret
	}
	if byteAt(s, body-1) != '_' || !isOneOf(prefix, "sk", "pk", "key", "api", "token") {
		return span{}
	}
	sample := dotted.sample(s, body, 64)
	staged := len(prefix) == 2 && len(sample) >= 8 && (strings.HasPrefix(sample, "live_") || strings.HasPrefix(sample, "test_"))
	parts := strings.FieldsFunc(sample, func(r rune) bool { return !alphanumeric[byte(r)] })
	if !staged && !slices.ContainsFunc(parts, looksGenerated) {
		return span{}
	}
	return span{at, beforeFullStop(s, dotted.skip(s, body))}
}

// looksGenerated is [looksRandom] for a part that may be as short as eight bytes.
func looksGenerated(part string) bool {
	count := 0
	for i := range len(part) {
		if digit[part[i]] {
			count++
		}
	}
	return len(part) >= 24 || len(part) >= 12 && count > 0 || len(part) >= 8 && count >= 4 && count < len(part)
}

// cardAt asks for a card's first digit and checksum, unless hyphens group the digits.
func cardAt(s string, at int) span {
	if found := numberAt(s, at, "0000-0000-0000-0000"); found.found() {
		return found
	}
	for _, layout := range []string{"0000 0000 0000 0000", "0000000000000000"} {
		if found := numberAt(s, at, layout); found.found() && among(s[at], "23456") && passesLuhn(s[at:found.end]) {
			return found
		}
	}
	return span{}
}

// numberAt finds digits where layout has zeros, unless they are part of a longer id or a decimal.
func numberAt(s string, at int, layout string) span {
	for i := range len(layout) {
		if c := byteAt(s, at+i); c != layout[i] && (layout[i] != '0' || !digit[c]) {
			return span{}
		}
	}
	end := at + len(layout)
	joined := func(separator, beyond byte) bool {
		return separator == '-' && alphanumeric[beyond] || separator == '.' && digit[beyond]
	}
	if alphanumeric[byteAt(s, end)] || joined(byteAt(s, end), byteAt(s, end+1)) || joined(byteAt(s, at-1), byteAt(s, at-2)) {
		return span{}
	}
	return span{at, end}
}

// passesLuhn checks a number with an even count of digits.
func passesLuhn(number string) bool {
	sum := 0
	for i, c := range strings.ReplaceAll(number, " ", "") {
		value := int(c-'0') * (2 - i%2)
		sum += value/10 + value%10
	}
	return sum%10 == 0
}
