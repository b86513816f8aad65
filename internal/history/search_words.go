package history

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// plain returns text on one line, composed, and free of control characters.
func plain(text string) string {
	return strings.Join(strings.FieldsFunc(norm.NFC.String(text), isBlank), " ")
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// fold returns composed text as it is compared: without case, accents or width.
func fold(text string) string {
	folded := make([]byte, 0, len(text))
	for _, r := range text {
		folded = appendFolded(folded, r)
	}
	return string(folded)
}

func appendFolded(folded []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		if 'A' <= r && r <= 'Z' {
			r += 'a' - 'A'
		}
		return append(folded, byte(r))
	}
	// In other scripts a mark makes another letter, as in が and й.
	form := norm.NFKC
	if unicode.In(r, unicode.Latin, unicode.Greek) {
		form = norm.NFKD
	}
	for _, part := range form.String(string(r)) {
		switch part = unicode.ToLower(unicode.ToUpper(part)); part {
		case 'ß':
			folded = append(folded, "ss"...)
		case 'ø':
			folded = append(folded, 'o')
		case 'ł':
			folded = append(folded, 'l')
		case 'đ':
			folded = append(folded, 'd')
		case '‘', '’':
			folded = append(folded, '\'')
		default:
			if !unicode.Is(unicode.Inherited, part) {
				folded = utf8.AppendRune(folded, part)
			}
		}
	}
	return folded
}

// A class is the part that a folded character plays in words.
type class int

const (
	separator class = iota
	letter
	// solitary is a word by itself: an emoji, or a character of a script
	// in which spaces do not set words apart.
	solitary
)

func classOf(r rune) class {
	switch {
	case 'a' <= r && r <= 'z', '0' <= r && r <= '9':
		return letter
	case r < utf8.RuneSelf, r == utf8.RuneError:
		return separator
	case r == 'ー', unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tibetan, unicode.So):
		return solitary
	case unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark):
		return letter
	default:
		return separator
	}
}

// words yields the words of folded text.
func words(folded string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start := 0
		for i, r := range folded {
			c := classOf(r)
			if c == letter {
				continue
			}
			if start < i && !yield(folded[start:i]) {
				return
			}
			start = i + utf8.RuneLen(r)
			if c == solitary && !yield(folded[i:start]) {
				return
			}
		}
		if start < len(folded) {
			yield(folded[start:])
		}
	}
}

func startsWithLetter(folded string) bool {
	r, _ := utf8.DecodeRuneInString(folded)
	return classOf(r) == letter
}

func endsWithLetter(folded string) bool {
	r, _ := utf8.DecodeLastRuneInString(folded)
	return classOf(r) == letter
}

// distinctWords returns each word of text once, folded, with spaces between.
// It uses seen as scratch space.
func distinctWords(text string, seen map[string]bool) string {
	clear(seen)
	var list strings.Builder
	for word := range words(fold(norm.NFC.String(text))) {
		if !seen[word] {
			seen[word] = true
			list.WriteString(word)
			list.WriteByte(' ')
		}
	}
	return list.String()
}
