package redact

import (
	"slices"
	"strings"
)

// A class is a set of bytes.
type class [256]bool

func classOf(members string) *class {
	var c class
	for i := range len(members) {
		c[members[i]] = true
	}
	return &c
}

func allBut(members string) *class {
	c := classOf(members)
	for i := range c {
		c[i] = !c[i]
	}
	return c
}

const (
	digits        = "0123456789"
	capitals      = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	letters       = capitals + "abcdefghijklmnopqrstuvwxyz"
	wordSeparator = " \t\r\n\"'`\\<>"
)

var (
	alphanumeric = classOf(letters + digits)
	upperOrDigit = classOf(capitals + digits)
	base64URL    = classOf(letters + digits + "-_")
	dotted       = classOf(letters + digits + "-_.")
	anyBase64    = classOf(letters + digits + "-_.+/=~%")
	blank        = classOf(" \t")
	whitespace   = classOf(" \t\r\n")
	backslash    = classOf(`\`)
	bareWord     = allBut(wordSeparator + "&;")
	authority    = allBut(wordSeparator + "/?")
)

// skip returns the end of the run of members that starts at from.
func (c *class) skip(s string, from int) int {
	for from < len(s) && c[s[from]] {
		from++
	}
	return from
}

// sample returns the run of members that starts at from, or its first n bytes.
func (c *class) sample(s string, from, n int) string {
	return s[from:c.skip(s[:min(len(s), from+n)], from)]
}

// byteAt returns s[i], or zero outside s.
func byteAt(s string, i int) byte {
	if i < 0 || i >= len(s) {
		return 0
	}
	return s[i]
}

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}

func isOneOf(s string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return len(s) == len(word) && strings.EqualFold(s, word) })
}

// startsWord reports whether a word begins at i. One may directly follow an
// escape that ends in a letter or digit: \n, %3D, \u003d or a terminal colour.
func startsWord(s string, i int) bool {
	if byteAt(s, i-1) == '\\' && among(s[i], "nr") {
		return false
	}
	if !alphanumeric[byteAt(s, i-1)] || byteAt(s, i-2) == '\\' || byteAt(s, i-3) == '%' {
		return true
	}
	before := s[max(0, i-6):i]
	return strings.HasPrefix(before, `\u00`) || s[i-1] == 'm' && strings.HasSuffix(strings.TrimRight(before[:len(before)-1], digits+";"), "[")
}

// looksRandom tells a generated value from a word or a number.
func looksRandom(s string) bool {
	return len(s) >= 16 && strings.ContainsAny(s, digits) && strings.ContainsAny(s, letters)
}

// endsJSONString reports whether s[i] is a double quote that is followed by
// what follows a string in JSON. No credential reaches past such a quote.
func endsJSONString(s string, i int) bool {
	if s[i] != '"' {
		return false
	}
	next := whitespace.skip(s, i+1)
	return next == len(s) || among(s[next], ",:}]")
}

// beforeEscapes steps back from i over backslashes, so that a cut there splits no escape.
func beforeEscapes(s string, i int) int { return len(strings.TrimRight(s[:i], `\`)) }
