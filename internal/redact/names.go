package redact

import (
	"slices"
	"strings"
)

// A hint is how much a name says about its value.
type hint int

const (
	noHint     hint = iota
	weakHint        // a secret if the value looks random
	strongHint      // a secret unless the value looks like code or prose
	cookieHint      // a list of secrets
)

// nameRules find the values of names that say secret: variables, fields,
// headers, query parameters and flags.
func nameRules() []rule {
	var rules []rule
	for _, kind := range []struct {
		words string
		hint  func(stem, word string) hint
	}{
		{"password passwd passphrase secret authorization", func(string, string) hint { return strongHint }},
		{"cookie", func(string, string) hint { return cookieHint }},
		{"token", tokenHint},
		{"key", keyHint},
		{"pass pwd auth credential credentials", shortHint},
		{"sig signature code", queryHint},
	} {
		for word := range strings.FieldsSeq(kind.words) {
			rules = append(rules, rule{word, "named_secret", func(s string, anchor span) span { return namedValue(s, anchor, kind.hint) }})
		}
	}
	return rules
}

// tokenHint knows the tokens of models, lexers and paged lists from credentials.
func tokenHint(stem, _ string) hint {
	if endsWithWord(stem, "max", "per", "next", "page", "pad", "eos", "bos", "unk", "stop", "first", "last", "cancellation", "continuation") {
		return noHint
	}
	return strongHint
}

func keyHint(stem, word string) hint {
	switch {
	case endsWithWord(stem, "api", "access", "secret", "private", "signing", "encryption", "master", "account", "license", "auth", "subscription"):
		return strongHint
	case word == "KEY" && strings.HasSuffix(stem, "_") && !endsWithWord(stem, "public", "cache", "idempotency"):
		return weakHint
	}
	return queryHint(stem, word)
}

// shortHint is for words that are also the ends of others, or have other meanings.
func shortHint(stem, word string) hint {
	switch {
	case (word == "PASS" || word == "PWD") && strings.HasSuffix(stem, "_"):
		return strongHint
	case word == "PWD" || alphanumeric[byteAt(stem, len(stem)-1)]:
		return noHint
	}
	return weakHint
}

func queryHint(stem, _ string) hint {
	if strings.HasSuffix(stem, "?") || strings.HasSuffix(stem, "&") || strings.HasSuffix(stem, `\u0026`) || endsWithWord(stem, "x-amz", "x-goog") {
		return weakHint
	}
	return noHint
}

func endsWithWord(stem string, words ...string) bool {
	stem = strings.TrimRight(stem, "-_ ")
	return slices.ContainsFunc(words, func(word string) bool {
		start := len(stem) - len(word)
		return hasSuffixFold(stem, word) && (startsWord(stem, start) || upperOrDigit[stem[start]])
	})
}

// namedValue finds the value of the name that ends with the word at anchor.
func namedValue(s string, anchor span, hintOf func(stem, word string) hint) span {
	suffix := base64URL.sample(s, anchor.end, 16)
	if !isOneOf(strings.Trim(suffix, "-_"+digits), "", "base", "value", "prod", "production", "staging", "dev", "test", "live") {
		return span{}
	}
	const longestStem = 48
	stem, word := s[max(0, anchor.start-longestStem):anchor.start], s[anchor.start:anchor.end]
	a, ok := assignmentAt(s, anchor.end+len(suffix), stem)
	if !ok {
		return span{}
	}
	a.word, a.hint = word, hintOf(stem, word)
	return a.secret(s)
}

// An assignment is a name and what joins it to its value.
type assignment struct {
	word      string // the part of the name that says secret
	hint      hint
	nameQuote quote
	operator  byte // '=', ':', or ' ' after a flag
	tight     bool // no blank precedes the value
	value     int
}

func (a assignment) quotedName() bool { return a.nameQuote.mark != 0 }

// assignmentAt reads what follows a name that ends at i.
func assignmentAt(s string, i int, stem string) (a assignment, ok bool) {
	a.nameQuote, i = quoteAt(s, i)
	if a.quotedName() && byteAt(s, i) == ']' {
		i++
	}
	gap := len(blank.sample(s, i, 32))
	i += gap
	switch rest := s[i:]; {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "::"):
		return a, false
	case strings.HasPrefix(rest, ":="), strings.HasPrefix(rest, "=>"):
		a.operator, i = '=', i+2
	case among(byteAt(s, i), "=:"):
		a.operator, i = s[i], i+1
	case gap == 1 && !a.quotedName() && isFlag(stem) && byteAt(s, i) != '-':
		a.operator = ' '
	default:
		return a, false
	}
	a.value = i + len(blank.sample(s, i, 32))
	a.tight = gap == 0 && a.value == i
	return a, true
}

func isFlag(stem string) bool {
	start := len(stem)
	for start > 0 && base64URL[stem[start-1]] {
		start--
	}
	name := stem[start:]
	return strings.HasPrefix(name, "--") && !strings.HasSuffix(stem[:start], marker) &&
		!strings.HasPrefix(name, "--no-") && !strings.HasPrefix(name, "--with-")
}
