package redact

import "strings"

// sampleSize is how many bytes of a value it is judged by.
const sampleSize = 96

// secret returns the assignment's value, if that is a credential.
func (a assignment) secret(s string) span {
	start := a.value
	if a.quotedName() && byteAt(s, start) == '[' { // a header as a list of values
		start++
	}
	q, start := quoteAt(s, start)
	switch {
	case a.hint == noHint, start == len(s):
		return span{}
	case a.quotedName() && q.mark == 0:
		return span{} // a number or a variable, and no place for text in JSON
	case q != a.nameQuote && q.mark != 0 && among(s[start], " \t\r\n,:;)]}"):
		return span{} // the quote ends the string that holds the name
	}
	scheme := schemeAt(s, start)
	start += len(scheme)
	sample := bareWord.sample(s, start, sampleSize)
	switch {
	case isPlaceholder(s[start:min(len(s), start+sampleSize)]), strings.Contains(sample, marker):
		return span{}
	case a.hint == cookieHint && (a.operator != ':' || !strings.Contains(sample, "=")):
		return span{}
	case a.hint == weakHint && (!looksRandom(sample) || among(sample[0], "/~.") || q.mark == 0 && isCode(sample)):
		return span{}
	case q.mark != 0:
		return span{start, q.end(s, start)}
	case a.hint == cookieHint || isOneOf(scheme, "Digest ", "AWS4-HMAC-SHA256 "):
		return span{start, headerEnd(s, start)}
	case scheme == "" && !a.takesBare(s, start, sample):
		return span{}
	}
	return span{start, beforeBrackets(s, bareWord.skip(s, start))}
}

// takesBare tells an unquoted secret from the code or prose that may also follow a name.
func (a assignment) takesBare(s string, start int, sample string) bool {
	value := strings.TrimRight(sample, ",.:)]}")
	environment := a.operator == '=' && a.tight && upperOrDigit[a.word[1]]
	switch {
	case isKeyword(value), s[a.value-1] == ' ' && s[a.value-2] == '=' && alphanumeric[s[a.value-3]]:
		return false // the latter is NAME= with no value, and then another word
	case environment:
		return !strings.HasSuffix(value, "(") && !strings.HasSuffix(value, "[")
	case isCode(value):
		return false
	case a.operator == ' ':
		return !isOneOf(value, "flag", "option", "to", "is", "and", "or", "for", "the", "in", a.word)
	case len(value) >= 6 && strings.ContainsAny(value, digits) && strings.ContainsAny(value, letters):
		return true
	case value != sample || hasSuffixFold(value, a.word):
		return false // an argument or a field
	case a.tight:
		return a.operator == '='
	}
	// A plain word counts where it ends a line, as in YAML and in headers.
	next := byteAt(s, start+len(sample))
	return a.operator == ':' && (next == 0 || among(next, "\r\n\\\"'")) && (hasPrefixFold(a.word, "pass") || len(value) >= 12)
}

// isCode recognises a call, an index, a pointer or a chain of fields.
func isCode(value string) bool {
	name := value[:dotted.skip(value, 0)]
	if rest := value[len(name):]; rest != "" {
		return among(rest[0], "([{") || name == "" && among(rest[0], "*!|=-")
	}
	return strings.Contains(name, ".") && !looksRandom(name)
}

func isKeyword(value string) bool {
	return len(value) < 2 || isOneOf(value, "true", "false", "null", "nil", "none", "undefined", "yes", "no",
		"string", "str", "bytes", "any", "text", "required", "optional", "uint32", "uint64", "base64", "await", "new")
}

// isPlaceholder recognises a value that begins with a stand-in for the secret.
func isPlaceholder(value string) bool {
	if value == "" || among(value[0], "<{") {
		return true
	}
	if value[0] == '$' { // a variable, unlike a password that merely starts so
		name := base64URL.sample(value, 1, sampleSize)
		return among(byteAt(value, 1), "{(") || name != "" && !strings.ContainsAny(name[:1], digits) && (strings.ToUpper(name) == name || !strings.ContainsAny(name, digits))
	}
	for _, prefix := range [...]string{"***", "...", "%s", "%v", "%q", "%r"} {
		if strings.HasPrefix(value, prefix) {
			return true
		}
	}
	return false
}

// schemeAt returns the HTTP authentication scheme at i, with its space.
func schemeAt(s string, i int) string {
	for _, scheme := range [...]string{"Bearer ", "Basic ", "Token ", "Bot ", "ApiKey ", "Negotiate ", "Digest ", "AWS4-HMAC-SHA256 "} {
		if hasPrefixFold(s[i:], scheme) {
			return s[i : i+len(scheme)]
		}
	}
	return ""
}

// headerEnd is the end of the line, or of the quoted header, that holds i.
func headerEnd(s string, i int) int {
	for ; i < len(s); i++ {
		if among(s[i], "\r\n'") || s[i] == '\\' && among(byteAt(s, i+1), "rn") || s[i] == '"' && (endsJSONString(s, i) || byteAt(s, i+1) == ' ') {
			break
		}
	}
	return beforeEscapes(s, i)
}

func beforeBrackets(s string, end int) int { return len(strings.TrimRight(s[:end], ",)}")) }

// A quote opens a value. Each level of JSON around it adds to its escapes: 0, 1, 3, 7.
type quote struct {
	mark    byte // zero for a bare value
	escapes int
}

// quoteAt reads the quote at i, if there is one, and returns the position after it.
func quoteAt(s string, i int) (quote, int) {
	escapes := len(backslash.sample(s, i, 15))
	if mark := byteAt(s, i+escapes); mark == '"' || mark == '\'' {
		return quote{mark, escapes}, i + escapes + 1
	}
	return quote{}, i
}

// end returns the end of the value that starts at i: its closing quote, or else
// the end of the line or of the JSON string around it.
func (q quote) end(s string, i int) int {
	if q.mark == 0 {
		return bareWord.skip(s, i)
	}
	for escapes := 0; i < len(s) && s[i] != '\n'; i++ {
		if s[i] == '\\' {
			escapes++
			continue
		}
		closes := s[i] == q.mark && (escapes%(2*q.escapes+2) <= q.escapes || escapes%2 == 0)
		escapedNewline := s[i] == 'n' && escapes%(q.escapes+1) != 0
		if closes || escapedNewline || q.mark != '"' && endsJSONString(s, i) {
			break
		}
		escapes = 0
	}
	return beforeEscapes(s, i)
}
