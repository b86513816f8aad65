package history

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// A shorter word, such as "go", would begin too many others.
	minPrefixRunes = 3
	snippetRunes   = 200
	snippetLead    = 50
)

// A term is folded text that a hit must contain, from the start of a word.
type term struct {
	text string
	// prefix lets the term's last word go on in the hit.
	prefix bool
}

// parseTerms splits a query at spaces, except between a pair of quotes that
// stand at the edges of words. No other character is an operator.
func parseTerms(query string) []term {
	var terms []term
	fields := strings.Fields(fold(plain(query)))
	for i := 0; i < len(fields); i++ {
		if phrase, n := leadingPhrase(fields[i:]); phrase != "" {
			terms = append(terms, term{text: phrase})
			i += n - 1
		} else {
			terms = append(terms, bareTerm(fields[i]))
		}
	}
	return terms
}

const quotes = `"“”`

// leadingPhrase returns the quoted phrase that fields begin with, if any, and how many it takes.
func leadingPhrase(fields []string) (phrase string, n int) {
	if strings.TrimLeft(fields[0], quotes) == fields[0] {
		return "", 0
	}
	for i, field := range fields {
		if i == 0 {
			field = strings.TrimLeft(field, quotes)
		}
		if strings.TrimRight(field, quotes) != field {
			return strings.Trim(strings.Join(fields[:i+1], " "), quotes+" "), i + 1
		}
	}
	return "", 0
}

// bareTerm drops what people put around a word without meaning it as text.
func bareTerm(field string) term {
	text := strings.TrimRight(strings.TrimLeft(field, quotes), quotes+"*,.;:?!。、")
	last := ""
	for last = range words(text) {
	}
	if last == "" {
		return term{text: field}
	}
	long := utf8.RuneCountInString(last) >= minPrefixRunes
	return term{text: text, prefix: endsWithLetter(text) && (long || strings.HasSuffix(field, "*"))}
}

// indexQuery asks the index for the records that have every word of terms.
// It is empty if they have no words. A word holds no quote, so it is only data.
func indexQuery(terms []term) string {
	var parts []string
	for _, t := range terms {
		for word := range words(t.text) {
			parts = append(parts, `"`+word+`"`)
		}
		if t.prefix {
			parts[len(parts)-1] += "*"
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), " ")
}

// find returns where t first occurs in folded at or after from, or -1.
func (t term) find(folded string, from int) int {
	for {
		i := strings.Index(folded[from:], t.text)
		if i < 0 {
			return -1
		}
		start := from + i
		midWord := startsWithLetter(t.text) && endsWithLetter(folded[:start])
		goesOn := !t.prefix && endsWithLetter(t.text) && startsWithLetter(folded[start+len(t.text):])
		if !midWord && !goesOn {
			return start
		}
		from = start + 1
	}
}

// excerpt returns the part of text around its first match, if it has every term.
func excerpt(text string, terms []term) (snippet string, matches []Match, found bool) {
	text = plain(text)
	folded := fold(text)
	first := len(folded)
	for _, t := range terms {
		at := t.find(folded, 0)
		if at < 0 {
			return "", nil, false
		}
		first = min(first, at)
	}

	// begins has the offset in folded of each rune, and then of the end.
	runes := []rune(text)
	begins := make([]int, 1, len(runes)+1)
	var scratch []byte
	for i, r := range runes {
		scratch = appendFolded(scratch[:0], r)
		begins = append(begins, begins[i]+len(scratch))
	}
	runeAt := func(offset int) int {
		next, _ := slices.BinarySearch(begins, offset+1)
		return next - 1
	}

	from := max(0, min(runeAt(first)-snippetLead, len(runes)-snippetRunes))
	to := min(from+snippetRunes, len(runes))
	snippet, shift := string(runes[from:to]), from
	if from > 0 {
		snippet, shift = "…"+snippet, from-1
	}
	if to < len(runes) {
		snippet += "…"
	}
	for _, t := range terms {
		for at := t.find(folded, first); at >= 0 && at < begins[to]; at = t.find(folded, at+len(t.text)) {
			end := min(runeAt(at+len(t.text)-1)+1, to)
			matches = append(matches, Match{Start: runeAt(at) - shift, End: end - shift})
		}
	}
	return snippet, joinOverlaps(matches), true
}

func joinOverlaps(matches []Match) (joined []Match) {
	slices.SortFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	for _, m := range matches {
		if last := len(joined) - 1; last >= 0 && m.Start <= joined[last].End {
			joined[last].End = max(joined[last].End, m.End)
		} else {
			joined = append(joined, m)
		}
	}
	return joined
}
