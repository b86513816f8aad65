// Package redact takes credentials out of text.
//
// It knows a credential by its shape (a provider's key, a JWT, a private key
// block) or by its place (a header, a URL, a flag, or a name that says secret).
// A password with neither, such as one in a sentence, is not found.
//
// Time is linear in the text, whatever it holds. Redacting twice changes
// nothing more, and JSON stays valid, also where it is nested in a JSON string.
package redact

import (
	"strings"
	"unicode/utf8"
)

const marker = "[redacted]"

// lookahead is how many bytes past its cut [Preview] reads to recognise a
// credential that begins before it.
const lookahead = 8 << 10

// Text returns s with each credential replaced by "[redacted]". It allocates
// only when there is one.
func Text(s string) string { return scrub(s, len(s)) }

// Preview returns the start of Text(s), at most runes long. Its cost depends on
// runes and not on the length of s, so it stops short after a very long
// credential. The result shares no memory with s.
func Preview(s string, runes int) string {
	runes = max(0, min(runes, utf8.UTFMax*len(s)))
	// The slack leaves text to show after a credential of the usual length.
	limit := min(len(s), utf8.UTFMax*runes+512)
	for back := 1; back < utf8.UTFMax && limit < len(s) && !utf8.RuneStart(s[limit]); back++ {
		limit--
	}
	text := scrub(s[:min(len(s), limit+lookahead)], limit)
	if len(text) <= runes {
		return strings.Clone(text)
	}
	for i := range text {
		if runes == 0 {
			return strings.Clone(text[:i])
		}
		runes--
	}
	return strings.Clone(text)
}

// scrub redacts s[:limit], and reads the rest of s only to judge what begins there.
func scrub(s string, limit int) string {
	var out strings.Builder
	copied := 0
	for at := nextAnchor(s, 0, limit); at < limit; {
		next := at + 1
		if secret, _ := secretAt(s, at); secret.found() {
			if copied == 0 {
				out.Grow(limit)
			}
			out.WriteString(s[copied:secret.start])
			out.WriteString(marker)
			copied, next = secret.end, secret.end
		}
		at = nextAnchor(s, next, limit)
	}
	if copied == 0 {
		return s[:limit]
	}
	out.WriteString(s[min(copied, limit):limit])
	return out.String()
}

// A span is where a credential lies. The zero span is none.
type span struct{ start, end int }

func (s span) found() bool { return s.end > s.start }

// A rule finds one kind of credential near its anchor, a literal of at least
// three bytes in any case. To keep the whole linear, find reads only a bounded
// stretch beyond what it returns, or one that ends before its next anchor.
type rule struct {
	anchor string
	// kind is what [Kinds] calls the credential.
	kind string
	find func(s string, anchor span) span
}

// The index leads from three bytes of text to the rules whose anchors may
// begin with them. It is read-only.
var groupOf, groups = index(shapeRules(), placeRules(), commandRules(), nameRules())

const gramBits = 15

// push adds a byte to a gram, which holds the low five bits of three bytes and
// so ignores case.
func push(gram uint, c byte) uint { return (gram<<5 | uint(c&31)) & (1<<gramBits - 1) }

func gramOf(s string) uint { return push(push(push(0, s[0]), s[1]), s[2]) }

func index(lists ...[]rule) (*[1 << gramBits]uint8, [][]rule) {
	table, byGram := new([1 << gramBits]uint8), [][]rule{nil}
	for _, list := range lists {
		for _, r := range list {
			group := &table[gramOf(r.anchor)]
			if *group == 0 {
				*group = uint8(len(byGram))
				byGram = append(byGram, nil)
			}
			byGram[*group] = append(byGram[*group], r)
		}
	}
	return table, byGram
}

// nextAnchor returns the first position in [from, limit) at which an anchor may
// begin, or limit. Nearly all the time on clean text is spent here.
func nextAnchor(s string, from, limit int) int {
	s = s[:min(len(s), limit+2)]
	if from+2 >= len(s) {
		return limit
	}
	table, gram := groupOf, push(push(0, s[from]), s[from+1])
	for i := from + 2; i < len(s); i++ {
		gram = push(gram, s[i])
		if table[gram] != 0 {
			return i - 2
		}
	}
	return limit
}

func secretAt(s string, at int) (secret span, kind string) {
	for _, r := range groups[groupOf[gramOf(s[at:])]] {
		if !hasPrefixFold(s[at:], r.anchor) {
			continue
		}
		if secret := r.find(s, span{at, at + len(r.anchor)}); secret.found() {
			return withPrivateKey(s, secret), r.kind
		}
	}
	return span{}, ""
}
